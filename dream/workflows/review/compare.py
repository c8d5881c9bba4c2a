"""Finished runs side by side."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any

import numpy as np

from dream.evaluation.comparison import ClaimScore, Difference, paired_differences, score_claim
from dream.formats.fever import same_page_key
from dream.labels import NOT_ENOUGH_INFO
from dream.pipeline.paragraphs import by_input_row, submitted_evidence
from dream.store.run import RunFolder, fresh_speed
from dream.tracking.mirror import parameters

_COLUMNS = ("id", "claim", "verdict", "evidence", "pages", "gold_label", "gold_evidence")
_PARAGRAPH_COLUMNS = ("parent_id", "parent_verdict", "parent_gold_label")

Row = dict[str, Any]


@dataclass
class Column:
    """One run, or the mean of several that differ only in a seed."""

    name: str
    # Those that are not the same in every column.
    settings: dict[str, str | None]
    metrics: dict[str, float]
    errors: dict[str, float]
    # Of the whole job. None if it reused earlier results, which would flatter it.
    claims_per_second: float | None
    # Each run's own metrics.
    runs: list[dict[str, float]]
    # Against the first column, over the labelled claims that have a verdict in both.
    paired_claims: int
    differences: dict[str, Difference]


def compare(groups: Mapping[str, Sequence[RunFolder]]) -> list[Column]:
    summaries = [[run.summary() for run in runs] for runs in groups.values()]
    settings = [parameters(group[0]) for group in summaries]
    keys = dict.fromkeys(key for flat in settings for key in flat)
    differing = [key for key in keys if len({flat.get(key) for flat in settings}) > 1]
    columns: list[Column] = []
    baseline: dict[object, np.ndarray] = {}
    for (name, runs), group, flat in zip(groups.items(), summaries, settings, strict=True):
        metrics = [_metrics(summary) for summary in group]
        scores = _mean_scores(runs)
        shared = [claim for claim in baseline if claim in scores]
        differences = {}
        if shared:
            paired = (np.array([side[claim] for claim in shared]) for side in (baseline, scores))
            differences = {
                metric: difference
                for metric, difference in paired_differences(*paired).items()
                if metric in metrics[0] and metric in columns[0].metrics
            }
        baseline = baseline if columns else scores
        columns.append(
            Column(
                name,
                settings={key: flat.get(key) for key in differing},
                metrics=_means(metrics),
                errors=_means([summary.get("errors", {}) for summary in group]),
                claims_per_second=fresh_speed(group[0]),
                runs=metrics,
                paired_claims=len(shared),
                differences=differences,
            )
        )
    return columns


def _metrics(summary: Mapping[str, Any]) -> dict[str, float]:
    calibration = {"ece": summary["confidence"]["ece"]} if "confidence" in summary else {}
    return summary.get("metrics", {}) | calibration


def _means(values: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: mean(value[name] for value in values) for name in values[0]}


def _mean_scores(runs: Sequence[RunFolder]) -> dict[object, np.ndarray]:
    first, *others = (dict(_claim_scores(run)) for run in runs)
    return {
        claim: np.mean([score, *(other[claim] for other in others)], axis=0)
        for claim, score in first.items()
        if all(claim in other for other in others)
    }


def _claim_scores(run: RunFolder) -> Iterator[tuple[object, ClaimScore]]:
    """Claims pair up by text and label: ids may have been made, or differ between two files."""
    seen: Counter[object] = Counter()
    for sentences in by_input_row(_rows(run)):
        first = sentences[0]
        if not (label := first.get("parent_gold_label") or first["gold_label"]):
            continue
        claim = (label, *(sentence["claim"] for sentence in sentences))
        seen[claim] += 1
        score = score_claim(
            label,
            first.get("parent_verdict") or first.get("verdict") or NOT_ENOUGH_INFO,
            [list(map(_place, gold)) for gold in first["gold_evidence"] or []],
            submitted_evidence(sentences),
            {same_page_key(page) for sentence in sentences for page in sentence["pages"]},
        )
        yield (claim, seen[claim]), score


def _rows(run: RunFolder) -> Iterator[Row]:
    """Where nothing was split, a `parent_id` is the user's own."""
    is_split = run.summary()["settings"]["claims"]["split"] == "sentences"
    for table in run.verdict_tables([*_COLUMNS, *_PARAGRAPH_COLUMNS * is_split]):
        yield from table.to_pylist()


def _place(sentence: Row) -> tuple[str, int]:
    return same_page_key(sentence["page"]), sentence["line"]
