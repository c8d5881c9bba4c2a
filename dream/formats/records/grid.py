"""Rows of cells under a header: what delimited text and workbooks share."""

import functools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dream.formats.files import UnreadableFile
from dream.formats.gold import gold_label
from dream.formats.records.record import BadRow, Reading, Record, plain_name

# A title and notes may stand above the header.
HEADER_WITHIN_ROWS = 50

_NOT_A_NAME = re.compile(r"[\d.,-]+|.* .* .*[.!]|.{80,}", re.DOTALL)

_KEY = re.compile(r"[\w.:#/-]*\d[\w.:#/-]*")

_warn_once = functools.lru_cache(logging.getLogger(__name__).warning)

Cells = Sequence[Any]


def filled(cells: Cells) -> int:
    return sum(not _is_blank(cell) for cell in cells)


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def find_header(rows: Sequence[Cells], reading: Reading) -> int | None:
    """The first row that names the main column; a lone cell may be a title, so it ranks last."""
    found = [
        index
        for index, cells in enumerate(rows)
        if any(map(reading.is_main, cells)) and not _is_data(cells, above=rows[:index])
    ]
    return min(found, key=lambda index: filled(rows[index]) < 2, default=None)


def _is_data(cells: Cells, above: Sequence[Cells]) -> bool:
    """Whether a row merely has a value such as "claim", under a header with other names."""
    return any(filled(row) >= max(2, filled(cells)) for row in above) and any(
        _NOT_A_NAME.fullmatch(str(cell).strip()) for cell in cells
    )


def likely_header(rows: Sequence[Cells]) -> Cells:
    """The row to quote when no row names the main column."""
    return max(rows, key=filled, default=())


def guess_header(place: str, rows: Sequence[Cells], reading: Reading) -> list[str] | None:
    """Names for the columns of a table whose first row is a row like the others, or None."""
    columns = [
        ["" if cell is None else str(cell).strip() for cell in column]
        for column in zip(*rows, strict=False)
    ]
    lengths = [sum(len(cell.split()) for cell in column) / len(rows) for column in columns]
    texts = [n for n, column in enumerate(columns) if lengths[n] >= 2 and not _are_labels(column)]
    keys = [n for n, column in enumerate(columns) if all(map(_KEY.fullmatch, column[1:] or column))]
    if not texts or not all(_KEY.fullmatch(columns[n][0]) for n in keys):
        return None
    main = max(texts, key=lengths.__getitem__)
    if reading.takes_tables and lengths[main] < 5 and not columns[main][-1].endswith("."):
        return None
    if not (keys or _NOT_A_NAME.fullmatch(columns[main][0]) or any(map(_are_labels, columns))):
        return None
    names = [f"column_{number}" for number in range(1, len(columns) + 1)]
    if len(reading.main_names) == 1:
        if reading.main_names[0] not in names:
            return None
        main = names.index(reading.main_names[0])
    elif len(texts) > 1 and not reading.is_corpus:
        choices = " or ".join(names[n] for n in texts)
        reason = f"it has no header, and several columns of text; choose {choices}"
        raise UnreadableFile(place, f"{reason} with {reading.main_option}")
    names[main] = reading.main_names[0]
    for number, column in enumerate(columns):
        if number == main:
            continue
        if number == 0 and 0 in keys and len(set(column)) == len(column):
            name = "id"
        elif not reading.is_corpus:
            name = "label" if _are_labels(column) else names[number]
        elif all(cell.startswith(("http://", "https://")) for cell in column):
            name = "url"
        else:
            name = "title" if number not in keys and lengths[number] < 20 else names[number]
        names[number] = names[number] if name in names else name
    _warn_once(f"{place} has no header, so its columns are taken as: {', '.join(names)}")
    return names


def _are_labels(column: list[str]) -> bool:
    return bool(gold_label(column[0])) and 2 * sum(bool(gold_label(c)) for c in column) > len(
        column
    )


def under_header(
    place: str,
    header: Cells,
    rows: Iterable[tuple[int, Cells | BadRow]],
    reading: Reading,
) -> Iterator[Record]:
    names = _column_names(place, header, reading)
    unnamed = [name for name, cell in zip(names, header, strict=True) if _is_blank(cell)]
    for row, cells in rows:
        if isinstance(cells, BadRow):
            yield place, row, cells
        elif all(map(_is_blank, cells)) or cells == header:
            continue
        elif len(cells) > len(names) and filled(cells[len(names) :]):
            reason = f"the row has {len(cells)} cells and the header has {len(names)}"
            yield place, row, BadRow(f"{reason}; put quotes around text that holds the separator")
        else:
            values = dict(zip(names, cells, strict=False))
            if len(cells) < len(names):
                values.update(dict.fromkeys(names[len(cells) :]))
            for name in unnamed:
                if _is_blank(values[name]):
                    del values[name]
            yield place, row, values


def _column_names(place: str, header: Cells, reading: Reading) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = f"column_{position}" if _is_blank(cell) else str(cell).strip()
        if name in names and plain_name(name) == plain_name(reading.main_names[0]):
            raise UnreadableFile(place, f"two columns are named {name!r}; rename one of them")
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)
