"""Turns claims, from a file or from memory, into the tables that stages read."""

from __future__ import annotations

import json
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from os import PathLike
from typing import Any

import pyarrow as pa

from dream.config import Settings
from dream.errors import InputError
from dream.formats.claim import Claim, ClaimId, Reject
from dream.formats.claims import read_claims
from dream.formats.memory import claims_in_memory
from dream.pipeline.paragraphs import split_paragraphs
from dream.stage import Stage
from dream.tables import GOLD_EVIDENCE, INPUT_PREFIX, REJECT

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


@dataclass(frozen=True)
class ClaimRows:
    """Claims to check, and what to call them in messages and in the summary."""

    name: str
    rows: Iterable[Claim | Reject]
    # The file, folder or glob that they come from, if any.
    source: str | None = None

    @classmethod
    def of(cls, claims: Any, settings: Settings) -> ClaimRows:
        """A text names a file, folder or glob."""
        is_named = isinstance(claims, str | PathLike)
        return cls.of_file(str(claims), settings) if is_named else cls.in_memory(claims, settings)

    @classmethod
    def of_file(cls, source: str, settings: Settings) -> ClaimRows:
        """Reads the first row at once, so that a wrong name or column shows before any work."""
        rows = read_claims(source, settings.claims)
        return cls(source, _split(chain(list(islice(rows, 1)), rows), settings), source)

    @classmethod
    def in_memory(cls, claims: Any, settings: Settings) -> ClaimRows:
        return cls("the input", _split(claims_in_memory(claims, settings.claims), settings))


def _split(rows: Iterable[Claim | Reject], settings: Settings) -> Iterable[Claim | Reject]:
    return split_paragraphs(rows) if settings.claims.split == "sentences" else rows


def as_tables(
    rows: Iterable[Claim | Reject],
    stages: Sequence[Stage] = (),
    observe: Callable[[list[Claim | Reject]], None] | None = None,
) -> Iterator[pa.Table]:
    """`CLAIMS`, and those of the claims' own columns that `stages` read."""
    readers = {name: s.name for s in stages for name in s.reads if name.startswith(INPUT_PREFIX)}
    stream, is_first = iter(rows), True
    while batch := list(islice(stream, _ROWS_A_TABLE)):
        if observe:
            observe(batch)
        table = pa.Table.from_pylist(list(map(_record, batch)), CLAIMS)
        for column, stage in readers.items():
            name = column.removeprefix(INPUT_PREFIX)
            if is_first and not any(name in row.extra for row in batch):
                theirs = ", ".join(dict.fromkeys(key for row in batch for key in row.extra))
                raise InputError(
                    f"the stage {stage} reads {name}, which no stage writes and the claims do not "
                    f"have (their other columns: {theirs or 'none'})"
                )
            values = [json.dumps(row.extra.get(name), default=str) for row in batch]
            table = table.append_column(column, pa.array(values, pa.string()))
        is_first = False
        yield table


def submitted_id(row: Mapping[str, Any]) -> ClaimId | None:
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
        "claim": row.text,
        "extra": pickle.dumps(row.extra),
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
        "context": row.context,
        "given_evidence": row.given_evidence,
    }
