"""Each run's figures on a set of claims, and how they differ from the first run's."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import mean
from typing import Any

import numpy as np

from dream.evaluation.comparison import (
    DECIDING_METRICS,
    Difference,
    Outcome,
    differing_claims,
    outcome_of,
    paired_differences,
    paired_share_differences,
    score_claim,
    share_difference,
)
from dream.evaluation.tally import Tally
from dream.labels import LABELS, SUPPORTS
from dream.workflows.review.pairing import Checked, Numbered

# What decides where there are no labels.
SUPPORTED_SHARE = "supported_share"


@dataclass
class Figures:
    """Of a run's claims, or of those with one value in a column."""

    claims: int
    # Those that every run has, leaving aside runs that share none with the first.
    common_claims: int
    # Of those, the ones with the same label in every labelled run. `metrics` are of these.
    paired_claims: int
    metrics: dict[str, float]
    errors: dict[str, float]
    # Each run's own metrics.
    runs: list[dict[str, float]]
    # Of each verdict, among all its claims and among the common ones.
    shares: dict[str, float]
    common_shares: dict[str, float]
    # From the first column's.
    differences: dict[str, Difference] = field(default_factory=dict)
    share_differences: dict[str, Difference] = field(default_factory=dict)
    common_share_differences: dict[str, Difference] = field(default_factory=dict)
    # None where the two cannot be compared.
    outcome: Outcome | None = None
    decided_by: str | None = None


@dataclass
class Side:
    """A run, or several that differ only in a seed."""

    summaries: list[dict[str, Any]]
    seeds: list[Numbered]

    @property
    def rows(self) -> Numbered:
        return self.seeds[0]

    @property
    def has_verdicts(self) -> bool:
        return any(self.summaries[0].get("verdict_counts", {"": 1}).values())

    def only(self, numbers: Collection[int]) -> "Side":
        return Side(self.summaries, [{n: seed[n] for n in numbers} for seed in self.seeds])


def common_claims(sides: Sequence[Side]) -> list[int]:
    first = sides[0].rows
    related = [side.rows for side in sides[1:] if not first.keys().isdisjoint(side.rows)]
    return [n for n in first if all(n in rows for rows in related)] if related else []


def figures_of(sides: Sequence[Side], metric: str | None, *, is_whole: bool) -> list[Figures]:
    """Where a run is scored as a whole, its summary has the figures."""
    common, first = common_claims(sides), sides[0]
    related = [side for side in sides if common and common[0] in side.rows]
    labelled = [side for side in related if any(side.rows[n].label for n in common)]
    paired = [
        number
        for number in common
        if (label := first.rows[number].label)
        and labelled[1:]
        and all(side.rows[number].label == label for side in labelled)
    ]
    results: list[Figures] = []
    for side in sides:
        own = [number for number, row in side.rows.items() if row.label]
        is_paired = bool(paired) and any(side is each for each in labelled)
        shared = common if any(side is each for each in related) else []
        scored, runs = paired if is_paired else own, side.summaries
        if not (is_whole and len(scored) == len(own)):
            runs = [
                _rescored([s[n] for n in scored], r) for s, r in zip(side.seeds, runs, strict=True)
            ]
        metrics = list(map(_metrics, runs))
        figures = Figures(
            claims=len(side.rows),
            common_claims=len(shared) * (side is not first),
            paired_claims=len(paired) * (is_paired and side is not first),
            metrics=_means(metrics),
            errors=_means([run.get("errors", {}) for run in runs]),
            runs=metrics,
            shares=_shares(side, side.rows),
            common_shares=_shares(side, shared),
        )
        if results:
            _compare_shares(figures, side, results[0], first, shared)
            if is_paired:
                _compare_metrics(figures, side, results[0], first, paired, metric)
            elif own and any(row.label for row in first.rows.values()):
                figures.outcome = figures.decided_by = None  # the labels are there, and unusable
        results.append(figures)
    return results


def _rescored(rows: Iterable[Checked], summary: Mapping[str, Any]) -> dict[str, Any]:
    tally, names = Tally(), summary.get("metrics", {})
    for row in rows:
        assert row.label
        tally.add(row.label, row.gold, row.verdict, row.confidence, list(row.evidence), row.pages)
    found = tally.summary(has_verdicts="label_accuracy" in names)
    return found | {"metrics": {k: v for k, v in found.get("metrics", {}).items() if k in names}}


def _metrics(summary: Mapping[str, Any]) -> dict[str, float]:
    calibration = {"ece": summary["confidence"]["ece"]} if "confidence" in summary else {}
    return summary.get("metrics", {}) | calibration


def _means(values: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: mean(value[name] for value in values) for name in values[0]}


def _shares(side: Side, numbers: Collection[int]) -> dict[str, float]:
    counts = Counter(seed[number].verdict for seed in side.seeds for number in numbers)
    has_any = counts and side.has_verdicts
    return {verdict: counts[verdict] / counts.total() for verdict in LABELS} if has_any else {}


def _compare_shares(
    ours: Figures, side: Side, theirs: Figures, first: Side, common: Sequence[int]
) -> None:
    """Two prompts write different answers, so without labels all claims count, common or not."""
    if not (ours.shares and theirs.shares):
        return
    differing = None
    if common:
        before, after = (
            np.mean([np.equal.outer([s[n].verdict for n in common], LABELS) for s in each.seeds], 0)
            for each in (first, side)
        )
        ours.common_share_differences = paired_share_differences(before, after)
    if len(common) == ours.claims == theirs.claims:
        ours.share_differences = ours.common_share_differences
        differing = int((before != after)[:, LABELS.index(SUPPORTS)].sum())
    else:
        ours.share_differences = {
            verdict: share_difference(theirs.shares[verdict], theirs.claims, share, ours.claims)
            for verdict, share in ours.shares.items()
        }
    ours.outcome = outcome_of(ours.share_differences[SUPPORTS], differing)
    ours.decided_by = SUPPORTED_SHARE


def _compare_metrics(
    ours: Figures,
    side: Side,
    theirs: Figures,
    first: Side,
    paired: Sequence[int],
    metric: str | None,
) -> None:
    before, after = (
        np.mean([[_score(seed[number]) for number in paired] for seed in each.seeds], axis=0)
        for each in (first, side)
    )
    ours.differences = {
        name: difference
        for name, difference in paired_differences(before, after).items()
        if name in ours.metrics and name in theirs.metrics
    }
    wanted = [metric] if metric else DECIDING_METRICS
    ours.outcome, ours.decided_by = None, next((n for n in wanted if n in ours.differences), None)
    if ours.decided_by:
        differing = differing_claims(before, after, ours.decided_by)
        ours.outcome = outcome_of(ours.differences[ours.decided_by], differing)


def _score(row: Checked) -> Sequence[float]:
    assert row.label
    return score_claim(row.label, row.verdict, row.gold, row.evidence, row.pages)
