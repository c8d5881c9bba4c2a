"""Turns texts into vectors of bytes, as a model's card says."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoModel

from dream.retrieval.dense.card import MOST_DIMENSIONS, Card
from dream.retrieval.dense.chunks import VECTOR_LENGTH
from dream.runtime.batching import map_in_batches, pad, token_budget
from dream.runtime.checkpoints import load_model, load_tokenizer, loading
from dream.runtime.devices import autocast, best_device, half_dtype
from dream.runtime.linear import pack_linear_layers
from dream.runtime.unpadded import UnpaddedClassifier, gains_from_int8

# No token is this long on average, so the rest of a text would be cut off anyway.
_CHARACTERS_PER_TOKEN = 20

_POOLS = {
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
    "max": lambda states: states.amax(dim=0),
    "mean": lambda states: states.mean(dim=0),
    "mean_sqrt_len_tokens": lambda states: states.sum(dim=0) / len(states) ** 0.5,
    "weightedmean": lambda states: states.flip(0).cumsum(0).sum(0) / sum(range(len(states) + 1)),
}


class Embedder:
    def __init__(self, card: Card) -> None:
        self._card, self._device = card, best_device()
        folder = card.checkpoint.with_modules()
        self._tokenizer = load_tokenizer(folder, card.checkpoint.token_types)
        model, _ = load_model(AutoModel, folder, new_head=True, dtype=torch.float32)
        with loading(folder):
            layers = [_linear_layer(folder / name) for name in card.layers]
        model = model.get_encoder() if model.config.is_encoder_decoder else model
        self._model, self._unpadded = model.to(self._device).eval(), None
        if gains_from_int8(model, self._tokenizer):
            model.classifier, model.pooler = nn.Identity(), None
            self._unpadded = UnpaddedClassifier(model, card.max_tokens)
        else:
            pack_linear_layers(model)
        self._layers = nn.Sequential(*layers).to(self._device)
        self._dtype = half_dtype() if self._device.type == "cuda" else torch.float32

    def queries(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, dimensions) of int8"""
        return self._embed(self._card.query_prefix, texts)

    def passages(self, texts: Sequence[str]) -> np.ndarray:
        return self._embed(self._card.passage_prefix, texts)

    @torch.inference_mode()
    def _embed(self, prefix: str, texts: Sequence[str]) -> np.ndarray:
        if not texts:
            return np.empty((0, self._card.dimensions), np.int8)
        rows = self._tokenize([prefix + text for text in texts])
        is_left_out = prefix and not self._card.pools_prefix
        skipped = len(self._tokenize([prefix])[0]["input_ids"]) - 1 if is_left_out else 0
        pooled = map_in_batches(
            functools.partial(self._pooled, skipped=skipped),
            rows,
            [len(row["input_ids"]) for row in rows],
            token_budget(self._device.type),
        )
        vectors = self._layers(torch.stack(pooled)).cpu()
        if vectors.shape[1] > MOST_DIMENSIONS:
            vectors = vectors @ _projection(vectors.shape[1])
        scaled = nn.functional.normalize(vectors) * VECTOR_LENGTH
        return scaled.round().clamp(-127, 127).to(torch.int8).numpy()

    def _tokenize(self, texts: Sequence[str]) -> list[dict[str, list[int]]]:
        most = self._card.max_tokens
        cut = [text[: most * _CHARACTERS_PER_TOKEN].strip() for text in texts]
        encoded = self._tokenizer(
            [text.lower() for text in cut] if self._card.lower_case else cut,
            truncation=True,
            max_length=most,
            split_special_tokens=True,
        )
        return [dict(zip(encoded, row, strict=True)) for row in zip(*encoded.values(), strict=True)]

    def _pooled(self, rows: list[dict[str, list[int]]], skipped: int) -> list[Tensor]:
        inputs = pad(self._tokenizer, rows, self._device)
        if self._unpadded:
            states = self._unpadded(inputs, with_states=True)[1]
        else:
            with autocast(self._device, self._dtype):
                padded = self._model(**inputs).last_hidden_state.float()
            is_left = self._tokenizer.padding_side == "left"
            lengths = (len(row["input_ids"]) for row in rows)
            states = [s[-n:] if is_left else s[:n] for s, n in zip(padded, lengths, strict=True)]
        return [
            torch.cat([_POOLS[m](own[skipped * (m != "cls") :]) for m in self._card.pooling])
            for own in states  # (tokens, hidden)
        ]


def _linear_layer(folder: Path) -> nn.Module:
    if (file := folder / "model.safetensors").exists():
        weights = load_file(file)
    else:
        weights = torch.load(folder / "pytorch_model.bin", "cpu", weights_only=True)
    config = json.loads((folder / "config.json").read_bytes())
    linear = nn.Linear(config["in_features"], config["out_features"], config.get("bias", True))
    linear.load_state_dict({name.removeprefix("linear."): w for name, w in weights.items()})
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    return nn.Sequential(linear, getattr(nn, activation)())


@functools.cache
def _projection(dimensions: int) -> Tensor:
    """Random signs keep angles nearly as they are. NumPy promises this stream in every version."""
    signs = np.random.RandomState(0).randint(2, size=(dimensions, MOST_DIMENSIONS)) * 2 - 1
    return torch.from_numpy(signs).float()


@functools.lru_cache(4)
def shared_embedder(card: Card) -> Embedder:
    """One copy for all the indexes and jobs in a process."""
    return Embedder(card)
