"""CSV and its relatives, read so that one broken row does not take its neighbours along."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from typing import IO, NamedTuple

from dream.formats.files import UnreadableFile
from dream.formats.records.grid import (
    HEADER_WITHIN_ROWS,
    Cells,
    filled,
    find_header,
    guess_header,
    likely_header,
    under_header,
)
from dream.formats.records.record import BadRow, Reading, Record, bounded_lines

DELIMITERS = ",;\t|"
# In a table of one column, commas are part of the text.
_NO_DELIMITER = "\x1f"
_ID_OR_LABEL = re.compile(r"[\w.:#/-]*\d[\w.:#/-]*|[A-Z][A-Z _]+|true|false|(?:un)?supported")
_OPEN_QUOTE = "a quote is opened and not closed, or its cell is over the length limit"


class Layout(NamedTuple):
    delimiter: str
    # The number of lines above the header.
    skipped: int
    columns: int
    # With the columns that have no name.
    width: int
    # Whether a space follows each delimiter, as in `id, claim`.
    spaced: bool
    # For a table with no header.
    names: list[str] | None = None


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
            layouts.append(Layout(used, index, filled(header), len(header), spaced))
    return max(layouts, key=lambda layout: layout.columns, default=None)


def guess_layout(place: str, head: str, delimiters: str, reading: Reading) -> Layout | None:
    """For a table with no header: a delimiter that gives nearly all rows as many cells."""
    lines = [line for line in head.split("\n")[:HEADER_WITHIN_ROWS] if line.strip()]
    for delimiter in (*sorted(delimiters, key=lambda each: each != "\t"), _NO_DELIMITER):
        rows = [cells for cells in _first_rows("\n".join(lines), delimiter) if cells]
        alike = [cells for cells in rows if len(cells) == len(rows[0])]
        # In prose a space follows a comma.
        is_prose = delimiter != "\t" and any(c[:1] == " " for row in alike for c in row[1:])
        is_table = rows and (filled(rows[0]) > 1 or delimiter == _NO_DELIMITER) and not is_prose
        if delimiter == _NO_DELIMITER and re.search(r"[\t;|]|,\S", lines[0] if lines else ""):
            return None
        if is_table and len(alike) >= 0.7 * len(rows):
            names = guess_header(place, alike, reading)
            return Layout(delimiter, 0, len(names), len(names), False, names) if names else None
    return None


def likely_layout(head: str) -> tuple[str, Cells]:
    """The delimiter and the header of a table that lacks the main column."""
    headers = [(each, likely_header(_first_rows(head, each)[:5])) for each in DELIMITERS]
    return max(headers, key=lambda header: filled(header[1]))


def all_rows(place: str, text: IO[str], delimiter: str, reading: Reading) -> Iterator[Cells]:
    layout = Layout(delimiter, 0, 0, 0, False)
    for row, cells in _rows(_Lines(text, reading.max_row_length), layout, reading):
        if isinstance(cells, BadRow):
            raise UnreadableFile(place, f"row {row}: {cells.reason}")
        yield cells


def read_delimited(place: str, text: IO[str], layout: Layout, reading: Reading) -> Iterator[Record]:
    lines = _Lines(text, reading.max_row_length)
    for _ in range(layout.skipped):
        lines.skip()
    rows = _rows(lines, layout, reading)
    _, header = (0, layout.names) if layout.names else next(rows, (0, []))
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
    csv.field_size_limit(max(csv.field_size_limit(), reading.max_row_length))
    delimiter, columns = layout.delimiter, layout.width
    parser = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=layout.spaced)
    while True:
        lines.start_row()
        row = lines.number + 1
        try:
            cells: Cells | BadRow | None = next(parser)
        except StopIteration:
            return
        except (csv.Error, _TooLong):
            cells = None
        is_whole = isinstance(cells, list) and len(lines.of_row) == 1 and len(cells) >= columns
        are_rows = not is_whole and _are_rows(lines.of_row, delimiter, columns)
        if cells is None or are_rows:
            line = lines.keep_first_only()
            if line is None:
                cells = reading.too_long()
            elif line.count('"') % 2 and not (are_rows and delimiter == "\t"):
                cells = BadRow(_OPEN_QUOTE)
            else:
                # Its quotes belong to the text, as in `7,"Jaws" is a film`.
                cells = line.rstrip("\n").split(delimiter)
        yield row, cells


def _are_rows(lines: list[str | None], delimiter: str, columns: int) -> bool:
    """Whether lines that quotes join into one row are each a whole row, so the quotes are stray."""
    first, *others = [(line or "").rstrip("\n").split(delimiter) for line in lines[:100]]
    others = [cells for cells in others if cells != [""]]
    if columns < 2 or not others:
        return columns > 1 and len(first) == columns and delimiter == "\t" and len(lines) == 1
    whole = [cells for cells in others if len(cells) == columns]
    if len(first) < columns or 2 * len(whole) < len(others):
        return False
    keys = [n for n in range(columns) if _ID_OR_LABEL.fullmatch(first[n])]
    if keys:
        return any(all(_ID_OR_LABEL.fullmatch(cells[n]) for cells in whole) for n in keys)
    return delimiter == "\t" and len(first) == columns and all(cells[0].strip() for cells in whole)
