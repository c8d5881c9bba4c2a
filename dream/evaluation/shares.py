"""Shares of a sample, with intervals."""

from collections import Counter
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any, NamedTuple

from dream.labels import FAILING

LEVEL = 0.95
DEVIATIONS = NormalDist().inv_cdf((1 + LEVEL) / 2)

REJECTED = "rejected"
FAILURES = (*FAILING, REJECTED)


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0


def share_of(count: float, total: float) -> Interval:
    """With Wilson's interval."""
    middle, wider = count + DEVIATIONS**2 / 2, total + DEVIATIONS**2
    margin = DEVIATIONS * (count * (total - count) / total + DEVIATIONS**2 / 4) ** 0.5
    return Interval(
        count / total, max((middle - margin) / wider, 0), min((middle + margin) / wider, 1)
    )


def share_difference(before: float, of_before: int, after: float, of_after: int) -> Interval:
    """Between shares of two separate samples, with Agresti and Caffo's interval."""
    first = (before * of_before + 1) / (of_before + 2)
    second = (after * of_after + 1) / (of_after + 2)
    variance = first * (1 - first) / (of_before + 2) + second * (1 - second) / (of_after + 2)
    middle, margin = second - first, DEVIATIONS * variance**0.5
    return Interval(after - before, max(middle - margin, -1), min(middle + margin, 1))


def has_verdicts(summary: Mapping[str, Any]) -> bool:
    return any(summary.get("verdict_counts", {}).values())


def row_counts(summary: Mapping[str, Any]) -> Counter[str]:
    """What became of the rows of a run's input. One that was split into sentences counts once."""
    whole = summary.get("parents", summary)
    return Counter({**whole.get("verdict_counts", {}), REJECTED: whole.get("rejects", 0)})


def failing_share(counts: Counter[str]) -> float:
    """A row that could not be checked has not passed."""
    return sum(counts[verdict] for verdict in FAILURES) / counts.total()
