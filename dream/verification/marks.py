"""From each word's chance of being wrong to the spans that are published."""

from collections.abc import Sequence

import numpy as np

from dream.judge import Mark
from dream.text.spans import Word

# Chosen with benchmarks/accuracy/replacements.py.
_LONGEST_SWAP = 3
_LEAST_LIKENESS, _LEAST_TO_JOIN = 0.3, 0.25
_NEAR_IN_CLAIM, _NEAR_IN_EVIDENCE = 4, 6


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

    What the evidence says instead is told only where one swap would mend a refuted claim.
    `likeness` is (claim words, evidence words).
    """
    runs = _runs(claim, chances >= min(threshold, chances.max(initial=0)))
    marks = [Mark(claim[r[0]].start, claim[r[-1]].end, float(chances[r].max())) for r in runs]
    if not (is_refuted and runs):
        return marks
    run, mark = max(zip(runs, marks, strict=True), key=lambda pair: chances[pair[0]].max())
    swap = _likest(passage, claim, evidence, run, likeness)
    if swap and _takes_its_place(claim, range(run[0], run[-1] + 1), evidence, swap):
        # Words that stand beside the right ones are no part of the mistake.
        others = {claim[number].stem for other in runs if other is not run for number in other}
        if others <= _near(evidence, swap, _NEAR_IN_EVIDENCE):
            return [mark._replace(instead=(evidence[swap[0]].start, evidence[swap[-1]].end))]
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


def _likest(
    passage: str,
    claim: Sequence[Word],
    evidence: Sequence[Word],
    run: list[int],
    likeness: np.ndarray,
) -> range | None:
    """The evidence words that are most like the marked ones."""
    said = {word.stem for word in claim}
    is_new = np.array([bool(word.stem) and word.stem not in said for word in evidence], bool)
    scores = likeness[[n for n in run if claim[n].stem] or run].max(axis=0) * is_new
    if scores.max(initial=0) < _LEAST_LIKENESS:
        return None
    first = last = best = int(scores.argmax())

    def joins(left: int, right: int, added: int) -> bool:
        between = passage[evidence[left].end : evidence[right].start]
        return between in (" ", "-") and scores[added] >= max(_LEAST_TO_JOIN, scores[best] / 2)

    while first > 0 and joins(first - 1, first, first - 1):
        first -= 1
    while last + 1 < len(evidence) and joins(last, last + 1, last + 1):
        last += 1
    return range(first, last + 1)


def _takes_its_place(
    claim: Sequence[Word], ours: range, evidence: Sequence[Word], theirs: range
) -> bool:
    """A figure for a figure, beside the same word and among like ones, and no mere respelling."""
    old, new = ("".join(w[n].folded for n in own) for w, own in ((claim, ours), (evidence, theirs)))
    marked = {claim[number].stem for number in ours} - {""}
    around = _near(evidence, theirs, _NEAR_IN_EVIDENCE)
    neighbours = zip(_neighbours(claim, ours), _neighbours(evidence, theirs), strict=True)
    return (
        len(marked) <= _LONGEST_SWAP
        and old != new
        and any(map(str.isdigit, old)) == any(map(str.isdigit, new))
        and any(first == second for first, second in neighbours)
        and not around.isdisjoint(_near(claim, ours, _NEAR_IN_CLAIM))
        and not marked <= around
    )


def _near(text: Sequence[Word], place: range, reach: int) -> set[str]:
    before = text[max(0, place.start - reach) : place.start]
    return {word.stem for word in (*before, *text[place.stop : place.stop + reach])} - {""}


def _neighbours(text: Sequence[Word], place: range) -> list[str | None]:
    sides = (text[n] if 0 <= n < len(text) else None for n in (place.start - 1, place.stop))
    return [word and (word.stem or word.folded) for word in sides]
