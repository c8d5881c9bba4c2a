"""Chooses the reader for a file, by its name and its first lines."""

from collections.abc import Iterator
from typing import IO

from dream.formats.files import InputFile, UnreadableFile
from dream.formats.records.delimited import (
    DELIMITERS,
    Layout,
    all_rows,
    find_layout,
    guess_layout,
    likely_layout,
    read_delimited,
)
from dream.formats.records.json_rows import is_json_lines, read_json_document, read_json_lines
from dream.formats.records.parquet import read_parquet
from dream.formats.records.record import Reading, Record, bounded_lines
from dream.formats.records.sheet import as_table
from dream.formats.records.workbook import read_workbook

JSON_SUFFIXES = (".jsonl", ".ndjson", ".jsonlines", ".json", ".jsonld")
PARQUET_SUFFIXES = (".parquet", ".pq")
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
TABLE_SUFFIXES = (
    *JSON_SUFFIXES,
    *PARQUET_SUFFIXES,
    *_DELIMITED_SUFFIXES,
    *_WORKBOOK_SUFFIXES,
    *_OTHER_SPREADSHEETS,
)

_HEAD_LENGTH = 1 << 17


def read_head(file: InputFile, encoding: str | None) -> str:
    with file.open_text(encoding) as text:
        return text.read(_HEAD_LENGTH)


def looks_like_json(head: str) -> bool:
    return "".join(head[:200].split()).startswith(('{"', '[{"', '["'))


def read_records(file: InputFile, reading: Reading) -> Iterator[Record]:
    """The rows of a file. One that fits no other format is plain text, a row a line."""
    if file.suffix in PARQUET_SUFFIXES:
        return read_parquet(file, reading)
    if file.suffix in _WORKBOOK_SUFFIXES:
        return read_workbook(file, reading)
    if file.suffix in _OTHER_SPREADSHEETS:
        raise UnreadableFile(file, f"{file.suffix} files cannot be read; save it as .xlsx or CSV")
    return _read_text(file, reading)


def _read_text(file: InputFile, reading: Reading) -> Iterator[Record]:
    place, head = str(file), read_head(file, reading.encoding)
    if len(head) < _HEAD_LENGTH and not head.strip():
        return
    is_json = file.suffix in JSON_SUFFIXES or looks_like_json(head)
    if is_json and not is_json_lines(head, file.suffix):
        yield from read_json_document(file, head, reading)
        return
    with file.open_text(reading.encoding) as text:
        if is_json:
            yield from read_json_lines(place, text, reading)
        elif file.suffix in _DELIMITED_SUFFIXES:
            layout = find_layout(head, DELIMITERS, reading)
            if layout := layout or guess_layout(place, head, DELIMITERS, reading):
                yield from read_delimited(place, text, layout, reading)
                return
            delimiter, header = likely_layout(head)
            if not reading.takes_tables:
                raise reading.no_main_column(file, header)
            yield place, 1, as_table("", all_rows(place, text, delimiter, reading), reading)
        elif layout := _table_in_plain_text(place, head, reading):
            yield from read_delimited(place, text, layout, reading)
        else:
            yield from _read_lines(place, text, reading)


def _table_in_plain_text(place: str, head: str, reading: Reading) -> Layout | None:
    """Excel saves tables as .txt. A comma, which prose has too, counts on the first line only."""
    first_line = head.partition("\n")[0]
    for layout in (find_layout(head, "\t", reading), find_layout(first_line, DELIMITERS, reading)):
        if layout and layout.columns > 1:
            return layout
    layout = guess_layout(place, head, "\t", reading) if "\t" in head else None
    return layout if layout and layout.columns > 1 else None


def _read_lines(place: str, text: IO[str], reading: Reading) -> Iterator[Record]:
    for row, line in enumerate(bounded_lines(text, reading.max_row_length), 1):
        if line is None:
            yield place, row, reading.too_long()
        elif (line := line.strip()) and not (row == 1 and reading.is_main(line)):
            yield place, row, {reading.main_names[0]: line}
