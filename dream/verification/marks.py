"""From each word's chance of being wrong to the spans that are published."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dream.text.spans import Word, moved

if TYPE_CHECKING:
    from dream.verification.passage import Passage

# A word of the evidence that is less like a marked word than this stands in no relation to it.
# A refuted claim surely has one that does, so there a fainter likeness counts.
_LEAST_LIKENESS, _LEAST_IF_REFUTED = 0.4, 0.15
_LEAST_TO_JOIN = 0.25


class Mark(NamedTuple):
    """Characters of the statement, and those of an evidence sentence that stand in their place."""

    start: int
    end: int
    probability: float
    evidence: int | None = None
    evidence_start: int | None = None
    evidence_end: int | None = None

    def shifted(self, by: int, evidence_by: int) -> Mark:
        mark = self._replace(start=self.start + by, end=self.end + by)
        if self.evidence_start is None or self.evidence_end is None:
            return mark
        start, end = self.evidence_start + evidence_by, self.evidence_end + evidence_by
        return mark._replace(evidence_start=start, evidence_end=end)


def find_marks(
    passage: Passage,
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
        marks.append(Mark(*span, float(chances[run].max()), *instead))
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
    passage: Passage,
    claim: Sequence[Word],
    evidence: Sequence[Word],
    run: list[int],
    likeness: np.ndarray,
    least: float,
) -> tuple[int, ...]:
    """The sentence and characters of the evidence words that are most like the marked ones."""
    said = {word.stem for word in claim}
    starts = passage["sentence_starts"]
    is_new = np.array([bool(word.stem) and word.stem not in said for word in evidence], bool)
    scores = likeness[[n for n in run if claim[n].stem] or run].max(axis=0) * is_new
    if scores.max(initial=0) < least:
        return ()
    first = last = best = int(scores.argmax())

    def joins(left: int, right: int, added: int) -> bool:
        between = passage["evidence"][evidence[left].end : evidence[right].start]
        return between in (" ", "-") and scores[added] >= max(_LEAST_TO_JOIN, scores[best] / 2)

    while first > 0 and joins(first - 1, first, first - 1):
        first -= 1
    while last + 1 < len(evidence) and joins(last, last + 1, last + 1):
        last += 1
    number = bisect_right(starts, evidence[best].start) - 1
    if number < 0:  # in a title
        return ()
    start, end = (at - starts[number] for at in (evidence[first].start, evidence[last].end))
    return passage["sentences"][number], max(start, 0), end


def published_marks(marks: Sequence[Mark], row: Any) -> Iterator[dict[str, Any]]:
    """Values of `tables.UNSUPPORTED`. Words that only the statement has are left out."""
    reached = 0
    for mark in sorted(marks, key=lambda mark: mark.start):
        against = None
        if mark.evidence is not None:
            text = row["evidence"][mark.evidence]["text"]
            against = text[mark.evidence_start : mark.evidence_end] or None
        if not against:
            mark = Mark(*mark[:3])
        if spans := moved([[mark.start, mark.end]], row["statement"], row["claim"]):
            start, end = max(spans[0][0], reached), spans[-1][1]
            if start < end:
                place = {"start": start, "end": end, "text": row["claim"][start:end]}
                yield mark._asdict() | place | {"against": against}
                reached = end
