"""Scores of marked words and of confidence, on rows of `grounded/` and their results."""

from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.accuracy.grounded_sets import Row
from dream.evaluation.calibration import confidence_summary
from dream.labels import FAILING
from dream.text.cover import sentence_terms, terms
from dream.text.spans import Span, overlaps, words

Marker = Callable[[Row], list[Span]]


def published(result: Row) -> list[Span]:
    spans = [] if result["verdict"] == "SUPPORTS" else result.get("unsupported") or []
    return [[span["start"], span["end"]] for span in spans]


def every_word(result: Row) -> list[Span]:
    return [[0, len(result["claim"])]]


def absent_words(result: Row) -> list[Span]:
    """Those that the sentences which were read do not have."""
    read = [result["evidence"][position] for position in result["evidence_read"]]
    known, claim = frozenset().union(*map(sentence_terms, read)), result["claim"]
    return [[start, end] for start, end, *_ in words(claim) if terms(claim[start:end]) - known]


def word_counts(rows: Sequence[Row], results: Sequence[Row], marker: Marker) -> np.ndarray:
    """For each row: how many words are both wrong and marked, wrong, and marked."""
    counts = []
    for row, result in zip(rows, results, strict=True):
        spans, shift = marker(result), row["claim"].index(result["claim"])
        marked = row.get("wrong") or row.get("wrong_derived") or []
        wrong = [[start - shift, end - shift] for start, end in marked]
        pairs = [(overlaps(w[:2], wrong), overlaps(w[:2], spans)) for w in words(result["claim"])]
        counts.append(np.array([(a and b, a, b) for a, b in pairs]).reshape(-1, 3).sum(axis=0))
    return np.array(counts)


def f1(counts: np.ndarray) -> float:
    both, wrong, marked = counts.sum(axis=0)
    return 2 * both / (wrong + marked)


def two_way_error(rows: Sequence[Row], results: Sequence[Row]) -> float:
    """The expected calibration error of "supported or not", by `p_supports`."""
    chances = [1 if r["p_supports"] is None else r["p_supports"] for r in results]
    right = [
        (p > 0.5) == (row["label"] == "supported") for p, row in zip(chances, rows, strict=True)
    ]
    return confidence_summary([max(p, 1 - p) for p in chances], right)["ece"]


def summary_error(rows: Sequence[Row], results: Sequence[Row]) -> float:
    """The same of `verdict` and `confidence`, as a run's summary gives it."""
    right = [
        (result["verdict"] not in FAILING) == (row["label"] == "supported")
        for result, row in zip(results, rows, strict=True)
    ]
    return confidence_summary([result["confidence"] for result in results], right)["ece"]
