"""The `screen` stage."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from dream.formats.fever import clean_text
from dream.formats.sentences import split_sentences
from dream.formats.spelling import visible_text
from dream.screening.answers import statement_of
from dream.screening.english import parsed
from dream.screening.markup import without_markup
from dream.screening.pronouns import pronoun_subject, resolved
from dream.stage import Stage
from dream.tables import ASSERTS_NOTHING, CODE, NOT_ENGLISH, PROBE, STRINGS
from dream.text.language import is_english

PRONOUN_SUBJECT = "pronoun_subject"
SEVERAL_SENTENCES = "several_sentences"

_PLAIN_QUOTES = str.maketrans("‘’“”„", '\'\'"""')
_WHETHER = re.compile(r"(?i)(?:whether|if)(?: or not)? (.+)")
# Less than this after a full stop is more likely the rest of a name than a sentence.
_FEWEST_WORDS = 3


class Screened(NamedTuple):
    statement: str
    screen_flags: list[str]
    # For a statement that the sources leave something out: the opposite, which a judge can check.
    probe: str | None = None
    # The same for each such statement beside it, or beside a claim.
    other_probes: tuple[str, ...] = ()


class Screen(Stage):
    name = "screen"
    version = 5
    reads = ("claim", "context", "question", "paragraph_part", "sequel")
    writes = pa.schema(
        {
            "statement": pa.string(),
            "screen_flags": STRINGS,
            "probe": pa.string(),
            "other_probes": STRINGS,
        }
    )

    def __init__(self, is_bare: bool = True) -> None:
        self.is_bare = self.is_cheap = is_bare

    def identity(self) -> Mapping[str, Any]:
        return {"is_bare": self.is_bare}

    def setup(self) -> None:
        if not self.is_bare:
            parsed("")

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = zip(*(table[name].to_pylist() for name in self.reads), strict=True)
        found = [screen(*row, is_bare=self.is_bare)._asdict() for row in rows]
        return pa.Table.from_pylist(found, self.writes)


def screen(
    claim: str,
    context: str | None = None,
    question: str | None = None,
    part: str | None = None,
    sequel: str | None = None,
    *,
    is_bare: bool = True,
) -> Screened:
    """The claim as the models should read it. FEVER's claims are bare already."""
    context = "\n".join(map(normalise, (context or "").splitlines()))
    statement, flags, probes = normalise(claim), [], tuple[str, ...]()
    if question or part or not is_bare:
        is_json = claim.lstrip().startswith(("{", "["))
        lines = claim if is_json else "\n".join(map(_indented, claim.splitlines()))
        statement, unmentioned = statement_of(
            lines, context, question and normalise(question), part, sequel
        )
        probes = tuple(map(_probe, dict.fromkeys(unmentioned)))
        if probes and not statement:
            return Screened(without_markup(normalise(claim)), [], probes[0], probes[1:])
        if not statement or part == CODE:
            return Screened(statement, [] if statement else [ASSERTS_NOTHING])
    if not (is_english(statement) and any(map(str.isalpha, statement))):
        flags.append(NOT_ENGLISH)
    if sum(len(each.split()) >= _FEWEST_WORDS for each in split_sentences(statement)) > 1:
        flags.append(SEVERAL_SENTENCES)
    if context and (named := resolved(statement, context)):
        return Screened(named, flags, other_probes=probes)
    flags += [PRONOUN_SUBJECT] * bool(pronoun_subject(statement))
    return Screened(statement, flags, other_probes=probes)


def _probe(topic: str) -> str:
    """A judge cannot weigh "mentions whether it is so", but it can weigh "it is so"."""
    asked = _WHETHER.fullmatch(topic)
    return f"{asked[1][0].upper()}{asked[1][1:]}." if asked else f"{PROBE} {topic}."


def _indented(line: str) -> str:
    return " " * (len(line) - len(line.lstrip(" "))) + normalise(line)


def normalise(text: str) -> str:
    """One spelling for what looks the same: accents, quotes, spaces and invisible characters."""
    text = visible_text(text).translate(_PLAIN_QUOTES)
    return clean_text(text) if "-LRB-" in text else " ".join(text.split())
