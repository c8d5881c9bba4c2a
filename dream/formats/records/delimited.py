"""CSV and its relatives, read so that one broken row does not take its neighbours along."""

import csv
from collections import deque
from collections.abc import Iterator
from typing import IO, NamedTuple

from dream.formats.records.grid import (
    HEADER_WITHIN_ROWS,
    Cells,
    filled,
    find_header,
    likely_header,
    under_header,
)
from dream.formats.records.record import BadRow, Reading, Record, bounded_lines

DELIMITERS = ",;\t|"
# In a table of one column, commas are part of the text.
_NO_DELIMITER = "\x1f"


class Layout(NamedTuple):
    delimiter: str
    # The number of lines above the header.
    skipped: int
    columns: int
    # Whether a space follows each delimiter, as in `id, claim`.
    spaced: bool


def _first_rows(head: str, delimiter: str) -> list[Cells]:
    lines = head.split("\n", HEADER_WITHIN_ROWS)[:HEADER_WITHIN_ROWS]
    return [next(csv.reader([line[:100_000]], delimiter=delimiter), []) for line in lines]


def find_layout(head: str, delimiters: str, reading: Reading) -> Layout | None:
    """The delimiter under which the header has the most columns."""
    layouts = []
    for delimiter in delimiters:
        rows = _first_rows(head, delimiter)
        if (index := find_header(rows, reading)) is not None:
            header = rows[index]
            spaced = all(cell.startswith(" ") for cell in header[1:])
            used = delimiter if len(header) > 1 else _NO_DELIMITER
            layouts.append(Layout(used, index, filled(header), spaced))
    return max(layouts, key=lambda layout: layout.columns, default=None)


def columns_found(head: str) -> Cells:
    return likely_header([likely_header(_first_rows(head, each)[:5]) for each in DELIMITERS])


def read_delimited(place: str, text: IO[str], layout: Layout, reading: Reading) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), reading.max_row_length))
    lines = _Lines(text, reading.max_row_length)
    for _ in range(layout.skipped):
        lines.skip()
    rows = _rows(lines, layout, reading)
    _, header = next(rows, (0, []))
    if isinstance(header, BadRow):
        raise reading.no_main_column(place, [])
    return under_header(place, header, rows, reading)


class _TooLong(Exception):
    pass


class _Lines:
    """Feeds the CSV parser, and can take back the lines that an unclosed quote swallowed."""

    def __init__(self, text: IO[str], limit: int) -> None:
        self._fresh = bounded_lines(text, limit)
        self._returned: deque[str | None] = deque()
        self._limit = limit
        self._length = 0
        self.number = 0
        self.of_row: list[str | None] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else next(self._fresh)
        self.number += 1
        self.of_row.append(line)
        self._length += len(line or "")
        if line is None or self._length > self._limit + 1:
            raise _TooLong
        return line

    def skip(self) -> None:
        next(self._fresh, None)
        self.number += 1

    def start_row(self) -> None:
        self.of_row.clear()
        self._length = 0

    def keep_first_only(self) -> str | None:
        first, *others = self.of_row
        self._returned.extendleft(reversed(others))
        self.number -= len(others)
        return first


def _rows(lines: _Lines, layout: Layout, reading: Reading) -> Iterator[tuple[int, Cells | BadRow]]:
    delimiter = layout.delimiter
    parser = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=layout.spaced)
    while True:
        lines.start_row()
        row = lines.number + 1
        try:
            cells: Cells | BadRow = next(parser)
        except StopIteration:
            return
        except (csv.Error, _TooLong):
            line = lines.keep_first_only()
            cells = reading.too_long() if line is None else _as_typed(line, delimiter)
        yield row, cells


def _as_typed(line: str, delimiter: str) -> Cells | BadRow:
    """A line whose quotes belong to the text, as in `7,"Jaws" is a film`."""
    if line.count('"') % 2:
        return BadRow("a quote is opened and not closed, or its cell is over the length limit")
    return line.rstrip("\n").split(delimiter)
