"""The figures and dates of a text, each with the words that say what it is a figure of."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dream.figures.dates import Date, dates
from dream.figures.quantities import Quantity, quantities
from dream.text.cover import Terms, terms

Figure = Quantity | Date

_PAUSE = re.compile(r"[,;] | (?:and|but|while|whereas|with|including) ")
_BEFORE_A_YEAR = re.compile(r"(?i)(?:\b(?:in|of|since|until|during|year|fiscal|for|the) |\()$")
_IDLE = terms("least less fewer nearly almost around roughly approximately")


class Fact(NamedTuple):
    figure: Figure
    # The words of its clause, or those that name its cell; and those of its sentence or row.
    near: Terms
    about: Terms
    when: Date | None
    # Its clause, or the name of its cell: "price of Desk lamp".
    name: str
    # The number of its sentence, and where in that its clause starts.
    line: int = 0
    at: int = 0
    # None in prose.
    column: str | None = None

    @property
    def is_cell(self) -> bool:
        return self.column is not None

    @property
    def is_date(self) -> bool:
        return isinstance(self.figure, Date)

    @property
    def place(self) -> tuple[int, int]:
        return self.line, self.figure.start

    @property
    def is_tally(self) -> bool:
        """Whether it says how many there are of what its row names."""
        return (self.column or "").lower() in ("qty", "quantity", "count")


def figures(text: str) -> list[Figure]:
    """In order. Unless a word such as "in" stands before it, 1900 may be a year or a number."""
    dated = dates(text)
    sure = [d for d in dated if not d.text.isdigit() or _BEFORE_A_YEAR.search(text[: d.start][-9:])]
    counted = quantities(text, sure)
    with_unit = {quantity.start for quantity in counted if not quantity.is_bare}
    found: list[Figure] = [*(date for date in dated if date.start not in with_unit), *counted]
    return sorted(found, key=lambda figure: figure.start)


def clause(text: str, figure: Figure, others: Sequence[Figure]) -> tuple[int, int]:
    """The words around `figure`, up to the pauses that part it from others of its sort."""
    start, end = 0, len(text)
    for other in others if "respectively" not in text else ():
        is_rival = isinstance(other, Date) == isinstance(figure, Date)
        if is_rival and other.end <= figure.start:
            pauses = list(_PAUSE.finditer(text, other.end, figure.start))
            start = pauses[-1].end() if pauses else start
        elif is_rival and (pauses := list(_PAUSE.finditer(text, figure.end, other.start))):
            return start, pauses[-1].start()
    return start, end


def prose_facts(text: str, above: Terms = frozenset(), line: int = 0) -> Iterator[Fact]:
    found = figures(text)
    about = terms(text) | above if found else above
    for number, figure in enumerate(found):
        beside = found[max(0, number - 8) : number + 8]
        start, end = clause(text, figure, beside)
        near = terms(f"{text[start : figure.start]} {text[figure.end : end]}") - _IDLE
        yield Fact(figure, near, about, _when(figure, beside, text), text[start:end], line, start)


def _when(figure: Figure, beside: Sequence[Figure], text: str) -> Date | None:
    """The date in its clause: the one that follows it, else the nearest."""
    start, end = clause(text, figure, beside)
    dated = [d for d in beside if isinstance(d, Date) and d.start != figure.start]
    own = [date for date in dated if start <= date.start < end] or dated[: len(dated) == 1]
    if isinstance(figure, Date) or not own:
        return None
    if len(own) > 1 and "respectively" in text:
        kin = [q for q in beside if isinstance(q, Quantity) and q.suits(figure.unit)]
        return own[kin.index(figure) % len(own)] if len(kin) % len(own) == 0 else None
    return min(own, key=lambda d: (not 0 <= d.start - figure.end < 25, abs(d.start - figure.start)))
