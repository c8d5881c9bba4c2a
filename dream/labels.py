"""The three verdicts, in the order that every logit and probability vector uses."""

import re

SUPPORTS = "SUPPORTS"
REFUTES = "REFUTES"
NOT_ENOUGH_INFO = "NOT ENOUGH INFO"
LABELS = (SUPPORTS, REFUTES, NOT_ENOUGH_INFO)
# The verdict of text that asserts nothing. No model gives it, and it is no failure.
NO_CLAIM = "NO CLAIM"
VERDICTS = (*LABELS, NO_CLAIM)
FAILING = (REFUTES, NOT_ENOUGH_INFO)
# A gold label only, for sets that do not tell REFUTES from NOT ENOUGH INFO. Either is right.
UNSUPPORTED = "UNSUPPORTED"
GOLD_LABELS = (*LABELS, UNSUPPORTED)
# The logit of REFUTES from a two-way judge.
NEVER = -100.0

_SPELLINGS = {
    SUPPORTS: "supports, supported, support, true, yes, correct, entailment, entails, entailed, "
    "faithful, grounded, consistent, attributable, not hallucinated, no hallucination, factual, "
    "accurate, pass, passed, fully supported",
    REFUTES: "refutes, refuted, refute, false, no, incorrect, contradiction, contradicts, "
    "contradict, contradicted",
    NOT_ENOUGH_INFO: "not enough info, not enough information, not enough evidence, nei, no info, "
    "neutral, unknown, unverifiable, not verifiable, not mentioned",
    UNSUPPORTED: "unsupported, not supported, hallucinated, hallucination, unfaithful, "
    "not faithful, ungrounded, not grounded, inconsistent, not attributable, not entailment, "
    "not entailed, partially supported, partly supported, not factual, non factual, inaccurate, "
    "fabricated, fail, failed",
}
_ANSWERS = ("true", "false", "yes", "no", "unknown")


def _letters(spelling: str) -> str:
    return re.sub(r"[\W_]", "", spelling.lower())


_BY_SPELLING = {
    _letters(spelling): label
    for label, spellings in _SPELLINGS.items()
    for spelling in spellings.split(",")
}


def read_gold_label(spelling: object) -> str | None:
    """The label that `spelling` stands for, or None. Numbers are ambiguous, so give None."""
    return _BY_SPELLING.get(_letters(str(spelling)))


def read_label(spelling: object) -> str | None:
    """Likewise, but only a verdict."""
    return label if (label := read_gold_label(spelling)) in LABELS else None


def read_verdict(spelling: object) -> str | None:
    """What a user's stage may write: any verdict, or UNSUPPORTED."""
    is_no_claim = _letters(str(spelling)) == _letters(NO_CLAIM)
    return NO_CLAIM if is_no_claim else as_verdict(read_gold_label(spelling))


def read_model_label(name: object) -> str | None:
    """Like `read_gold_label`, for a model's output. There, "yes" might answer any question."""
    return None if _letters(str(name)) in _ANSWERS else read_gold_label(name)


def agrees(gold: str | None, verdict: str | None) -> bool:
    if gold == UNSUPPORTED:
        return verdict in FAILING
    return gold == as_label(verdict)


def as_label(verdict: str | None) -> str | None:
    """Against a label, and in a submission, NO CLAIM counts as a pass."""
    return SUPPORTS if verdict == NO_CLAIM else verdict


def as_verdict(gold: str | None) -> str | None:
    """For training, which needs one verdict: the weaker of the two that UNSUPPORTED allows."""
    return NOT_ENOUGH_INFO if gold == UNSUPPORTED else gold
