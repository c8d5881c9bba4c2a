"""Writes claims files and reads run folders."""

import json
from pathlib import Path

import pyarrow.parquet as pq


def write_jsonl(file, rows):
    Path(file).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def read_jsonl(file):
    return [json.loads(line) for line in Path(file).read_text().splitlines()]


def numbered_claims(numbers):
    return [{"id": number, "claim": f"Page{number} is claim {number}."} for number in numbers]


def verdicts(out):
    return pq.read_table(Path(out) / "verdicts").to_pylist()


def computed(summary):
    return {name: stage["rows_computed"] for name, stage in summary["stages"].items()}


def snapshot(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}
