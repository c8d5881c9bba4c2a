"""Puts the evidence's words in the place of a claim's marked ones, so that it still reads well."""

import re
from collections.abc import Sequence
from itertools import product

from dream.figures.dates import Date
from dream.figures.facts import Figure, figures
from dream.figures.quantities import Quantity
from dream.tables import Row
from dream.text.spans import moved

# These belong to their figure: where the source has 76, "more than 76" is as wrong as 78.
_BOUND = re.compile(
    r"(?i)\b(?:(?:no |not )?(?:more|less|fewer|greater|higher|lower) than|over|under|above|below"
    r"|at least|at most|up to|about|around|nearly|almost|roughly|approximately) $"
)
_WHEN = re.compile(r"(?i)\b(?:before|after|prior to|in|on) (?:the )?$")
_ARTICLE = re.compile(r"\b([Aa])n? $")
_TAKES_AN = re.compile(r"(?i)[aio8]|e(?!u)|u(?!ni|k|s)|1[18]\b|hour|hon[eo]")


def with_swaps(text: str, row: Row, marks: Sequence[Row]) -> str:
    """`text` is the row's claim, or a rewording of it. Empty if a swap cannot be made."""
    whole, free = text, len(text)
    for start, end, new in sorted((_swap(row, mark) for mark in marks), reverse=True):
        if not (new and (spans := moved([[start, end]], row["claim"], whole))):
            return ""
        if spans[-1][1] > free:  # two marks lie in one figure
            continue
        if not (free := spans[0][0]) and new.split()[0].islower():
            new = new[0].upper() + new[1:]
        before = _ARTICLE.sub(r"\1n " if _TAKES_AN.match(new) else r"\1 ", text[:free])
        text = before + new + text[spans[-1][1] :]
    return text


def has_own_limit(row: Row) -> bool:
    """Whether the statement bounds a figure as its evidence does not, which a judge overlooks."""
    limits = [
        {(f.bound, f.value) for f in figures(text) if isinstance(f, Quantity) and f.is_limit}
        for text in (row["statement"], *(sentence["text"] for sentence in row["evidence"]))
    ]
    return bool(limits[0].difference(*limits[1:]))


def _swap(row: Row, mark: Row) -> tuple[int, int, str]:
    """Characters of the claim, and their replacement: for a figure, a whole one of its kind."""
    claim, start, end, new = row["claim"], mark["start"], mark["end"], mark["against"]
    source, first, last = new, 0, len(new)
    if mark["evidence"] is not None:  # `against` adds to a cell the unit of its table
        text, first = row["evidence"][mark["evidence"]]["text"], mark["evidence_start"]
        source, last = text[:first] + new + text[mark["evidence_end"] :], first + len(new)
    own, other = _figures(claim, end), _figures(source, last)
    if bool(own) != bool(other) or (Date in map(type, other) and Date not in map(type, own)):
        return start, end, ""
    for ours, theirs in product(own, other):
        if isinstance(ours, Date) and isinstance(theirs, Date):
            said, stated = _before(_WHEN, claim, ours), _before(_WHEN, source, theirs)
            plain = ("on " if theirs.is_day else "in ") * bool(said)
            lead = stated if stated not in ("", "in ", "on ") else plain
            return ours.start - len(said), ours.end, lead + theirs.text
        if isinstance(ours, Quantity) and isinstance(theirs, Quantity):
            said, stated = _before(_BOUND, claim, ours), _before(_BOUND, source, theirs)
            return ours.start - len(said), ours.end, stated + _in_full(theirs, ours)
    opens_its_sentence = first == 0 and new[1:].islower() and claim[start:end].islower()
    return start, end, new.lower() if opens_its_sentence else new


def _figures(text: str, end: int) -> list[Figure]:
    """The readings of the figure in which a mark ends: 1900 may be a year or a number."""
    return [figure for figure in figures(text) if figure.start < end <= figure.end]


def _before(words: re.Pattern[str], text: str, figure: Figure) -> str:
    found = words.search(text, 0, figure.start)
    return found[0].lower() if found else ""


def _in_full(theirs: Quantity, ours: Quantity) -> str:
    """A source may leave out the unit: "at the age of eight", for "12 years old"."""
    if theirs.is_bare and ours.unit.kind and ours.scale == 1:
        return ours.like(ours._replace(number=theirs.number).value)
    return theirs.text
