"""From each word's chance of being wrong to the spans that are published."""

from collections.abc import Sequence

import numpy as np

from dream.judge import Mark, Span
from dream.text.spans import Word

# A word of the evidence that is less like a marked word than this stands in no relation to it.
# A refuted claim surely has one that does, so there a fainter likeness counts.
_LEAST_LIKENESS, _LEAST_IF_REFUTED = 0.4, 0.15
_LEAST_TO_JOIN = 0.25


def find_marks(
    passage: str,
    claim: Sequence[Word],
    evidence: Sequence[Word],
    chances: np.ndarray,
    likeness: np.ndarray,
    threshold: float,
    is_refuted: bool = False,
) -> list[Mark]:
    """The runs of words whose `chances` reach the `threshold`, or else the likeliest word.

    `likeness` is (claim words, evidence words).
    """
    marks, least = [], _LEAST_IF_REFUTED if is_refuted else _LEAST_LIKENESS
    for run in _runs(claim, chances >= min(threshold, chances.max(initial=0))):
        span = claim[run[0]].start, claim[run[-1]].end
        instead = _instead(passage, claim, evidence, run, likeness, least)
        marks.append(Mark(*span, float(chances[run].max()), instead))
    return marks


def _runs(claim: Sequence[Word], is_marked: np.ndarray) -> list[list[int]]:
    """A lone word like "of" between two marked ones joins them."""
    runs: list[list[int]] = []
    for number in np.flatnonzero(is_marked).tolist():
        gap = number - runs[-1][-1] if runs else None
        if gap == 1 or (gap == 2 and not claim[number - 1].stem):
            runs[-1].append(number)
        else:
            runs.append([number])
    return [run for run in runs if any(claim[number].stem for number in run)] or runs


def _instead(
    passage: str,
    claim: Sequence[Word],
    evidence: Sequence[Word],
    run: list[int],
    likeness: np.ndarray,
    least: float,
) -> Span | None:
    """The characters of the evidence words that are most like the marked ones."""
    said = {word.stem for word in claim}
    is_new = np.array([bool(word.stem) and word.stem not in said for word in evidence], bool)
    scores = likeness[[n for n in run if claim[n].stem] or run].max(axis=0) * is_new
    if scores.max(initial=0) < least:
        return None
    first = last = best = int(scores.argmax())

    def joins(left: int, right: int, added: int) -> bool:
        between = passage[evidence[left].end : evidence[right].start]
        return between in (" ", "-") and scores[added] >= max(_LEAST_TO_JOIN, scores[best] / 2)

    while first > 0 and joins(first - 1, first, first - 1):
        first -= 1
    while last + 1 < len(evidence) and joins(last, last + 1, last + 1):
        last += 1
    return evidence[first].start, evidence[last].end
