"""Excel workbooks, streamed."""

import itertools
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Any

from dream.formats.files import InputFile, UnreadableFile
from dream.formats.records.grid import (
    HEADER_WITHIN_ROWS,
    Cells,
    filled,
    find_header,
    guess_header,
    likely_header,
    under_header,
)
from dream.formats.records.record import BadRow, Reading, Record

# Sheets are streamed, but their shared strings and styles are held in memory.
MAX_SHARED_BYTES = 1_000_000_000

# What openpyxl raises on a malformed part; its XML parsers' errors are SyntaxErrors.
_MALFORMED = (LookupError, ValueError, TypeError, SyntaxError, NotImplementedError)


def read_workbook(file: InputFile, reading: Reading) -> Iterator[Record]:
    try:
        with file.open_seekable() as stream, closing(_load(file, stream)) as workbook:
            yield from _read_sheets(file, workbook.worksheets, reading)
    except _MALFORMED as error:
        reason = f"it is not a readable workbook ({error}); save it again as .xlsx or CSV"
        raise UnreadableFile(file, reason) from error


def _load(file: InputFile, stream: IO[bytes]) -> Any:
    import openpyxl

    parts = zipfile.ZipFile(stream).infolist()
    if sum(p.file_size for p in parts if "worksheets/" not in p.filename) > MAX_SHARED_BYTES:
        raise UnreadableFile(file, f"it unpacks to over {MAX_SHARED_BYTES:,} bytes; save it as CSV")
    with warnings.catch_warnings(action="ignore"):
        return openpyxl.load_workbook(stream, read_only=True, data_only=True)


def _read_sheets(file: InputFile, sheets: list[Any], reading: Reading) -> Iterator[Record]:
    if reading.sheet is None:
        chosen = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    elif not (chosen := [sheet for sheet in sheets if sheet.title == reading.sheet]):
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise UnreadableFile(file, f"no sheet is named {reading.sheet!r} (found: {titles})")
    headless = []
    for sheet in chosen:
        # Some programs state a wrong size, which would hide rows.
        sheet.reset_dimensions()
        rows = ([_value(cell) for cell in cells] for cells in sheet.iter_rows())
        top = list(itertools.islice(rows, HEADER_WITHIN_ROWS))
        place = f"{file}[{sheet.title}]" if len(sheets) > 1 else str(file)
        names: Cells | None = None
        if (index := find_header(top, reading)) is not None:
            names, top = top[index], top[index + 1 :]
        elif len(chosen) == 1:
            names = guess_header(place, list(filter(filled, top)), reading)
        if not names:
            headless.append(likely_header(top))
            continue
        body = enumerate(itertools.chain(top, rows), 1 if index is None else index + 2)
        # A cell to the right of the header is a note, not the overflow of another cell.
        header = [*names, *[None] * 20]
        yield from under_header(place, header, _bounded(body, reading), reading)
    if len(headless) == len(chosen):
        raise reading.no_main_column(file, likely_header(headless))


def _bounded(
    rows: Iterator[tuple[int, list[Any]]], reading: Reading
) -> Iterator[tuple[int, Cells | BadRow]]:
    for row, cells in rows:
        length = sum(len(cell) for cell in cells if isinstance(cell, str))
        yield row, cells if length <= reading.max_row_length else reading.too_long()


def _value(cell: Any) -> Any:
    """The cell's value; a whole number that the sheet shows as `007` is that text."""
    value = cell.value
    if type(value) is int and len(pattern := cell.number_format) > 1 and not pattern.strip("0"):
        return str(value).zfill(len(pattern))
    return value
