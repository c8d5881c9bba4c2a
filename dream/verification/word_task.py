"""Trains the word head and the encoder's adapter together, on verdicts and on marked words.

The layers below the adapter never change, so their states are computed once and stored.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from dream.config.verifier import VerifierSettings
from dream.judge import Case
from dream.labels import LABELS, agrees
from dream.runtime.batching import padded, to_device
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.training.examples import Example, Examples
from dream.training.task import Task
from dream.verification.pieces import Pieces, overlapping
from dream.verification.tasks import MARKED_EXAMPLES, Encode, outcome_of, stored_case

if TYPE_CHECKING:
    import torch

    from dream.verification.word_head import WordOutput
    from dream.verification.word_learner import WordLearner

_CHANCES = pa.list_(pa.float32())
# `risks` and `blame` are the starting head's chances for each word, if there is one.
LOWER = pa.struct(
    [("logits", _CHANCES), ("states", pa.binary()), ("risks", _CHANCES), ("blame", _CHANCES)]
)
WORD_EXAMPLES = pa.schema([*MARKED_EXAMPLES, ("encoded", LOWER)])

# Of a claim's mean loss on its words, beside that on its verdict.
_WORD_WEIGHT = 2.0
# The examples by which a new head standardises its inputs.
_SAMPLE = 128


class EncodeWords(Encode):
    """Reads each passage once, with the `start` that is to be taught."""

    name = "encode_words"
    version = 2
    writes = pa.schema([("encoded", LOWER)])

    def __init__(
        self,
        encoder: Checkpoint,
        start: Checkpoint | None,
        settings: VerifierSettings,
        adapts: bool,
    ) -> None:
        """If the task `adapts` the top layers, it needs the states below them."""
        super().__init__(encoder, settings)
        self.start, self.adapts = start, adapts

    def identity(self) -> Mapping[str, Any]:
        start = self.start and self.start.revision
        return {**super().identity(), "start": start, "adapts": self.adapts}

    def locations(self) -> list[Location]:
        return [*super().locations(), *(self.start.locations() if self.start else ())]

    def setup(self) -> None:
        from dream.verification.encoder import shared_encoder
        from dream.verification.word_head import WordHead

        self._loaded = shared_encoder(self.encoder, self.settings, self.start)
        device = self._loaded.classifier.device
        self._head = WordHead.load(self.start.path()).to(device) if self.start else None

    def _stored(self, cases: Sequence[Case]) -> list[dict[str, Any]]:
        from dream.verification.word_learner import lower_states

        lower = partial(lower_states, self._loaded, self._head, adapts=self.adapts)
        return [stored for _, stored in self._loaded.map(lower, cases)]


class WordTask(Task):
    """From a `start`, a step counts only if it lowers the validation loss beyond chance, and words
    that nobody marked keep the chances that the start gives them."""

    name = "word head"
    version = 2
    metric_name = "log_likelihood"
    keeps_outcomes = True

    def __init__(
        self, stage: EncodeWords, train: Examples, validation: Examples, has_marks: bool
    ) -> None:
        """`stage` encoded the examples."""
        self.stage, self.train, self.validation = stage, train, validation
        self.has_marks = has_marks

    def identity(self) -> Mapping[str, Any]:
        return self.stage.identity()

    def locations(self) -> list[Location]:
        return self.stage.locations()

    def build(self) -> WordLearner:
        from dream.verification.encoder import Encoder
        from dream.verification.word_learner import WordLearner

        stage, start = self.stage, self.stage.start
        encoder = Encoder.load(stage.encoder, stage.settings.max_tokens)
        model = WordLearner(encoder, start.path() if start else None, stage.adapts)
        if not start:
            sample = self.train.table(0).slice(0, _SAMPLE).to_pylist()
            model.standardise(_pieces(model, sample), [row["encoded"] for row in sample])
        return model

    def losses(self, model: WordLearner, batch: list[Example], device: torch.device) -> Any:
        return self._losses(model, batch, bool(self.stage.start))[1]

    def outcomes(self, model: Any, batch: list[Example], device: torch.device) -> Sequence[Any]:
        output, losses = self._losses(model, batch, is_taught=False)
        return [
            outcome_of(example, logits) | {"loss": round(loss, 5)}
            for example, logits, loss in zip(
                batch, output.logits.tolist(), losses.tolist(), strict=True
            )
        ]

    def metric(self, outcomes: Sequence[Any]) -> float:
        return -fmean(outcome["loss"] for outcome in outcomes)

    def paired_scores(self, outcomes: Sequence[Any]) -> list[float]:
        in_order = sorted(outcomes, key=lambda outcome: outcome["id"]) if self.stage.start else []
        return [-outcome["loss"] for outcome in in_order]

    def _losses(
        self, model: WordLearner, batch: list[Example], is_taught: bool
    ) -> tuple[WordOutput, torch.Tensor]:
        """UNSUPPORTED is met by either of its two verdicts."""
        from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

        pieces = _pieces(model, batch)
        output = model(pieces, [example["encoded"] for example in batch])
        device = output.logits.device
        is_off = [[not agrees(example["gold"], label) for label in LABELS] for example in batch]
        chances = output.logits.log_softmax(-1)
        losses = -chances.masked_fill(to_device(np.array(is_off), device), -1e4).logsumexp(-1)
        for name in ("risks", "blame"):
            wanted = [
                self._wanted(name, *pair, is_taught) for pair in zip(batch, pieces, strict=True)
            ]
            targets, weights = (padded(each, device) for each in zip(*wanted, strict=True))
            each = cross_entropy(getattr(output, name).float(), targets, weights, reduction="none")
            losses = losses + _WORD_WEIGHT * each.sum(dim=1)
        return output, losses

    def _wanted(
        self, name: str, example: Example, pieces: Pieces, is_taught: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each word's chance and weight. Blame is known only where some word is wrong.

        Supported claims have no wrong words. Were they the only ones known, none would seem so."""
        marks, words = example["wrong"] if self.has_marks else None, pieces.claim_words
        weights = np.full(len(words), 1 / max(len(words), 1))
        if marks or (marks is not None and name == "risks"):
            return overlapping([word[:2] for word in words], marks).any(axis=1), weights
        return (np.array(example["encoded"][name]), weights) if is_taught else (0 * weights,) * 2


def _pieces(model: WordLearner, batch: list[Example]) -> list[Pieces]:
    return model.encoder.pieces([stored_case(example["passage"]) for example in batch])
