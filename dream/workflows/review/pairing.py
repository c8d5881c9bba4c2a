"""Reads runs' verdicts as their summaries score them, and finds the claims that runs share."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from dream.errors import InputError
from dream.evaluation.fever import GoldEvidence, SentenceId
from dream.formats.fever import same_page_key
from dream.labels import NOT_ENOUGH_INFO
from dream.pipeline.paragraphs import Row, by_input_row, submitted_evidence
from dream.store.run import RunFolder

_COLUMNS = ("id", "claim", "verdict", "confidence")
_GOLD_COLUMNS = ("gold_label", "gold_evidence")
_EVIDENCE_COLUMNS = ("evidence", "pages")
_PARAGRAPH_COLUMNS = ("parent_id", "parent_verdict", "parent_confidence", "parent_gold_label")


class Checked(NamedTuple):
    """One row of a run's input. What it found is kept only as far as there is gold to score it."""

    id: str
    claim: str
    label: str | None
    verdict: str
    confidence: float | None
    # Its value in the column that figures are broken down by.
    group: str | None = None
    gold: GoldEvidence = ()
    evidence: Sequence[SentenceId] = ()
    pages: frozenset[str] = frozenset()

    def as_rejected(self) -> "Checked":
        return self._replace(
            verdict=NOT_ENOUGH_INFO, confidence=None, evidence=(), pages=frozenset()
        )


# A run's rows, by numbers that are the same for the same claim in every run.
Numbered = dict[int, Checked]


def read_checked(run: RunFolder, by: str | None = None) -> list[Checked]:
    """Where nothing was split, a `parent_id` is the user's own."""
    summary = run.summary()
    is_split = "stages" in summary and summary["settings"]["claims"]["split"] == "sentences"
    has_gold = "page_recall" in summary.get("metrics", {})
    column = by and _column_named(run, by)
    ours = [
        *_COLUMNS,
        *_GOLD_COLUMNS,
        *_EVIDENCE_COLUMNS * has_gold,
        *_PARAGRAPH_COLUMNS * is_split,
    ]

    def rows() -> Iterator[Row]:
        for table in run.verdict_tables(list(dict.fromkeys([*ours, column] if column else ours))):
            yield from table.to_pylist()

    groups = by_input_row(rows()) if is_split else ([row] for row in rows())
    return [_checked(sentences, "parent_" * is_split, column) for sentences in groups]


def _column_named(run: RunFolder, name: str) -> str | None:
    """A column of the user's that has the name of one of ours was published under a prefix."""
    for file in run.verdict_files()[:1]:
        with file.open() as stream:
            names = pq.read_schema(stream).names
        if found := [each for each in (f"input_{name}", name) if each in names]:
            return found[0]
        raise InputError(f"--by {name}: {run} has no such column, only {', '.join(names)}")
    return None


def _checked(sentences: Sequence[Row], prefix: str, column: str | None) -> Checked:
    first = sentences[0]
    checked = Checked(
        first.get(f"{prefix}id") or first["id"],
        " ".join(sentence["claim"] for sentence in sentences),
        first.get(f"{prefix}gold_label") or first.get("gold_label"),
        first.get(f"{prefix}verdict") or NOT_ENOUGH_INFO,
        first.get(f"{prefix}confidence"),
        _as_text(first[column]) if column else None,
    )
    if not (first["gold_evidence"] and "pages" in first):
        return checked
    gold = [[(same_page_key(s["page"]), s["line"]) for s in one] for one in first["gold_evidence"]]
    pages = {same_page_key(page) for sentence in sentences for page in sentence["pages"]}
    wanted = frozenset(page for one in gold for page, _ in one)
    return checked._replace(gold=gold, evidence=submitted_evidence(sentences), pages=wanted & pages)


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def _letters(row: Checked) -> str:
    return "".join(row.claim.split())


# Ids may have been made, or differ between two files, so they only tell equal texts apart.
_LIKENESSES: tuple[Callable[[Checked], object], ...] = (
    lambda row: (_letters(row), row.label, row.id),
    lambda row: (_letters(row), row.label),
    _letters,
)


def numbered(runs: Sequence[Sequence[Checked]]) -> list[Numbered]:
    """Each row pairs with the most alike of the earlier runs' rows, and with one at most."""
    known: list[Checked] = []
    results = []
    for rows in runs:
        found: Numbered = {}
        for likeness in _LIKENESSES:
            if not rows or len(found) == len(known):
                break
            free: defaultdict[object, list[int]] = defaultdict(list)
            for number in reversed(range(len(known))):
                if number not in found:
                    free[likeness(known[number])].append(number)
            unpaired = []
            for row in rows:
                if numbers := free.get(likeness(row)):
                    found[numbers.pop()] = row
                else:
                    unpaired.append(row)
            rows = unpaired
        results.append(found | dict(enumerate(rows, len(known))))
        known += rows
    return results


def with_rejects(runs: Sequence[Numbered], inputs: Sequence[str | None]) -> list[Numbered]:
    """Of runs on the same `inputs`, one that lacks a row has rejected it.

    That counts as in its summary. Were the row left out, a run could gain by failing.
    """
    return [
        {
            number: row.as_rejected()
            for other, theirs in zip(runs, inputs, strict=True)
            if ours and theirs == ours and rows
            for number, row in other.items()
            if number not in rows
        }
        | rows
        for rows, ours in zip(runs, inputs, strict=True)
    ]
