"""The `screen` stage."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from dream.formats.fever import clean_text
from dream.formats.sentences import split_sentences
from dream.formats.spelling import visible_text
from dream.screening.answers import statement_of
from dream.screening.language import is_english
from dream.screening.pronouns import pronoun_subject, resolve
from dream.screening.wording import asserted, without_markup
from dream.stage import Stage
from dream.tables import ASSERTS_NOTHING, STRINGS

NOT_ENGLISH = "not_english"
PRONOUN_SUBJECT = "pronoun_subject"
SEVERAL_SENTENCES = "several_sentences"

_PLAIN_QUOTES = str.maketrans("‘’“”„", '\'\'"""')
# Less than this after a full stop is more likely the rest of a name than a sentence.
_FEWEST_WORDS = 3


class Screen(Stage):
    name = "screen"
    is_cheap = True
    version = 2
    reads = ("claim", "context", "question", "paragraph_part")
    writes = pa.schema([("statement", pa.string()), ("screen_flags", STRINGS)])

    def __init__(self, is_bare: bool = True) -> None:
        self.is_bare = is_bare

    def identity(self) -> Mapping[str, Any]:
        return {"is_bare": self.is_bare}

    def __call__(self, table: pa.Table) -> pa.Table:
        columns = (table[name].to_pylist() for name in self.reads)
        rows = [screen(*row, is_bare=self.is_bare) for row in zip(*columns, strict=True)]
        return pa.table([[row[0] for row in rows], [row[1] for row in rows]], schema=self.writes)


def screen(
    claim: str,
    context: str | None = None,
    question: str | None = None,
    part: str | None = None,
    *,
    is_bare: bool = True,
) -> tuple[str, list[str]]:
    """The claim as the models should read it, and its flags. FEVER's claims are bare already."""
    context = "\n".join(map(normalise, (context or "").splitlines()))
    statement, flags = normalise(claim), []
    if question or part or not is_bare:
        lines = "\n".join(map(normalise, claim.splitlines()))
        if not (statement := statement_of(lines, context, question and normalise(question), part)):
            return "", [ASSERTS_NOTHING]
        context = "\n".join(filter(None, map(asserted, map(without_markup, context.split("\n")))))
    if not is_english(statement):
        flags.append(NOT_ENGLISH)
    if sum(len(each.split()) >= _FEWEST_WORDS for each in split_sentences(statement)) > 1:
        flags.append(SEVERAL_SENTENCES)
    if subject := pronoun_subject(statement):
        if context and (named := resolve(subject, context)):
            statement = named
        else:
            flags.append(PRONOUN_SUBJECT)
    return statement, flags


def normalise(text: str) -> str:
    """One spelling for what looks the same: accents, quotes, spaces and invisible characters."""
    text = visible_text(text).translate(_PLAIN_QUOTES)
    return clean_text(text) if "-LRB-" in text else " ".join(text.split())
