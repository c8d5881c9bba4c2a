"""What the encoder hands to the word head, and its stored form for training."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import torch

from dream.judge import Case
from dream.verification.states import full, half

# Shares of the encoder's depth. In its middle a word is still much itself, and at its end it has
# been judged.
TAPS = (0.5, 0.75, 1.0)


def tap_depths(layers: int) -> list[int]:
    return [max(1, int(layers * share)) for share in TAPS]


class WordStates(NamedTuple):
    """A word's state is the mean of its pieces. Words are those of `dream.text.spans.words`."""

    case: Case
    # (3,), in the order of LABELS.
    logits: torch.Tensor
    # (hidden,): the state of [CLS].
    summary: torch.Tensor
    # (words, taps, hidden)
    claim: torch.Tensor
    # (words, hidden), at the first tap.
    evidence: torch.Tensor

    def stored(self) -> dict[str, Any]:
        states = {name: half(getattr(self, name)) for name in ("summary", "claim", "evidence")}
        return {"logits": self.logits.tolist(), **states}

    @classmethod
    def from_stored(cls, case: Case, stored: Mapping[str, Any]) -> Self:
        summary = full(stored["summary"])
        claim = full(stored["claim"]).reshape(-1, len(TAPS), len(summary))
        evidence = full(stored["evidence"]).reshape(-1, len(summary))
        return cls(case, torch.tensor(stored["logits"]), summary, claim, evidence)
