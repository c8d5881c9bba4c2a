"""Whether one run is really better than another: a paired bootstrap over their claims."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from dream.evaluation.fever import (
    GoldEvidence,
    SentenceId,
    evidence_precision,
    evidence_recall,
    is_strictly_correct,
    is_verifiable,
)
from dream.evaluation.tally import has_whole_page_set

RESAMPLES = 4000
LEVEL = 0.95


class ClaimScore(NamedTuple):
    """What one claim adds to each metric. The last three are zero unless it is `verifiable`."""

    correct: float
    strictly_correct: float
    verifiable: float = 0.0
    precision: float = 0.0
    recall: float = 0.0
    pages_found: float = 0.0


class Difference(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0


def score_claim(
    label: str,
    verdict: str,
    gold: GoldEvidence,
    evidence: Sequence[SentenceId],
    pages: Collection[str],
) -> ClaimScore:
    verdict_scores = label == verdict, is_strictly_correct(label, verdict, gold, evidence)
    if not is_verifiable(label):
        return ClaimScore(*verdict_scores)
    return ClaimScore(
        *verdict_scores,
        verifiable=True,
        precision=evidence_precision(gold, evidence),
        recall=evidence_recall(gold, evidence),
        pages_found=has_whole_page_set(gold, pages),
    )


def paired_differences(baseline: np.ndarray, other: np.ndarray) -> dict[str, Difference]:
    """`other` less `baseline`, for each metric. Both have a ClaimScore a row, for the same claims.

    Claims with equal scores are drawn together, so a million claims cost little more than a few.
    """
    # (kinds, 2, fields) and (kinds,)
    kinds, counts = np.unique(np.stack([baseline, other], axis=1), axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(baseline), counts / len(baseline), RESAMPLES)
    # (1 + resamples, kinds): the claims as they are, then as drawn.
    shares = np.vstack([counts, draws]) / len(baseline)
    before, after = _metrics(shares @ kinds[:, 0]), _metrics(shares @ kinds[:, 1])
    differences = {}
    for name in before:
        observed, *resampled = (after[name] - before[name]).round(12).tolist()
        low, high = np.quantile(resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
        differences[name] = Difference(observed, low, high)
    return differences


def _metrics(means: np.ndarray) -> dict[str, np.ndarray]:
    """(samples, fields of ClaimScore) -> each metric, (samples,)"""
    correct, strictly_correct, verifiable, precision, recall, pages_found = means.T

    def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
        return numerator / np.where(denominator > 0, denominator, 1)

    precision, recall = ratio(precision, verifiable), ratio(recall, verifiable)
    return {
        "label_accuracy": correct,
        "fever_score": strictly_correct,
        "precision": precision,
        "recall": recall,
        "f1": ratio(2 * precision * recall, precision + recall),
        "page_recall": ratio(pages_found, verifiable),
    }
