"""The `screen` stage."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from dream.formats.fever import clean_text
from dream.formats.sentences import split_sentences
from dream.formats.spelling import visible_text
from dream.screening.language import is_english
from dream.screening.pronouns import pronoun_subject, resolve
from dream.stage import Stage
from dream.tables import STRINGS

NOT_ENGLISH = "not_english"
PRONOUN_SUBJECT = "pronoun_subject"
SEVERAL_SENTENCES = "several_sentences"

_PLAIN_QUOTES = str.maketrans("‘’“”„", '\'\'"""')
# Less than this after a full stop is more likely the rest of a name than a sentence.
_FEWEST_WORDS = 3


class Screen(Stage):
    name = "screen"
    reads = ("claim", "context")
    writes = pa.schema([("statement", pa.string()), ("screen_flags", STRINGS)])

    def identity(self) -> Mapping[str, Any]:
        return {}

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = list(map(screen, table["claim"].to_pylist(), table["context"].to_pylist()))
        columns = [[statement for statement, _ in rows], [flags for _, flags in rows]]
        return pa.table(columns, schema=self.writes)


def screen(claim: str, context: str | None = None) -> tuple[str, list[str]]:
    """The claim as the models should read it, and its flags."""
    statement, flags = normalise(claim), []
    if not is_english(statement):
        flags.append(NOT_ENGLISH)
    if sum(len(each.split()) >= _FEWEST_WORDS for each in split_sentences(statement)) > 1:
        flags.append(SEVERAL_SENTENCES)
    if subject := pronoun_subject(statement):
        if context and (named := resolve(subject, "\n".join(map(normalise, context.splitlines())))):
            statement = named
        else:
            flags.append(PRONOUN_SUBJECT)
    return statement, flags


def normalise(text: str) -> str:
    """One spelling for what looks the same: accents, quotes, spaces and invisible characters."""
    text = visible_text(text).translate(_PLAIN_QUOTES)
    return clean_text(text) if "-LRB-" in text else " ".join(text.split())
