"""The values of documents' fields, and of the claims' cells that filters hold against them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

NUMBER, DATE = "number", "date"

# Lucene holds a value as one term, of at most 32 kB.
_LONGEST = 2000
_NUMBER = re.compile(r"[+-]?(?:\d{1,3}(?:,\d{3})+|\d{1,30})(?:\.\d+)?(?:[eE][+-]?\d{1,2})?")
# A column of whole numbers with gaps comes out of pandas so.
_WHOLE = re.compile(r"(?<=\d)\.0+$")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b|,|(?<=[a-z])\.")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*")
# 03/04/2024 has two meanings, so it is no date here. With dots, the day always comes first.
_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y"),
    *("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y"),
)
_MONTHS = ("%Y-%m", "%Y/%m", "%B %Y", "%b %Y")
_INSTANT = timedelta(milliseconds=1)


class Extent(NamedTuple):
    """A number, or a stretch of time from its first moment to its last, in seconds."""

    kind: str
    first: float
    last: float


def same_value_key(text: str) -> str:
    """What two spellings of one value share: case, spacing and Unicode's forms do not count."""
    text = " ".join(unicodedata.normalize("NFC", text.casefold()).split())[:_LONGEST]
    return _WHOLE.sub("", text) if _NUMBER.fullmatch(text) else text


def extents(text: str) -> list[Extent]:
    """The ways in which a value can be ordered. `2024` is both a number and a year."""
    if len(text := " ".join(text.split())) > 40 or not re.search(r"\d", text):
        return []
    found = []
    if _NUMBER.fullmatch(text):
        found.append(Extent(NUMBER, number := float(text.replace(",", "")), number))
    with suppress(ValueError, OverflowError):
        if period := _period(same_value_key(text) if found else text):
            start, end = (moment.replace(tzinfo=moment.tzinfo or UTC) for moment in period)
            found.append(Extent(DATE, start.timestamp(), (end - _INSTANT).timestamp()))
    return found


def _period(text: str) -> tuple[datetime, datetime] | None:
    if _TIME.fullmatch(text):
        start = datetime.fromisoformat(text)
        # A spreadsheet gives a day as its midnight.
        is_day = start.time() == datetime.min.time() and not start.tzinfo
        return start, start + (timedelta(days=1) if is_day else _INSTANT)
    if re.fullmatch(r"[12]\d{3}", text):
        return datetime(int(text), 1, 1), datetime(int(text) + 1, 1, 1)
    if not re.search(r"(?<!\d)\d{4}(?!\d)", text):
        return None
    for form in (*_DAYS, *_MONTHS):
        with suppress(ValueError):
            start = datetime.strptime(_ORDINAL.sub("", text), form)
            next_month = (start + timedelta(days=31)).replace(day=1)
            return start, start + timedelta(days=1) if form in _DAYS else next_month
    return None
