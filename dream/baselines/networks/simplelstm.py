"""SimpleLSTM: sections 3.2 and 4.2 of its paper."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from dream.baselines.networks.base import WordNetwork
from dream.baselines.vectors import WordVectors
from dream.training.examples import Example


class SimpleLstm(WordNetwork):
    def __init__(self, vectors: WordVectors, **shape: Any) -> None:
        super().__init__(vectors, **shape)
        size, layers, dropout = shape["size"], shape["layers"], shape["dropout"]
        self.claim_tower = _tower(vectors.size, size, layers, dropout)
        self.evidence_tower = _tower(vectors.size, size, layers, dropout)
        merged_size = {"product": size, "concatenation": 2 * size, "cosine": 1}[shape["merge"]]
        self.dropout = nn.Dropout(dropout)
        self.decision = nn.Linear(merged_size, shape["labels"])

    def forward(self, batch: Sequence[Example]) -> torch.Tensor:
        # (batch, size) each
        claim = self._last_output(self.claim_tower, [example["claim"] for example in batch])
        evidence = self._last_output(self.evidence_tower, [e["evidence"] for e in batch])
        if self.shape["merge"] == "cosine":
            merged = torch.cosine_similarity(self.dropout(claim), evidence)[:, None]
        elif self.shape["merge"] == "product":
            merged = self.dropout(claim * evidence)
        else:
            merged = self.dropout(torch.cat([claim, evidence], dim=-1))
        return self.decision(merged).float()

    def _last_output(self, tower: nn.LSTM, texts: list[str]) -> torch.Tensor:
        """Padding follows the last word, so cannot reach it. Packing would be slower on a CPU."""
        words, is_word = self.embed(texts)
        outputs, _ = tower(words)
        return outputs[torch.arange(len(texts)), is_word.sum(dim=1) - 1]


def _tower(input_size: int, size: int, layers: int, dropout: float) -> nn.LSTM:
    """Initialised as in Keras, which the authors used."""
    tower = nn.LSTM(input_size, size, layers, batch_first=True, dropout=dropout * (layers > 1))
    for name, weights in tower.named_parameters():
        if name.startswith("weight_ih"):
            nn.init.xavier_uniform_(weights)
        elif name.startswith("weight_hh"):
            nn.init.orthogonal_(weights)
        else:
            nn.init.zeros_(weights)
            if name.startswith("bias_ih"):
                nn.init.ones_(weights[size : 2 * size])  # the forget gate starts open
    return tower
