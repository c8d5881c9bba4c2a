"""A table's rows and JSON's objects: each cell is read with its row, its column and any note."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from dream.figures import units
from dream.figures.dates import Date, dates
from dream.figures.facts import Fact, figures
from dream.figures.quantities import Quantity
from dream.figures.units import Unit, scale_named, unit_named
from dream.tables import Row
from dream.text.cover import sentence_terms, terms, word_count
from dream.text.evidence import row_cells

_SCALE_NOTE = re.compile(
    r"(?i)(?:\bin|[$€£(]) ?(?:[$€£]|usd|eur|gbp)? ?(?P<scale>(?:thousand|[mb]illion)s?\b|'?000s?\b)"
    r"(?! of (?!\S*(?:dollars|euros|pounds|usd|eur|gbp|us|u\.s)))|[$€£](?P<short>m|bn|k)\b"
)
_CURRENCY = re.compile(rf"(?i){units.CURRENCY}|\b(?:dollars|euros)")
_UNIT_OF_NAME = re.compile(rf"(?i)(?:\( ?|(?<=\w) (?:in )?)({units.UNIT}) ?\)?$")
NEVER_SCALED = re.compile(
    r"(?i)per (?:\w+ )?(?:share|unit)|\beps\b|%|percent|margin|\bratio\b|\brate\b|price"
    r"|employees|headcount|\bstaff\b|number of"
)
# What may follow the figure that a cell is of.
_CELL_END = re.compile(r"$| ?[(*†]| [a-z ]+(?:$|\()")
_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")
_FRACTION = re.compile(r"(?i)probability|chance|fraction|\b(?:rate|ratio)\b")
_DEGREES = re.compile(r"(?i)\b(?:temp\w*|high|low|min|max) \(?([cf])(?:elsius|ahrenheit)?\)?$")
# In "Three months ended June 30, 2024", the words that only say that this is a period.
_OF_A_PERIOD = re.compile(
    r"(?i)(\w+[ -](?:months|weeks))|\b(?:for|the|as (?:of|at)|fiscal|years?|end(?:ed|ing)|in)\b|,"
)
_YEAR_KEY = re.compile(r"(?i)year|date|season|period|^$")
_NAME_KEYS = ("", "name", "title")
TOTAL = terms("total")
# A note on the scale holds for so many sentences, not counting a table's rows.
_NOTE_REACH = 8
# With more words than so many to a cell, or in its only one, a line is prose.
_CELL_WORDS, _LONE_CELL_WORDS = 12, 4


class Note(NamedTuple):
    scale: float = 1
    unit: Unit = Unit()


@dataclass
class Record:
    note: Note
    lines: list[int] = field(default_factory=list)
    cells: dict[str, str] = field(default_factory=dict)
    label: str = ""
    facts: list[Fact] = field(default_factory=list)


def runs_of_records(page: dict[int, Row]) -> list[list[Record]]:
    """Of one document's numbered sentences. Those with much the same columns stand together."""
    runs: list[list[Record]] = []
    columns: Collection[str] = ()
    for record in _records(page):
        if 2 * len(record.cells.keys() & columns) <= len(record.cells):
            runs.append([])
        runs[-1].append(record)
        columns = record.cells
    for run in runs:
        for record in run:
            record.label = _label(record.cells, is_alone=len(run) == 1)
            record.facts = [f for n in record.lines for f in _cell_facts(page[n], n, record)]
    return runs


def _records(page: dict[int, Row]) -> list[Record]:
    """A long object of JSON goes on over several lines."""
    found: list[Record] = []
    above, note, reach, below = None, Note(), 0, _notes_below(page)
    for line, sentence in page.items():
        cells, heading = dict(_cells(sentence["text"])), sentence.get("heading")
        if not cells:
            own = _note(sentence["text"])
            note, reach = (own, _NOTE_REACH) if own else (note, reach - 1)
            continue
        goes_on = found and found[-1].lines[-1] == line - 1 and heading == above
        if not (goes_on and found[-1].cells.keys().isdisjoint(cells)):
            corner = [name for name, text in cells.items() if text[0].isalpha()][:1]
            shared = _note(f"{sentence.get('title')} {heading} {corner}") or below[line]
            found.append(Record(note if reach > 0 else shared or Note()))
        found[-1].lines.append(line)
        found[-1].cells |= cells
        above = heading
    return found


def _notes_below(page: dict[int, Row]) -> dict[int, Note | None]:
    """For each row, the note that stands right under its table."""
    found, note = dict[int, Note | None](), None
    for line, sentence in reversed(page.items()):
        is_row = len(row_cells(sentence["text"])) > 1
        found[line] = note if is_row else None
        note = note if is_row else _note(sentence["text"])
    return found


def _note(text: str) -> Note | None:
    """What "in millions of dollars" or "($m)" says of a table's figures."""
    if not (found := _SCALE_NOTE.search(text)):
        return None
    scale, currency = found["scale"] or found["short"], _CURRENCY.search(text)
    return Note(1e3 if "0" in scale else scale_named(scale), unit_named(currency and currency[0]))


