"""Turns the rows of a claims file into the tables that the engine takes."""

import pickle
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from dream.config.inputs import ClaimSettings
from dream.formats.claim import Claim, ClaimId, Reject
from dream.formats.claims import read_claims
from dream.formats.passthrough import ExtraColumns
from dream.tables import GOLD_EVIDENCE, REJECT

_ROWS_A_TABLE = 512

CLAIMS = pa.schema(
    [
        ("id", pa.string()),
        # Of the id that the submission carries: the parent's, for a sentence of a paragraph.
        ("id_is_integer", pa.bool_()),
        ("parent_id", pa.string()),
        ("claim", pa.string()),
        ("context", pa.string()),
        ("given_evidence", pa.string()),
        ("label", pa.string()),
        ("gold_evidence", GOLD_EVIDENCE),
        ("file", pa.string()),
        ("row", pa.int64()),
        # The user's other columns, pickled: their types are known only once all rows are read.
        ("extra", pa.binary()),
        (REJECT, pa.string()),
    ]
)


def claim_tables(source: str, settings: ClaimSettings) -> Iterator[pa.Table]:
    return as_tables(read_claims(source, settings))


def as_tables(
    rows: Iterable[Claim | Reject], extra_columns: ExtraColumns | None = None
) -> Iterator[pa.Table]:
    stream = iter(rows)
    while batch := list(islice(stream, _ROWS_A_TABLE)):
        if extra_columns:
            extra_columns.observe([row.extra for row in batch if isinstance(row, Claim)])
        yield pa.Table.from_pylist(list(map(_record, batch)), CLAIMS)


def submitted_id(row: dict[str, Any]) -> ClaimId | None:
    name = row["id"] if row["parent_id"] is None else row["parent_id"]
    return int(name) if row["id_is_integer"] else name


def _text(claim_id: ClaimId | None) -> str | None:
    return None if claim_id is None else str(claim_id)


def _record(row: Claim | Reject) -> dict[str, Any]:
    record = {
        "id": _text(row.id),
        "id_is_integer": isinstance(row.id, int),
        "label": row.label,
        "gold_evidence": row.gold_evidence,
        "file": row.file,
        "row": row.row,
    }
    if isinstance(row, Reject):
        return record | {REJECT: row.reason}
    if row.given_evidence is not None:
        record["gold_evidence"] = None  # it names pages of a corpus, and none is searched
    if row.parent_id is not None:
        record |= {
            "parent_id": _text(row.parent_id),
            "id_is_integer": isinstance(row.parent_id, int),
        }
    return record | {
        "claim": row.text,
        "context": row.context,
        "given_evidence": row.given_evidence,
        "extra": pickle.dumps(row.extra),
    }
