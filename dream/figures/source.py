"""The figures and dates of a text, each with the words that say what it is a figure of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from dream.figures import units
from dream.figures.dates import Date, dates
from dream.figures.quantities import Quantity, quantities
from dream.figures.units import Unit, scale_named, unit_named
from dream.tables import Row
from dream.text.cover import Terms, sentence_terms, terms, word_count
from dream.text.evidence import MOST_ROWS, document_key, row_cells

Figure = Quantity | Date

_PAUSE = re.compile(r"[,;] | (?:and|but|while|whereas|with|including) ")
_BEFORE_A_YEAR = re.compile(r"(?i)(?:\b(?:in|of|since|until|during|year|fiscal|for|the) |\()$")
_SCALE_NOTE = re.compile(
    r"(?i)(?:\bin|[$€£(]) ?(?:[$€£]|usd|eur|gbp)? ?(?P<scale>(?:thousand|[mb]illion)s?\b|'?000s?\b)"
    r"(?! of (?!\S*(?:dollars|euros|pounds|usd|eur|gbp|us|u\.s)))|[$€£](?P<short>m|bn|k)\b"
)
_CURRENCY = re.compile(rf"(?i){units.CURRENCY}|\b(?:dollars|euros)")
_UNIT_OF_NAME = re.compile(rf"(?i)(?:\( ?|(?<=\w) (?:in )?)({units.UNIT}) ?\)?$")
_NEVER_SCALED = re.compile(
    r"(?i)per (?:\w+ )?(?:share|unit)|\beps\b|%|percent|margin|\bratio\b|\brate\b|price"
    r"|employees|headcount|\bstaff\b|number of"
)
# What may follow the figure that a cell is of.
_CELL_END = re.compile(r"$| ?[(*†]| [a-z ]+(?:$|\()")
_IDLE = terms("least less fewer nearly almost around roughly approximately")
# A note on the scale holds for so many sentences, not counting a table's rows.
_NOTE_REACH = 8
_CELL_WORDS = 12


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

    def counts(self, said: Quantity) -> bool:
        """Whether it is a cell that says how many there are of what `said` counts."""
        names = ("qty", "quantity", "count", said.noun.lower() or None)
        return said.is_bare and (self.column or "").lower() in names


@dataclass
class Record:
    """A table's row, or an object of JSON."""

    cells: dict[str, str]
    label: str
    line: int
    facts: list[Fact] = field(default_factory=list)


class Note(NamedTuple):
    scale: float = 1
    unit: Unit = Unit()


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
    if isinstance(figure, Date) or not own or (len(own) > 1 and "respectively" in text):
        return None
    return min(own, key=lambda d: (not 0 <= d.start - figure.end < 25, abs(d.start - figure.start)))


class Source:
    """Sentences in their documents' order. They are read only once a claim needs them."""

    def __init__(self, sentences: Sequence[Row], *, is_whole: bool) -> None:
        self.sentences, self._is_whole = sentences, is_whole

    @cached_property
    def terms(self) -> Terms:
        parts = (s.get(part) for s in self.sentences for part in ("title", "heading", "text"))
        return terms(" ".join(dict.fromkeys(filter(None, parts))))

    @cached_property
    def facts(self) -> list[Fact]:
        found = [fact for record in self._records.values() for fact in record.facts]
        in_rows = {fact.line for fact in found}
        said: set[str | None] = {None}
        for line, sentence in enumerate(self.sentences):
            above = [sentence.get("title"), sentence.get("heading")]
            for text in filter(lambda text: text not in said, above):
                found += prose_facts(text or "", line=line)
            said.update(above)
            if line not in in_rows:
                found += prose_facts(sentence["text"], terms(" ".join(filter(None, above))), line)
        return found

    @cached_property
    def quantities(self) -> list[Fact]:
        return [fact for fact in self.facts if not fact.is_date]

    @cached_property
    def dates(self) -> list[tuple[Fact, Date]]:
        return [(fact, fact.figure) for fact in self.facts if isinstance(fact.figure, Date)]

    @cached_property
    def is_puzzle(self) -> bool:
        """With so few figures, any way of combining them may be meant."""
        return len({(fact.line, fact.figure.start) for fact in self.facts}) < 4

    @cached_property
    def tables(self) -> list[list[Record]]:
        """Those of which every row is here."""
        runs: list[list[int]] = []
        for line, record in self._records.items():
            last = self._records[runs[-1][-1]] if runs else None
            is_alike = last and 2 * len(last.cells.keys() & record.cells) > len(record.cells)
            if is_alike and self._place(runs[-1][-1])[0] == self._place(line)[0]:
                runs[-1].append(line)
            else:
                runs.append([line])
        whole = (run for run in runs if len(run) > 1 and (self._is_whole or self._has_all(run)))
        return [[self._records[line] for line in run] for run in whole]

    def _place(self, line: int) -> tuple[tuple[str, str], int]:
        return document_key(self.sentences[line]), self.sentences[line]["line"]

    def _has_all(self, run: list[int]) -> bool:
        """An index gives a table whole, with the line above it, unless it is too long."""
        (page, first), (_, last) = self._place(run[0]), self._place(run[-1])
        has_top = first == 0 or self._place(run[0] - 1) == (page, first - 1)
        return has_top and last - first == run[-1] - run[0] < MOST_ROWS

    @cached_property
    def _records(self) -> dict[int, Record]:
        """By their first lines. A long object of JSON goes on over several."""
        found: dict[int, Record] = {}
        for _, page in groupby(enumerate(self.sentences), lambda pair: document_key(pair[1])):
            record, above, note, reach = None, None, Note(), 0
            for line, sentence in page:
                cells, heading = row_cells(sentence["text"]), sentence.get("heading")
                if not cells or word_count(sentence["text"]) > _CELL_WORDS * len(cells):
                    own = _note(sentence["text"])
                    note, reach = (own, _NOTE_REACH) if own else (note, reach - 1)
                    record = None
                    continue
                if not (
                    record and heading == above and record.cells.keys().isdisjoint(dict(cells))
                ):
                    record = found[line] = Record({}, _label(cells), line)
                record.cells |= dict(cells)
                shared = _note(f"{sentence.get('title')} {heading}") or self._note_below(line)
                record.facts += _cell_facts(sentence, line, record, note if reach > 0 else shared)
                above = heading
        return found

    def _note_below(self, line: int) -> Note:
        return self._notes_below.get(line, Note())

    @cached_property
    def _notes_below(self) -> dict[int, Note]:
        """For each row, the note that stands right under its table."""
        found, note = {}, None
        for line in reversed(range(len(self.sentences))):
            text = self.sentences[line]["text"]
            if len(row_cells(text)) < 2:
                note = _note(text)
            elif note:
                found[line] = note
        return found


