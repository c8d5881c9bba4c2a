"""What the networks share: their stored form, and the frozen vectors of those that read words."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from dream.baselines.vectors import WordVectors, tokens

_SHAPE_FILE = "config.json"
_WEIGHTS_FILE = "model.safetensors"


class Network(nn.Module):
    """Maps a list of examples to (batch, labels) logits. `shape` is its arguments, as JSON."""

    def __init__(self, vectors: WordVectors | None = None, **shape: Any) -> None:
        super().__init__()
        self.vectors, self.shape = vectors, shape

    @classmethod
    def load(cls, folder: Path, vectors: WordVectors | None = None) -> Self:
        network = cls(vectors, **json.loads((folder / _SHAPE_FILE).read_text()))
        network.load_state_dict(load_file(folder / _WEIGHTS_FILE))
        return network.eval()

    def save(self, folder: Path) -> None:
        (folder / _SHAPE_FILE).write_text(json.dumps(self.shape, indent=2) + "\n")
        weights = {name: tensor.clone() for name, tensor in self.state_dict().items()}
        save_file(weights, folder / _WEIGHTS_FILE)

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
