"""Turns claims, from a file or from memory, into the tables that stages read."""

from __future__ import annotations

import json
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from os import PathLike
from typing import Any

import pyarrow as pa

from dream.config import Settings
from dream.errors import InputError
from dream.formats.claim import Claim, ClaimId, GivenPassage, Reject
from dream.formats.claims import read_claims
from dream.formats.memory import claims_in_memory
from dream.pipeline.splitting import Part, split_paragraphs
from dream.stage import Stage
from dream.tables import GIVEN_PAGE, GOLD_EVIDENCE, INPUT_PREFIX, PASSAGES, REJECT, STRINGS

_ROWS_A_TABLE = 512
_EVIDENCE_A_TABLE = 16_000_000

CLAIMS = pa.schema(
    [
        ("id", pa.string()),
        # Of the id that the submission carries: the parent's, for a sentence of a paragraph.
        ("id_is_integer", pa.bool_()),
        ("parent_id", pa.string()),
        ("claim", pa.string()),
        ("context", pa.string()),
        ("question", pa.string()),
        ("within_ids", STRINGS),
        # For each filter that names a column, the values in the row's cell.
        ("filter_cells", pa.list_(STRINGS)),
        ("given_evidence", pa.string()),
        ("given_passages", PASSAGES),
        # Of a sentence: what it is, and its characters in its paragraph. The first carries that.
        ("paragraph_part", pa.string()),
        ("sequel", pa.string()),
        ("parent_start", pa.int32()),
        ("parent_end", pa.int32()),
        ("parent_text", pa.string()),
        ("label", pa.string()),
        ("gold_evidence", GOLD_EVIDENCE),
        ("file", pa.string()),
        ("row", pa.int64()),
        # The user's other columns, pickled: their types are known only once all rows are read.
        # They may hold whole documents, so of a row's sentences only the first has them.
        ("extra", pa.binary()),
        (REJECT, pa.string()),
    ]
)
# Only stages read these. Each sentence of a row has a copy, so they are dropped before they add up.
GIVEN_COLUMNS = ["given_evidence", "given_passages"]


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

    def against(self, passages: tuple[GivenPassage, ...]) -> ClaimRows:
        """The same claims, each with these `passages` for its evidence."""
        given = {"passages": passages, "given_evidence": "\n".join(p.text for p in passages)}
        rows = (replace(row, **given) if isinstance(row, Claim) else row for row in self.rows)  # type: ignore[arg-type]
        return replace(self, rows=rows)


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
    while batch := list(_one_table(stream)):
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


def _one_table(rows: Iterator[Claim | Reject]) -> Iterator[Claim | Reject]:
    characters = 0
    for row in islice(rows, _ROWS_A_TABLE):
        yield row
        characters += len(getattr(row, "given_evidence", None) or "")
        if characters > _EVIDENCE_A_TABLE:
            return


def submitted_id(row: Mapping[str, Any]) -> ClaimId | None:
    name = row["id"] if row["parent_id"] is None else row["parent_id"]
    return int(name) if row["id_is_integer"] else name


def _text(claim_id: ClaimId | None) -> str | None:
    return None if claim_id is None else str(claim_id)


def _record(row: Claim | Reject) -> dict[str, Any]:
    record: dict[str, Any] = {
        "id": _text(row.id),
        "id_is_integer": isinstance(row.id, int),
        "label": row.label,
        "gold_evidence": row.gold_evidence,
        "file": row.file,
        "row": row.row,
        "claim": row.text,
        "extra": None if isinstance(row, Part) and row.whole is None else pickle.dumps(row.extra),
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
    if isinstance(row, Part):
        record |= {"paragraph_part": row.part, "sequel": row.sequel, "parent_text": row.whole}
        record |= {"parent_start": row.start, "parent_end": row.end}
    record |= {"context": row.context, "question": row.question, "within_ids": row.within or None}
    record["filter_cells"] = row.filter_cells or None
    if row.given_evidence:
        record |= given_columns(row.passages or (GivenPassage("1", row.given_evidence),))
    return record


def given_columns(passages: Sequence[GivenPassage]) -> dict[str, Any]:
    """Each passage gets a name of its own, so that evidence can say which one it is from."""
    places, seen, start = [], Counter[str](), 0
    for name, text, title in passages:
        seen[name] += 1
        name = (
            GIVEN_PAGE
            if (name, len(passages)) == ("1", 1)
            else name + f" ({seen[name]})" * (seen[name] > 1)
        )
        places.append({"name": name, "title": title, "start": start, "end": start + len(text)})
        start += len(text) + 1
    return {"given_evidence": "\n".join(p.text for p in passages), "given_passages": places}
