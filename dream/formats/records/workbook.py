"""Excel workbooks, streamed."""

import datetime
import decimal
import itertools
import re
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
from dream.formats.records.sheet import as_table

# Sheets are streamed, but their shared strings and styles are held in memory.
MAX_SHARED_BYTES = 1_000_000_000

# What openpyxl raises on a malformed part; its XML parsers' errors are SyntaxErrors.
_MALFORMED = (LookupError, ValueError, TypeError, SyntaxError, NotImplementedError)
_ESCAPE = re.compile(r"_x(00[01][\dA-Fa-f])_")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
# In a number's format: quoted words and a currency, then what only sets a colour or a width.
_LITERAL = re.compile(r'"([^"]*)"|\[\$([^]-]*)[^]]*\]|\\(.)|([$£€¥])|\[[^]]*\]|[_*].')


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
        if not names and reading.takes_tables:
            if any(map(filled, top)):
                title = sheet.title if len(sheets) > 1 else ""
                yield place, 1, as_table(title, _shown_rows(sheet), reading)
            continue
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
    """The cell's value, or its text where the sheet shows another number: `007`, `15%`."""
    value = cell.value
    if type(value) is str and "_x" in value:
        return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value).replace("\r\n", "\n")
    if type(value) not in (int, float) or (form := cell.number_format) == "General":
        return value
    if percent := re.search(r"(?:\.([0#]*))?[^0#]*%", _LITERAL.sub("", form)):
        with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
            return f"{decimal.Decimal(str(value)):.{len(percent[1] or '')}%}"
    is_padded = type(value) is int and len(form) > 1 and not form.strip("0")
    return str(value).zfill(len(form)) if is_padded else value


def _shown_rows(sheet: Any) -> Iterator[list[str]]:
    """A merged cell's text is in each place that it covers."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as xml:  # Streaming gives no merged cells.
        blocks = iter(lambda: xml.read(1 << 20) + xml.readline(1 << 20), b"")
        merged = [range_boundaries(ref.decode()) for b in blocks for ref in _MERGED.findall(b)]
    merged.sort(key=lambda bounds: -bounds[1])
    held: list[tuple[int, int, int, str]] = []
    for number, cells in enumerate(sheet.iter_rows(), 1):
        texts = list(map(_shown, cells))
        while merged and merged[-1][1] <= number:
            left, _, right, bottom = merged.pop()
            held.append((left - 1, min(right, left + 100), bottom, "".join(texts[left - 1 : left])))
        for start, end, _, text in (held := [each for each in held if each[2] >= number]):
            texts += [""] * (end - len(texts))
            texts[start:end] = [text] * (end - start)
        yield texts


def _shown(cell: Any) -> str:
    """With the currency or unit that its format adds."""
    value = _value(cell)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if type(value) not in (int, float):
        return "" if value is None else str(value)
    form = _LITERAL.split(cell.number_format.partition(";")[0])
    first = next((at for at in range(0, len(form), 5) if re.search("[0#G]", form[at])), 0)
    before, after = (
        "".join(filter(None, (p for at, p in enumerate(part) if at % 5)))
        for part in (form[:first], form[first:])
    )
    return f"{before}{value:.15g}{after}".strip()
