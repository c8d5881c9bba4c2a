"""Answers and drafts as they were written, with the place of each sentence that the page holds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dream.labels import NOT_ENOUGH_INFO, REFUTES, SUPPORTS, agrees
from dream.report.selection import Chosen
from dream.report.story import Row, clip
from dream.store.run import RunFolder

Whole = dict[str, Any]
# A sentence, and its place among the page's claims.
Placed = tuple[int, Chosen]

_GAP = "\n[…]\n"
_RANKS = {REFUTES: 0, NOT_ENOUGH_INFO: 1, SUPPORTS: 2}


def _is_draft(row: Row) -> bool:
    return "heading" in row and isinstance(row.get("paragraph"), int)


def wholes(claims: Sequence[Chosen], parents: Mapping[str, Row], is_split: bool) -> list[Whole]:
    """The worst first. A run of single claims has none."""
    placed = sorted(enumerate(claims), key=lambda pair: pair[1].number)
    if placed and is_split and "parent_verdict" in claims[0].row:
        found = _answers(placed, parents)
    elif placed and all(_is_draft(claim.row) for claim in claims):
        found = _sections(placed)
    else:
        return []
    return sorted(found, key=_badness)


def _badness(whole: Row) -> tuple[int, float]:
    """The surest of the failures first, and the least sure of the supported."""
    verdict, confidence = whole.get("verdict") or "", whole.get("confidence") or 0.0
    return _RANKS.get(verdict, len(_RANKS)), confidence if verdict == SUPPORTS else -confidence


def _answers(placed: Sequence[Placed], parents: Mapping[str, Row]) -> Iterator[Whole]:
    by_parent: dict[str, list[Placed]] = defaultdict(list)
    for place, claim in placed:
        by_parent[claim.row["parent_id"]].append((place, claim))
    for name, sentences in by_parent.items():
        first = sentences[0][1].row
        gold, verdict = first.get("parent_gold_label"), first["parent_verdict"]
        yield {
            "id": name,
            "verdict": verdict,
            "confidence": first["parent_confidence"],
            "gold_label": gold,
            "against_label": bool(gold and not agrees(gold, verdict)),
            **(_as_written(parents[name], sentences) if name in parents else _joined(sentences)),
        }


def parents_of(run: RunFolder, claims: Sequence[Chosen]) -> dict[str, Row]:
    """By id. Runs of the first release have none."""
    wanted = pa.array({str(claim.row.get("parent_id")) for claim in claims}, pa.string())
    return {
        row["id"]: row
        for table in run.parent_tables(["id", "claim", "sentences"])
        for row in table.filter(pc.is_in(table["id"], wanted)).to_pylist()
    }


def _as_written(parent: Row, sentences: Sequence[Placed]) -> Mapping[str, Any]:
    return {
        "text": parent["claim"],
        "sentences": [[place, claim.row["start"], claim.row["end"]] for place, claim in sentences],
        "left_out": parent["sentences"] - len(sentences),
    }


def _joined(sentences: Sequence[Placed]) -> Mapping[str, Any]:
    """Where a run has no text but its sentences."""
    text, spans, before = "", [], None
    for place, claim in sentences:
        if before and claim.number > before.number + 1:
            text += _GAP
        elif before:
            text += " " if claim.row.get("paragraph") == before.row.get("paragraph") else "\n\n"
        spans.append([place, len(text), len(text) + len(claim.row["claim"])])
        text, before = text + claim.row["claim"], claim
    first, last = sentences[0][1], sentences[-1][1]
    left_out = last.number - first.number + 1 - len(sentences)
    return {"text": text, "sentences": spans, "left_out": left_out}


def _sections(placed: Sequence[Placed]) -> Iterator[Whole]:
    """The run gives a section no verdict. Here it has that of its worst sentence."""
    for heading, group in groupby(placed, key=lambda pair: pair[1].row["heading"]):
        sentences = list(group)
        worst = min((claim.row for _, claim in sentences), key=_badness)
        yield {
            "id": clip(heading or ""),
            "verdict": worst.get("verdict"),
            "confidence": worst.get("confidence"),
            "is_section": True,
            **_joined(sentences),
        }
