"""One verdict for a paragraph, from those of its sentences."""

from collections.abc import Sequence

from dream.labels import NOT_ENOUGH_INFO, REFUTES, SUPPORTS


def roll_up(verdicts: Sequence[tuple[str, float]]) -> tuple[str, float]:
    """A paragraph is refuted if any sentence is, and supported only if every sentence is.

    The confidence is that of the deciding sentence: the surest refuted one, else the surest
    unverifiable one, else the least sure of the supported ones.
    """
    for label in (REFUTES, NOT_ENOUGH_INFO):
        if confidences := [confidence for verdict, confidence in verdicts if verdict == label]:
            return label, max(confidences)
    if not verdicts:
        return NOT_ENOUGH_INFO, 0.0
    return SUPPORTS, min(confidence for _, confidence in verdicts)
