"""Verdicts as one CSV, xlsx or JSONL file."""

import csv
import datetime
import decimal
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import pyarrow as pa

from dream.errors import InputError
from dream.runtime.location import Location
from dream.runtime.own_files import replacing
from dream.tables import CONFLICT, PROBABILITY_COLUMNS, RUNGS, UNSUPPORTED, WORKING
from dream.text.evidence import document_name, mark_in_words, place, rung_in_words, with_title

# Excel's limits. The header takes one of the rows.
SHEET_ROWS = 1_048_576
CELL_LENGTH = 32_767
_EXACT_DIGITS = 15

_NOT_IN_SHEETS = ("graph", "logits", "attention", "evidence_read", "pages", "gold_evidence")
_ROUNDED = (
    *("confidence", "parent_confidence", "supported_share", "parent_supported_share"),
    *PROBABILITY_COLUMNS,
)
_COLUMN_WIDTHS = {"evidence": 110, "unsupported": 50, "verdict": 19}
_COLUMN_WIDTHS |= dict.fromkeys(
    ("claim", "correction", "working", "worst_sentence", "conflict"), 70
)
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]\d+(?:[.,]\d+)?")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_BATCH_ROWS = 1024


def check_export_path(file: str | Location) -> None:
    """Raise now what `export` would raise at the end of a long job."""
    file = Location.of(file)
    if file.path.suffix.lower() not in _WRITERS:
        raise InputError(f"{file}: the file to export to must end in .csv, .xlsx or .jsonl")


def export(
    tables: Iterable[pa.Table], file: Location, parents: Iterable[pa.Table] | None = None
) -> None:
    """Stream tables of published verdicts into `file`, in the format that its ending names.

    `parents` go to `parents_file`.
    """
    check_export_path(file)
    write = _WRITERS[file.path.suffix.lower()]
    with replacing(file) as stream:
        if write is _write_xlsx:
            _write_xlsx(tables, stream, parents)
            return
        write(tables, stream)
    if parents is not None:
        with replacing(parents_file(file)) as stream:
            write(parents, stream)


def parents_file(file: Location) -> Location:
    """A workbook has a sheet for them; `june.csv` has `june.parents.csv` beside it."""
    stem, suffix = file.path.stem, file.path.suffix
    return file if suffix.lower() == ".xlsx" else file.parent / f"{stem}.parents{suffix}"


def _rows(table: pa.Table) -> Iterator[dict[str, Any]]:
    for batch in table.to_batches(_BATCH_ROWS):
        yield from batch.to_pylist()


def _write_jsonl(tables: Iterable[pa.Table], stream: IO[bytes]) -> None:
    for table in tables:
        for row in _rows(table):
            stream.write(_to_json(row).encode() + b"\n")


def _to_json(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_as_text)
    except ValueError:
        # JSON has no NaN or infinity.
        finite = json.loads(json.dumps(value, default=_as_text), parse_constant=lambda name: None)
        return json.dumps(finite, ensure_ascii=False)


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.hex()
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)


def _sheet_rows(tables: Iterable[pa.Table]) -> Iterator[list[Any]]:
    """The header, then rows of flat values."""
    names = None
    for table in tables:
        if names is None:
            names = [name for name in table.column_names if name not in _NOT_IN_SHEETS]
            yield names
        is_ours = "unsupported" in names and table["unsupported"].type == UNSUPPORTED
        has_working = "working" in names and table["working"].type == WORKING
        has_rungs = "rungs" in names and table["rungs"].type == RUNGS
        for row in _rows(table.select(names)):
            if isinstance(marks := row.get("unsupported"), list) and is_ours:
                row["unsupported"] = "\n".join(mark_in_words(mark, row["claim"]) for mark in marks)
            if has_rungs:
                row["rungs"] = "\n".join(map(rung_in_words, row["rungs"] or ()))
            if has_working:
                row["working"] = "\n".join(step["text"] for step in row["working"] or ())
            yield [_flat(name, value) for name, value in row.items()]


def _flat(name: str, value: Any) -> Any:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if name == "evidence":
        return "\n".join(map(_citation, value))
    if name == "conflict" and isinstance(value, list) and all(map(_is_side, value)):
        return "\n".join(f"{side['verdict']}: {_citation(side)}" for side in value)
    if name == "flags":
        return ", ".join(value)
    if name in _ROUNDED and isinstance(value, float):
        return round(value, 4)
    if isinstance(value, list | dict):
        return _to_json(value)
    if isinstance(value, str | int | float | decimal.Decimal):
        return value
    is_plain_date = isinstance(value, datetime.date) and not getattr(value, "tzinfo", None)
    return value if is_plain_date else _as_text(value)


def _is_side(value: Any) -> bool:
    """A user's stage may write a column `conflict` of its own."""
    return isinstance(value, dict) and list(value) == CONFLICT.value_type.names


def _citation(sentence: dict[str, Any]) -> str:
    origin = sentence["source"] or document_name(sentence)
    trust = f", trust {sentence['trust']:g}" if sentence.get("trust") else ""
    text = with_title(sentence["title"], sentence["text"])
    return f"{text} [{origin}, {place(sentence)}{trust}]"


def _write_csv(tables: Iterable[pa.Table], stream: IO[bytes]) -> None:
    # Without the byte-order mark, Excel would read the file in a legacy encoding.
    text = io.TextIOWrapper(stream, "utf-8-sig", newline="")
    csv.writer(text).writerows(map(_inert, row) for row in _sheet_rows(tables))
    text.detach()


def _inert(value: Any) -> Any:
    """CSV has no types, so an apostrophe must keep a spreadsheet from running text as a formula."""
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def _write_xlsx(
    tables: Iterable[pa.Table], stream: IO[bytes], parents: Iterable[pa.Table] | None = None
) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def cell(sheet: Any, value: Any) -> Any:
        if type(value) is int and abs(value) >= 10**_EXACT_DIGITS:
            value = str(value)
        if not isinstance(value, str):
            return value
        text = _NOT_IN_XML.sub(" ", value)
        if len(text) > CELL_LENGTH:
            text = text[: CELL_LENGTH - 1] + "…"
        typed = WriteOnlyCell(sheet, text)
        typed.data_type = "s"
        return typed

    def add_sheet(title: str, header: list[str]) -> Any:
        number = sum(sheet.title.startswith(title) for sheet in workbook.worksheets) + 1
        sheet = workbook.create_sheet(title if number == 1 else f"{title} {number}")
        sheet.freeze_panes = "A2"
        for position, name in enumerate(header, 1):
            sheet.column_dimensions[get_column_letter(position)].width = _COLUMN_WIDTHS.get(
                name, 14
            )
        sheet.append([cell(sheet, name) for name in header])
        return sheet

    workbook = Workbook(write_only=True)
    for title, own in (("verdicts", tables), ("parents", parents)):
        if own is None:
            continue
        rows = _sheet_rows(own)
        sheet = add_sheet(title, header := next(rows, []))
        for count, row in enumerate(rows):
            if count and count % (SHEET_ROWS - 1) == 0:
                sheet = add_sheet(title, header)
            sheet.append([cell(sheet, value) for value in row])
    workbook.save(stream)


_WRITERS: dict[str, Callable[[Iterable[pa.Table], IO[bytes]], None]] = {
    ".csv": _write_csv,
    ".xlsx": _write_xlsx,
    ".jsonl": _write_jsonl,
}
