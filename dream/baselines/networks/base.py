"""What the networks share: padding, and the frozen vectors of those that read words."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from dream.baselines.vectors import WordVectors, tokens
from dream.runtime.stored import StoredModule


class Network(StoredModule):
    """Maps a list of examples to (batch, labels) logits."""

    def __init__(self, vectors: WordVectors | None = None, **shape: Any) -> None:
        super().__init__()
        self.vectors, self.shape = vectors, shape

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def padded(self, rows: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """(batch, longest, ...) on this network's device, and (batch, longest): what is real."""
        lengths = torch.tensor([len(row) for row in rows], device=self.device)
        values = pad_sequence(list(rows), batch_first=True).to(self.device)
        return values, torch.arange(values.shape[1], device=self.device) < lengths[:, None]


class WordNetwork(Network):
    vectors: WordVectors

    def embed(self, texts: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """`padded` word vectors. A zero vector leads each text, so that none is empty."""
        null = torch.zeros(1, self.vectors.size)
        found = (self.vectors.embed(tokens(text)[: self.shape["max_words"]]) for text in texts)
        return self.padded([torch.cat([null, torch.from_numpy(words)]) for words in found])


def masked_softmax(scores: torch.Tensor, is_real: torch.Tensor) -> torch.Tensor:
    """Over the last dimension."""
    return scores.float().masked_fill(~is_real, -torch.inf).softmax(dim=-1)
