"""Dates and periods in a text, as precise as they are written."""

import calendar
import datetime
import re
from collections.abc import Iterator
from typing import NamedTuple

_MONTHS = (
    "january february march april may june july august september october november december".split()  # noqa: SIM905
)
_QUARTERS = ("first", "second", "third", "fourth")
_MONTH = rf"(?P<month>{'|'.join(f'{m}|{m[:3]}' for m in _MONTHS)}|sept)\b\.?"
_ANY_MONTH = _MONTH.replace("P<month>", ":")
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b(?![.,:]\d{1,3}\b)"
_YEAR = r"(?!1000)(?P<year>(?:1\d|20)\d\d)\b(?![.,]\d)"
_OF_YEAR = rf"(?:(?: ?, ?| of | |-)(?:fiscal |FY ?)?{_YEAR})?"
# Where two overlap, the earlier one holds.
_FORMS = [
    re.compile(rf"(?<![\w$€£¥.])(?<!\d,(?=\d{{3}}\b)){form}", re.IGNORECASE)
    for form in (
        rf"{_YEAR}(?:[-/.]| - )(?P<month>[01]\d)(?:[-/.]| - )(?P<day>[0-3]\d)(?!\d)",
        rf"(?P<either>[0-3]?\d)(?:[/.-]| / )(?P<or>[0-3]?\d)(?:[/.-]| / ){_YEAR}",
        r"(?<!/)(?P<either>[0-3]?\d)/(?P<or>[0-3]?\d)/(?P<short>\d\d)\b(?!/)",
        rf"(?P<since>[0-3]?\d) ?[-–] ?{_DAY} {_MONTH}{_OF_YEAR}",
        rf"{_MONTH} (?P<since>[0-3]?\d) ?[-–] ?{_DAY}(?! {_ANY_MONTH}){_OF_YEAR}",
        rf"{_DAY}(?: of | |-){_MONTH}(?! \d\d?\b){_OF_YEAR}",
        rf"{_MONTH} (?:the )?{_DAY}{_OF_YEAR}",
        rf"{_MONTH}(?: ?, ?| of | ){_YEAR}",
        rf"(?:Q(?P<quarter>[1-4])\b|(?P<nth>{'|'.join(_QUARTERS)})[ -]quarter){_OF_YEAR}",
        r"(?P<decade>(?:1\d|20)\d0|(?<=the )[2-9]0|(?<=['’])\d0)['’]?s\b",
        r"(?P<century>[12]?\d)(?:st|nd|rd|th)[ -]century",
        rf"(?:FY ?)?{_YEAR}(?: ?[-–/] ?(?P<until>(?:1\d|20)?\d\d)\b(?![-/.,]\d))?",
        rf"(?-i:(?=[A-Z][a-z]))(?:(?<=\b[a-z]{{2}} )|^){_MONTH}(?! ?\w*[A-Z\d])",
    )
]
_HINT = re.compile(rf"\d|quarter|\b{_MONTH}", re.IGNORECASE)
# Written in two digits, earlier years are of this century.
_FIRST_SHORT_YEAR = 40

# A year, a month and a day.
Day = tuple[int, int, int]


class Date(NamedTuple):
    start: int
    end: int
    text: str
    # The year is 0 where none is given.
    first: Day
    last: Day

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def is_long(self) -> bool:
        return self.first[0] < self.last[0]

    @property
    def is_day(self) -> bool:
        return self.first == self.last

    @property
    def day(self) -> datetime.date:
        return datetime.date(*self.first)

    def holds(self, other: "Date") -> bool:
        """Whether `other` lies within it. Years count only if both give one."""
        known = slice(not (self.first[0] and other.first[0]), None)
        if known.start and (self.first[1:], self.last[1:]) == ((1, 1), (12, 31)):
            return False
        return self.first[known] <= other.first[known] <= other.last[known] <= self.last[known]

    def meets(self, other: "Date") -> bool:
        return self.holds(other) or other.holds(self)

    def spelt(self) -> str:
        if not (self.is_day and self.first[0]):
            return self.text
        return f"{_MONTHS[self.day.month - 1].title()} {self.day.day}, {self.day.year}"


def dates(text: str) -> list[Date]:
    """In order. 3/4/2024 is read both ways, and "7-21 August" as both its days."""
    found: list[Date] = []
    taken: set[int] = set()
    for form in _FORMS if _HINT.search(text) else ():
        for match in form.finditer(text):
            if taken.isdisjoint(range(*match.span())):
                said = match[0].rstrip(".")
                for first, last in _periods(match.groupdict()):
                    found.append(Date(match.start(), match.start() + len(said), said, first, last))
                    taken.update(range(*match.span()))
    return sorted(found)


def _in_full(year: str | None) -> int:
    if year and len(year) == 2:
        return int(year) + (1900 if int(year) >= _FIRST_SHORT_YEAR else 2000)
    return int(year or 0)


def _periods(parts: dict[str, str]) -> Iterator[tuple[Day, Day]]:
    year = _in_full(parts.get("year") or parts.get("short") or parts.get("decade"))
    if "either" in parts:
        for month, day in (("either", "or"), ("or", "either")):
            yield from _periods({"year": str(year), "month": parts[month], "day": parts[day]})
    elif since := parts.get("since"):
        for day in (since, parts["day"]):
            yield from _periods(parts | {"since": "", "day": day})
    elif name := parts.get("month"):
        number = (
            int(name) if name.isdigit() else [m[:3] for m in _MONTHS].index(name[:3].lower()) + 1
        )
        if not parts.get("day"):
            yield (year, number, 1), (year, number, 31)
        elif 0 < number < 13 and 0 < int(parts["day"]) <= calendar.monthrange(year, number)[1]:
            yield (year, number, int(parts["day"])), (year, number, int(parts["day"]))
    elif "quarter" in parts:
        number = int(parts["quarter"] or _QUARTERS.index(parts["nth"].lower()) + 1)
        yield (year, 3 * number - 2, 1), (year, 3 * number, 31)
    elif "decade" in parts:
        is_century = year % 100 == 0 and year < 2000
        yield (year, 1, 1), (year + (99 if is_century else 9), 12, 31)
    elif "century" in parts:
        yield (
            (max(1, 100 * int(parts["century"]) - 100), 1, 1),
            (100 * int(parts["century"]), 12, 31),
        )
    else:
        until = parts.get("until") or ""
        yield (year, 1, 1), (max(year, int(str(year)[: 4 - len(until)] + until)), 12, 31)
