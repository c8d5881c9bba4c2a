"""Trains the word head on verdicts and on marked words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any

from dream.labels import LABELS, agrees
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.training.examples import Example, Examples
from dream.training.gain import sure_gain
from dream.training.task import Task
from dream.verification.pieces import overlapping
from dream.verification.tasks import outcome_of, stored_case

if TYPE_CHECKING:
    import torch

    from dream.verification.word_batch import WordBatch
    from dream.verification.word_head import WordHead, WordOutput
    from dream.verification.word_states import WordStates

# Of a claim's mean loss on its words, beside that on its verdict.
_WORD_WEIGHT = 2.0


class WordTask(Task):
    """From a `start`, a step counts only if it lowers the validation loss beyond chance, and words
    that nobody marked keep the chances that the start gives them."""

    name = "word head"
    keeps_outcomes = True

    def __init__(
        self, start: Checkpoint | None, train: Examples, validation: Examples, has_marks: bool
    ) -> None:
        self.start, self.train, self.validation = start, train, validation
        self.has_marks = has_marks
        self.metric_name = "sure_gain" if start else "log_likelihood"

    def identity(self) -> Mapping[str, Any]:
        return {"start": self.start and self.start.revision}

    def locations(self) -> list[Location]:
        return self.start.locations() if self.start else []

    def build(self) -> WordHead:
        from dream.verification.word_head import WordHead

        if self.start:
            self._teacher = WordHead.load(self.start.path()).requires_grad_(False)
            return WordHead.load(self.start.path())
        sample = list(map(stored_states, self.train.table(0).to_pylist()))
        head = WordHead(len(sample[0].summary))
        head.standardise(sample)
        return head

    def losses(self, model: WordHead, batch: list[Example], device: torch.device) -> torch.Tensor:
        words = _batch(batch, device)
        output = model(words)
        losses = self.losses_of(output, words, batch)
        if self.start:
            taught = self._teacher.to(device)(words)
            is_known, is_marked = self._labelled(batch, device)
            losses = losses + _WORD_WEIGHT * (
                _word_loss(output.risks, taught.risks.sigmoid(), words) * ~is_known
                + _word_loss(output.blame, taught.blame.sigmoid(), words) * ~is_marked
            )
        return losses

    def outcomes(self, model: Any, batch: list[Example], device: torch.device) -> Sequence[Any]:
        words = _batch(batch, device)
        output = model(words)
        gains = -self.losses_of(output, words, batch)
        if self.start:
            gains += self.losses_of(self._teacher.to(device)(words), words, batch)
        return [
            outcome_of(example, logits) | {"gain": round(gain, 5)}
            for example, logits, gain in zip(
                batch, output.logits.tolist(), gains.tolist(), strict=True
            )
        ]

    def metric(self, outcomes: Sequence[Any]) -> float:
        gains = [outcome["gain"] for outcome in outcomes]
        return sure_gain(gains) if self.start else fmean(gains)

    def losses_of(self, output: WordOutput, words: WordBatch, batch: list[Example]) -> torch.Tensor:
        """UNSUPPORTED is met by either of its two verdicts."""
        import torch

        from dream.verification.word_batch import padded

        device = output.logits.device
        fitting = [[agrees(example["gold"], label) for label in LABELS] for example in batch]
        chances = output.logits.log_softmax(-1)
        verdict = -chances.masked_fill(~torch.tensor(fitting, device=device), -1e4).logsumexp(-1)
        marks = [
            overlapping([word[:2] for word in claim], example["wrong"] or []).any(axis=1)
            for example, claim in zip(batch, words.claim_words, strict=True)
        ]
        is_wrong, (is_known, is_marked) = padded(marks, device), self._labelled(batch, device)
        return verdict + _WORD_WEIGHT * (
            _word_loss(output.risks, is_wrong, words) * is_known
            + _word_loss(output.blame, is_wrong, words) * is_marked
        )

    def _labelled(self, batch: list[Example], device: torch.device) -> torch.Tensor:
        """(2, batch): whether a claim's words are known, and whether any is wrong.

        Supported claims have none. Were they the only ones known, no word would seem wrong."""
        import torch

        marks = [example["wrong"] if self.has_marks else None for example in batch]
        return torch.tensor([[m is not None for m in marks], list(map(bool, marks))], device=device)


def stored_states(example: Example) -> WordStates:
    from dream.verification.word_states import WordStates

    return WordStates.from_stored(stored_case(example["passage"]), example["encoded"])


def _batch(examples: list[Example], device: torch.device) -> WordBatch:
    from dream.verification.word_batch import WordBatch

    return WordBatch.of(list(map(stored_states, examples)), device)


def _word_loss(logits: torch.Tensor, targets: torch.Tensor, words: WordBatch) -> torch.Tensor:
    """(batch,): the mean over each claim's words."""
    from torch.nn.functional import binary_cross_entropy_with_logits

    losses = binary_cross_entropy_with_logits(logits.float(), targets.float(), reduction="none")
    return (losses * words.is_claim).sum(dim=1) / words.is_claim.sum(dim=1).clamp(min=1)
