"""The three verdicts, in the order that every logit and probability vector uses."""

import re

SUPPORTS = "SUPPORTS"
REFUTES = "REFUTES"
NOT_ENOUGH_INFO = "NOT ENOUGH INFO"
LABELS = (SUPPORTS, REFUTES, NOT_ENOUGH_INFO)

_SPELLINGS = {
    SUPPORTS: "supports, supported, support, true, yes, correct, entailment, entails, entailed",
    REFUTES: "refutes, refuted, refute, false, no, incorrect, contradiction, contradicts, "
    "contradict, contradicted",
    NOT_ENOUGH_INFO: "not enough info, not enough information, not enough evidence, nei, no info, "
    "neutral, unknown, unverifiable, not verifiable",
}


def _letters(spelling: str) -> str:
    return re.sub(r"[\W_]", "", spelling.lower())


_BY_SPELLING = {
    _letters(spelling): label
    for label, spellings in _SPELLINGS.items()
    for spelling in spellings.split(",")
}


def read_label(spelling: object) -> str | None:
    """The label that `spelling` stands for, or None. Numbers are ambiguous, so give None."""
    return _BY_SPELLING.get(_letters(str(spelling)))
