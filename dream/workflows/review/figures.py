"""Each run's figures on a set of claims, and how they differ from the first run's."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import mean
from typing import Any

import numpy as np

from dream.evaluation.comparison import (
    DECIDING_METRICS,
    Outcome,
    claims_to_settle,
    differing_claims,
    outcome_of,
    paired_differences,
    paired_means,
)
from dream.evaluation.shares import FAILURES, Interval, share_difference, share_of
from dream.evaluation.tally import Tally
from dream.labels import LABELS
from dream.workflows.review.rows import Checked, Numbered

# What decides where there are no labels.
FAILING = "failing_share"


@dataclass
class Figures:
    """Of a run's claims, or of those with the same values in some columns."""

    claims: int
    # Those that every run has, leaving aside runs that share none with the first.
    common_claims: int
    # Of those, the ones with the same label in every labelled run. `metrics` are of these.
    paired_claims: int
    metrics: dict[str, float]
    errors: dict[str, float]
    # Each seed's own metrics.
    runs: list[dict[str, float]]
    # Of each verdict, among all its claims and among the common ones.
    shares: dict[str, float]
    common_shares: dict[str, float]
    failing: Interval | None = None
    # From the first column's.
    differences: dict[str, Interval] = field(default_factory=dict)
    share_differences: dict[str, Interval] = field(default_factory=dict)
    common_share_differences: dict[str, Interval] = field(default_factory=dict)
    # None where the two cannot be compared.
    outcome: Outcome | None = None
    decided_by: str | None = None
    claims_to_settle: int | None = None

    @property
    def difference(self) -> Interval | None:
        """The one that decides."""
        return (self.share_differences | self.differences).get(self.decided_by or "")

    def decide(self, by: str, claims: int, differing: int | None) -> None:
        self.decided_by = by
        assert self.difference
        self.outcome = outcome_of(self.difference, differing, less_is_better=by == FAILING)
        if self.outcome == "not distinguishable":
            self.claims_to_settle = claims_to_settle(self.difference, claims, differing)


@dataclass(eq=False)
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

    def values(
        self, of: Callable[[Checked], Sequence[float]], numbers: Sequence[int]
    ) -> np.ndarray:
        """(claims, values), as the mean over the seeds."""
        return np.mean([[of(seed[number]) for number in numbers] for seed in self.seeds], axis=0)

    def shares(self, numbers: Collection[int]) -> dict[str, float]:
        counts = Counter(seed[number].verdict for seed in self.seeds for number in numbers)
        verdicts = (*LABELS, *counts) if counts and self.has_verdicts else ()
        return {verdict: counts[verdict] / counts.total() for verdict in verdicts}

    def rescored(self, numbers: Sequence[int]) -> list[dict[str, Any]]:
        """Each seed's summary, had it checked only these claims."""
        found = []
        for seed, summary in zip(self.seeds, self.summaries, strict=True):
            tally, names = Tally(), summary.get("metrics", {})
            for row in map(seed.__getitem__, numbers):
                assert row.label
                tally.add(row.label, row.gold, row.verdict, row.confidence, row.evidence, row.pages)
            found.append(tally.summary(has_verdicts="label_accuracy" in names))
            metrics = found[-1].get("metrics", {})
            found[-1]["metrics"] = {name: metrics[name] for name in metrics if name in names}
        return found


def figures_of(sides: Sequence[Side], metric: str | None, *, is_whole: bool) -> list[Figures]:
    """Where a run is scored as a whole, its summary has the figures."""
    first = sides[0]
    related = [side for side in sides if not first.rows.keys().isdisjoint(side.rows)]
    common = [n for n in first.rows if related[1:] and all(n in side.rows for side in related)]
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
        shared, pairs = common * (side in related), paired * (side in labelled)
        is_summed_up = is_whole and len(pairs or own) == len(own)
        runs = side.summaries if is_summed_up else side.rescored(pairs or own)
        metrics = list(map(_metrics, runs))
        figures = Figures(
            claims=len(side.rows),
            common_claims=len(shared) * (side is not first),
            paired_claims=len(pairs) * (side is not first),
            metrics=_means(metrics),
            errors=_means([run.get("errors", {}) for run in runs]),
            runs=metrics,
            shares=side.shares(side.rows),
            common_shares=side.shares(shared),
        )
        if figures.shares:
            failed = sum(figures.shares.get(verdict, 0) for verdict in FAILURES) * figures.claims
            figures.failing = share_of(round(failed, 6), figures.claims)
        # Labels that are there and cannot be paired leave the two undecided.
        has_labels = bool(own) and any(row.label for row in first.rows.values())
        if results and figures.shares and results[0].shares:
            differing = _compare_shares(figures, side, results[0], first, shared)
            if not has_labels:
                figures.decide(FAILING, min(figures.claims, results[0].claims), differing)
        if results and pairs:
            _compare_metrics(figures, side, results[0], first, pairs, metric)
        results.append(figures)
    return results


def _metrics(summary: Mapping[str, Any]) -> dict[str, float]:
    calibration = {"ece": summary["confidence"]["ece"]} if "confidence" in summary else {}
    return summary.get("metrics", {}) | calibration


def _means(values: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: mean(value[name] for value in values) for name in values[0]}


def _compare_shares(
    ours: Figures, side: Side, theirs: Figures, first: Side, common: Sequence[int]
) -> int | None:
    """Two prompts write different answers, so all claims count, common or not.

    If all are common, this gives the number that fail in only one of the runs.
    """
    kinds = {v: (v,) for v in ours.shares | theirs.shares} | {FAILING: FAILURES}
    if common:
        before, after = (
            each.values(lambda row: [row.verdict in kind for kind in kinds.values()], common)
            for each in (first, side)
        )
        ours.common_share_differences = paired_means(before, after, list(kinds))
    if len(common) == ours.claims == theirs.claims:
        ours.share_differences = ours.common_share_differences
        return int((before != after)[:, -1].sum())
    for name, kind in kinds.items():
        old, new = (sum(each.shares.get(v, 0) for v in kind) for each in (theirs, ours))
        ours.share_differences[name] = share_difference(old, theirs.claims, new, ours.claims)
    return None


def _compare_metrics(
    ours: Figures, side: Side, theirs: Figures, first: Side, paired: list[int], metric: str | None
) -> None:
    before, after = (each.values(Checked.score, paired) for each in (first, side))
    found = paired_differences(before, after)
    ours.differences = {n: found[n] for n in found if n in ours.metrics and n in theirs.metrics}
    if by := [n for n in ([metric] if metric else DECIDING_METRICS) if n in ours.differences]:
        ours.decide(by[0], len(paired), differing_claims(before, after, by[0]))