def _note(text: str) -> Note | None:
    """What "in millions of dollars" or "($m)" says of a table's figures."""
    if not (found := _SCALE_NOTE.search(text)):
        return None
    scale, currency = found["scale"] or found["short"], _CURRENCY.search(text)
    return Note(1e3 if "0" in scale else scale_named(scale), unit_named(currency and currency[0]))


def _label(cells: Sequence[tuple[str, str]]) -> str:
    """What a row is of: its first cell in words, or else its first cell."""
    named = (text for _, text in cells if re.match(r"\W*[^\W\d]", text) and not dates(text))
    return next(named, " ".join(cells[0]).strip() if not dates(cells[0][1]) else "")


def _cell_facts(sentence: Row, line: int, record: Record, note: Note) -> Iterator[Fact]:
    cells = row_cells(sentence["text"])
    above = {"title": sentence.get("title"), "heading": sentence.get("heading")}
    about = sentence_terms(above | {"text": " ".join([record.label, *dict(cells).values()])})
    row_date = next((d for _, text in cells[:2] for d in dates(text) if d.text == text), None)
    note = note._replace(unit=unit_named(record.cells.get("currency"))) if note == Note() else note
    for column, text in cells:
        at = sentence["text"].find(f"{column}: {text}" if column else text)
        at += len(column) + 2 * bool(column)
        period = next(iter(dates(column)), None)
        what = column.replace(period.text, "").strip() if period else column
        name = " of ".join(filter(None, (what, record.label * (record.label != text))))
        near, own = terms(re.sub(r"\(.*?\)", "", name)), about | terms(column)
        if period:
            yield Fact(period, frozenset(), frozenset(), None, column, line)
        for figure in figures(text):
            start, end = at + figure.start, at + figure.end
            placed = figure._replace(start=start, end=end)
            if isinstance(placed, Date):
                yield Fact(placed, near, own, None, name, line, at, column)
            elif figure.start == 0 and _CELL_END.match(text, figure.end):
                placed = _in_full(placed, what, record.label, note)
                yield Fact(placed, near, own, period or row_date, name, line, at, column)
            else:
                lead = f"{name}: "
                yield Fact(
                    placed,
                    near | terms(text),
                    terms(column),
                    None,
                    lead + text,
                    line,
                    at - len(lead),
                )


def _in_full(figure: Quantity, column: str, label: str, note: Note) -> Quantity:
    """A cell's figure with the unit and scale that its column, its row or a note gives."""
    named = _UNIT_OF_NAME.search(column) or _UNIT_OF_NAME.search(label)
    own = _note(f"{column} {label}")
    if named and figure.is_bare and not own:
        unit = unit_named(named[1])
        text = f"{unit.currency}{figure.text}" if unit.currency else f"{figure.text} {named[1]}"
        return figure._replace(unit=unit, text=text)
    if figure.unit.kind not in ("", units.MONEY) or figure.scale != 1:
        return figure
    scale, unit = own or note
    if not own and (exempt := _NEVER_SCALED.search(f"{column} {label}")):
        scale, unit = 1, unit if re.match("(?i)per |eps|price", exempt[0]) else Unit()
    word = {1e3: " thousand", 1e6: " million", 1e9: " billion"}.get(scale, "")
    text = f"{unit.currency * (not figure.unit.kind)}{figure.text}{word}"
    return figure._replace(scale=scale, unit=figure.unit if figure.unit.kind else unit, text=text)
