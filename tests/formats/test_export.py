import csv
import json

import openpyxl
import pyarrow as pa
import pytest

from dream.formats.export import export
from dream.runtime.location import Location
from dream.tables import EVIDENCE

CLAIMS = ["=1+1", "@SUM(A1)", "#N/A", 'São Paulo, "big"\n🙂', "Bell\x07" + "x" * 40_000]
SENTENCE = {"page": "P", "line": 2, "title": "Paris", "text": "It is big.", "source": "a.md"}
TABLE = pa.table(
    {
        "id": ["007", "2", "3", "4", "5"],
        "claim": CLAIMS,
        "confidence": pa.array([0.98] * 5, pa.float32()),
        "evidence": pa.array([[SENTENCE], [], [], [], []], EVIDENCE),
        "flags": [["a", "b"], [], [], [], []],
        "logits": [[0.0]] * 5,
        "=note": ["-5", None, None, None, None],
        "ratio": [float("nan")] * 5,
        "big": [2**60] * 5,
    }
)
FIRST = ["007", "=1+1", 0.98, "Paris: It is big. [a.md, line 2]", "a, b", "-5", None, str(2**60)]


def exported(path):
    export(iter([TABLE.slice(0, 2), TABLE.slice(2)]), Location.of(path))
    return path


def test_csv_is_flat_and_runs_no_formula(tmp_path):
    with exported(tmp_path / "v.csv").open(encoding="utf-8-sig", newline="") as text:
        header, *rows = csv.reader(text)
    assert header == ["id", "claim", "confidence", "evidence", "flags", "'=note", "ratio", "big"]
    assert rows[0] == ["007", "'=1+1", "0.98", *FIRST[3:6], "", FIRST[7]]
    assert [row[1] for row in rows[1:]] == ["'@SUM(A1)", *CLAIMS[2:]]


def test_xlsx_keeps_text_as_text_and_spills_to_further_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr("dream.formats.export.SHEET_ROWS", 3)
    sheets = openpyxl.load_workbook(exported(tmp_path / "v.xlsx")).worksheets
    assert [sheet.max_row for sheet in sheets] == [3, 3, 2]
    assert [cell.value for cell in sheets[0][2]] == FIRST
    claims = [cell for sheet in sheets for cell in sheet["B"][1:]]
    assert [cell.value for cell in claims[:4]] == CLAIMS[:4]
    assert len(claims[4].value) == 32_767
    assert {cell.data_type for cell in [*claims, *sheets[2][1]]} == {"s"}


def test_jsonl_holds_everything_as_valid_json(tmp_path):
    lines = exported(tmp_path / "v.jsonl").read_bytes().splitlines()
    rows = [json.loads(line, parse_constant=pytest.fail) for line in lines]
    assert rows == [{**row, "ratio": None} for row in TABLE.to_pylist()]