def _cells(text: str) -> list[tuple[str, str]]:
    cells = row_cells(text)
    is_prose = len(cells) == 1 and word_count(cells[0][1]) > _LONE_CELL_WORDS
    return [] if is_prose or word_count(text) > _CELL_WORDS * len(cells) else cells


def _label(cells: dict[str, str], *, is_alone: bool) -> str:
    """What a record is of: its name. In a table, else its first cell in words, or its first."""
    worded = {c: t for c, t in cells.items() if re.match(r"\W*[^\W\d]", t) and not date_of(t)}
    names = [text for column, text in worded.items() if column.lower() in _NAME_KEYS]
    first = next(iter(cells.items()))
    others = [] if is_alone else [*worded.values(), " ".join(first) * (not dates(first[1]))]
    return next(iter(names + others), "").strip()


def date_of(cell: str) -> Date | None:
    """If it is little else."""
    return next((date for date in dates(cell) if 2 * len(date.text) > len(cell)), None)


def _cell_facts(sentence: Row, line: int, record: Record) -> Iterator[Fact]:
    cells, note = row_cells(sentence["text"]), record.note
    above = {"title": sentence.get("title"), "heading": sentence.get("heading")}
    about = sentence_terms(above | {"text": " ".join([record.label, *dict(cells).values()])})
    dated = (text for column, text in cells[:2] if not text.isdigit() or _YEAR_KEY.search(column))
    row_date = next(filter(None, map(date_of, dated)), None)
    note = note._replace(unit=unit_named(record.cells.get("currency"))) if note == Note() else note
    for column, text in cells:
        at = sentence["text"].find(f"{column}: {text}" if column else text)
        at += len(column) + 2 * bool(column)
        what, period, length = _heading(column)
        name = " of ".join(filter(None, (what, record.label * (record.label != text)))) + length
        near, own = terms(re.sub(r"\(.*?\)", "", name)), about | terms(column)
        near -= terms(" ".join(_UNIT_OF_NAME.findall(what.lower())))
        near = near - TOTAL or near
        if period:
            yield Fact(period, frozenset(), frozenset(), None, column, line)
        for figure in figures(text):
            placed = figure._replace(start=at + figure.start, end=at + figure.end)
            if isinstance(placed, Date):
                yield Fact(placed, near, own, None, name, line, at, column)
            elif (figure.start == 0 and _CELL_END.match(text, figure.end)) or _STAMP.match(text):
                for read in _readings(placed, what, record.label, note):
                    yield Fact(read, near, own, period or row_date, name, line, at, column)
            else:
                told, start = f"{name}: {text}", at - len(name) - 2
                yield Fact(
                    placed, near | terms(text), terms(f"{column} {text}"), None, told, line, start
                )


@lru_cache(1 << 12)
def _heading(column: str) -> tuple[str, Date | None, str]:
    """What a column is of, its date, and the length of its period in brackets."""
    if not (period := next(iter(dates(column)), None)):
        return column, None, ""
    rest = column.replace(period.text, "")
    length = "".join(f" ({each.lower()})" for each in _OF_A_PERIOD.findall(rest) if each)
    return (
        " ".join(re.sub(r"\( *\)", "", _OF_A_PERIOD.sub("", rest)).strip(". ").split()),
        period,
        length,
    )


def _readings(figure: Quantity, column: str, label: str, note: Note) -> Iterator[Quantity]:
    yield _in_full(
        figure._replace(per=figure.per or units.period_named(column)), column, label, note
    )
    if figure.is_bare and 0 < figure.number < 1 and _FRACTION.search(f"{column} {label}"):
        yield figure._replace(unit=Unit(units.PERCENT, 100))


def _in_full(figure: Quantity, column: str, label: str, note: Note) -> Quantity:
    """A cell's figure with the unit and scale that its column, its row or a note gives."""
    column = _DEGREES.sub(r"(°\1)", column)
    named = _UNIT_OF_NAME.search(column) or _UNIT_OF_NAME.search(label)
    own, is_rate = _note(f"{column} {label}"), named and unit_named(named[1]) == figure.per
    if named and figure.is_bare and not (own or named[1].istitle() or is_rate):
        unit = unit_named(named[1])
        text = f"{unit.currency}{figure.text}" if unit.currency else f"{figure.text} {named[1]}"
        return figure._replace(unit=unit, text=text)
    if figure.unit.kind not in ("", units.MONEY) or figure.scale != 1:
        return figure
    scale, unit = own or note
    if not own and (exempt := NEVER_SCALED.search(f"{column} {label}")):
        scale, unit = 1, unit if re.match("(?i)per |eps|price", exempt[0]) else Unit()
    word = {1e3: " thousand", 1e6: " million", 1e9: " billion"}.get(scale, "")
    text = f"{unit.currency * (not figure.unit.kind)}{figure.text}{word}"
    return figure._replace(scale=scale, unit=figure.unit if figure.unit.kind else unit, text=text)
