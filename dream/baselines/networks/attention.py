"""Decomposable attention (Parikh et al. 2016), without its optional intra-sentence attention."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from dream.baselines.networks.base import WordNetwork, masked_softmax
from dream.baselines.vectors import WordVectors
from dream.training.examples import Example

_DROPOUT = 0.2


class DecomposableAttention(WordNetwork):
    def __init__(self, vectors: WordVectors, **shape: Any) -> None:
        super().__init__(vectors, **shape)
        size = shape["size"]
        self.projection = nn.Linear(vectors.size, size, bias=False)
        # Unit vectors then have entries of about 0.5, and equal words attend to each other at once.
        nn.init.normal_(self.projection.weight, std=0.5)
        self.attend = _feed_forward(size, size)
        self.compare = _feed_forward(2 * size, size)
        self.aggregate = _feed_forward(2 * size, size)
        self.decision = nn.Linear(size, shape["labels"])

    def forward(self, batch: Sequence[Example]) -> torch.Tensor:
        # (batch, words, size) and (batch, words)
        claim, in_claim = self._project([example["claim"] for example in batch])
        evidence, in_evidence = self._project([example["evidence"] for example in batch])
        # (batch, claim words, evidence words)
        scores = self.attend(claim) @ self.attend(evidence).mT
        for_claim = masked_softmax(scores, in_evidence[:, None]) @ evidence
        for_evidence = masked_softmax(scores.mT, in_claim[:, None]) @ claim
        compared = [
            (self.compare(torch.cat([words, aligned], dim=-1)) * is_word[..., None]).sum(dim=1)
            for words, aligned, is_word in (
                (claim, for_claim, in_claim),
                (evidence, for_evidence, in_evidence),
            )
        ]
        return self.decision(self.aggregate(torch.cat(compared, dim=-1))).float()

    def _project(self, texts: list[str]) -> tuple[torch.Tensor, torch.Tensor]:
        words, is_word = self.embed(texts)
        return self.projection(nn.functional.normalize(words, dim=-1)), is_word


def _feed_forward(input_size: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Dropout(_DROPOUT),
        nn.Linear(input_size, size),
        nn.ReLU(),
        nn.Linear(size, size),
        nn.ReLU(),
    )
