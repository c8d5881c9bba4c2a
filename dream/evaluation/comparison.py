"""Whether one run is really better than another: a paired bootstrap over their claims."""

from collections.abc import Callable, Collection, Sequence
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from dream.evaluation.fever import (
    GoldEvidence,
    SentenceId,
    evidence_precision,
    evidence_recall,
    is_strictly_correct,
    is_verifiable,
)
from dream.evaluation.shares import DEVIATIONS, LEVEL, Interval
from dream.evaluation.tally import has_whole_page_set
from dream.labels import GOLD_LABELS, agrees

RESAMPLES = 4000
# The first that two runs have decides which is better.
DECIDING_METRICS = ("fever_score", "balanced_accuracy", "label_accuracy", "recall", "page_recall")
# A bootstrap is too sure of a handful of claims. Fewer than six cannot pass a sign test at LEVEL.
MIN_DIFFERING = 6
# The chance that as many claims as `claims_to_settle` names would show a true difference.
_POWER = 0.8
_SMALLEST_OF_INTEREST = 0.01

Outcome = Literal["better", "worse", "not distinguishable"]


class ClaimScore(NamedTuple):
    """What one claim adds to each metric. Those of evidence are zero unless it is `verifiable`."""

    correct: float
    strictly_correct: float
    verifiable: float = 0.0
    precision: float = 0.0
    recall: float = 0.0
    pages_found: float = 0.0
    # Its gold label's place in GOLD_LABELS.
    label: float = 0.0


# The fields that each metric is made from.
_FIELDS = {
    "label_accuracy": ["correct"],
    "balanced_accuracy": ["correct"],
    "fever_score": ["strictly_correct"],
    "precision": ["precision"],
    "recall": ["recall"],
    "f1": ["precision", "recall"],
    "page_recall": ["pages_found"],
}


def score_claim(
    label: str,
    verdict: str,
    gold: GoldEvidence,
    evidence: Sequence[SentenceId],
    pages: Collection[str],
) -> ClaimScore:
    is_right = agrees(label, verdict)
    is_strictly_right = is_right and is_strictly_correct(label, label, gold, evidence)
    score = ClaimScore(is_right, is_strictly_right, label=GOLD_LABELS.index(label))
    if not is_verifiable(label):
        return score
    return score._replace(
        verifiable=True,
        precision=evidence_precision(gold, evidence),
        recall=evidence_recall(gold, evidence),
        pages_found=has_whole_page_set(gold, pages),
    )


def paired_differences(baseline: np.ndarray, other: np.ndarray) -> dict[str, Interval]:
    """`other` less `baseline`, for each metric. Each has a ClaimScore for the same claims."""
    return _bootstrap(baseline, other, _metrics)


def paired_means(
    baseline: np.ndarray, other: np.ndarray, names: Sequence[str]
) -> dict[str, Interval]:
    """Likewise for the mean of each column."""
    return _bootstrap(
        baseline, other, lambda shares, rows: dict(zip(names, (shares @ rows).T, strict=True))
    )


def differing_claims(baseline: np.ndarray, other: np.ndarray, metric: str) -> int:
    columns = list(map(ClaimScore._fields.index, _FIELDS[metric]))
    return int((baseline != other)[:, columns].any(axis=1).sum())


def outcome_of(difference: Interval, differing: int | None, *, less_is_better: bool) -> Outcome:
    """`differing` counts the pairs of claims that make the difference, if it is one of pairs."""
    if not difference.is_clear or (differing is not None and differing < MIN_DIFFERING):
        return "not distinguishable"
    return "better" if (difference.value < 0) == less_is_better else "worse"


def claims_to_settle(difference: Interval, claims: int, differing: int | None) -> int | None:
    """About how many in all would show a difference of this size, or of a point if it is less."""
    if differing == 0:
        return None
    error = (difference.high - difference.low) / 2 / DEVIATIONS
    size = max(abs(difference.value), _SMALLEST_OF_INTEREST)
    times = ((DEVIATIONS + NormalDist().inv_cdf(_POWER)) * error / size) ** 2
    return int(float(f"{claims * max(times, MIN_DIFFERING / (differing or claims), 1.2):.2g}"))


def _bootstrap(
    baseline: np.ndarray,
    other: np.ndarray,
    metrics: Callable[[np.ndarray, np.ndarray], dict[str, np.ndarray]],
) -> dict[str, Interval]:
    """Claims with equal rows are drawn together, so a million cost little more than a few."""
    # (kinds, 2, fields) and (kinds,)
    kinds, counts = np.unique(np.stack([baseline, other], axis=1), axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(baseline), counts / len(baseline), RESAMPLES)
    # (1 + resamples, kinds): the claims as they are, then as drawn.
    shares = np.vstack([counts, draws]) / len(baseline)
    before, after = metrics(shares, kinds[:, 0]), metrics(shares, kinds[:, 1])
    differences = {}
    for name in before:
        observed, *resampled = (after[name] - before[name]).round(12).tolist()
        low, high = np.quantile(resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
        differences[name] = Interval(observed, low, high)
    return differences


def _metrics(shares: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
    """(samples, kinds) and (kinds, fields of ClaimScore) -> each metric, (samples,)"""
    correct, strictly_correct, verifiable, precision, recall, pages_found, _ = (shares @ scores).T

    def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
        return numerator / np.where(denominator > 0, denominator, 1)

    has_label = np.equal.outer(scores[:, -1], range(len(GOLD_LABELS)))  # (kinds, labels)
    of_label, right_of_label = shares @ has_label, shares @ (has_label * scores[:, :1])
    precision, recall = ratio(precision, verifiable), ratio(recall, verifiable)
    return {
        "label_accuracy": correct,
        "balanced_accuracy": ratio(right_of_label, of_label).sum(1) / (of_label > 0).sum(1),
        "fever_score": strictly_correct,
        "precision": precision,
        "recall": recall,
        "f1": ratio(2 * precision * recall, precision + recall),
        "page_recall": ratio(pages_found, verifiable),
    }
