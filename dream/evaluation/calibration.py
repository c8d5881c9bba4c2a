"""How far a run's confidence can be trusted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

BINS = 10
TARGET_ACCURACIES = (0.9, 0.95)
# A threshold that only a handful of verdicts pass would be luck.
MIN_COVERED = 20


def confidence_summary(confidences: Sequence[float], correct: Sequence[int]) -> dict[str, Any]:
    """JSON values.

    `ece` is the expected calibration error over `bins`, the non-empty tenths of the range, each
    with `low`, `high`, `count`, mean `confidence` and `accuracy`. Each of `thresholds` has a target
    `accuracy`, the lowest `confidence` from which verdicts reach it (null if none), and the share
    of verdicts that this covers, `coverage`.
    """
    confidence = np.asarray(confidences, dtype=np.float64)
    right = np.asarray(correct, dtype=bool)
    bin_of = np.minimum((confidence * BINS).astype(int), BINS - 1)
    bins = [
        {
            "low": number / BINS,
            "high": (number + 1) / BINS,
            "count": int((bin_of == number).sum()),
            "confidence": float(confidence[bin_of == number].mean()),
            "accuracy": float(right[bin_of == number].mean()),
        }
        for number in np.unique(bin_of).tolist()
    ]
    gaps = sum(bin["count"] * abs(bin["confidence"] - bin["accuracy"]) for bin in bins)
    return {
        "ece": gaps / len(confidence) if bins else None,
        "bins": bins,
        "thresholds": [_threshold(confidence, right, target) for target in TARGET_ACCURACIES],
    }


def _threshold(confidence: np.ndarray, right: np.ndarray, target: float) -> dict[str, Any]:
    order = np.argsort(-confidence, kind="stable")
    ranked, covered = confidence[order], np.arange(1, len(order) + 1)
    # A threshold cannot fall between equal confidences.
    is_cut = np.diff(ranked, append=-1) < 0
    reaches = is_cut & (covered >= MIN_COVERED) & (right[order].cumsum() / covered >= target)
    if not reaches.any():
        return {"accuracy": target, "confidence": None, "coverage": 0.0}
    last = np.flatnonzero(reaches)[-1]
    return {
        "accuracy": target,
        "confidence": float(ranked[last]),
        "coverage": float(covered[last] / len(order)),
    }
