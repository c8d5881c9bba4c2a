"""Turns texts into vectors of bytes, with a sentence-transformers model."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import batch_to_device
from torch import Tensor, nn

from dream.retrieval.dense.chunks import VECTOR_LENGTH
from dream.runtime.batching import map_in_batches, token_budget
from dream.runtime.checkpoints import Checkpoint, load_model, load_tokenizer, loading
from dream.runtime.devices import autocast, best_device, half_dtype
from dream.runtime.linear import pack_linear_layers
from dream.runtime.progress import duration
from dream.runtime.unpadded import UnpaddedClassifier, gains_from_int8

# Lucene's limit. A longer vector is projected onto so many directions.
_MOST_DIMENSIONS = 1024
# A chunk is a paragraph, and some models state no limit.
_MOST_TOKENS = 512
# Those of E5, Nomic and BGE, whose older models name them only in the prose of their cards.
_USUAL_PREFIXES = (
    ("search_query: ", "search_document: "),
    ("query: ", "passage: "),
    ("Represent this sentence for searching relevant passages: ", ""),
)
_CHARACTERS_PER_TOKEN = 4.4
# No token is this long on average, so the rest of a text would be cut off anyway.
_MOST_CHARACTERS = 20 * _MOST_TOKENS
# From `dream index --dense` on SciFact, on one core of an Intel Xeon with no VNNI.
_WEIGHTS_A_SECOND = 2.4e10
# Besides its vector: its links to its neighbours, and its place.
_BYTES_A_CHUNK = 55


def load(checkpoint: Checkpoint, dtype: torch.dtype | str = "auto") -> SentenceTransformer:
    """On the CPU. As stored, its weights stay in their file, so a driver can afford to look."""
    folder = checkpoint.with_modules()
    inputs = load_tokenizer(folder, checkpoint.token_types).model_input_names
    with loading(folder):
        model = SentenceTransformer(
            str(folder),
            device="cpu",
            local_files_only=True,
            model_kwargs={"dtype": dtype, "weights_only": True},
            processor_kwargs={"split_special_tokens": True, "model_input_names": inputs},
        )
    load_model(type(model.transformers_model), folder, new_head=True)  # only this tells what lacks
    model.max_seq_length = min(model.max_seq_length or _MOST_TOKENS, _MOST_TOKENS)
    if not (folder / "modules.json").exists():
        model[-1].pooling_mode = "mean"
    model.prompts = dict(zip(("query", "document"), _prefixes(model.prompts, folder), strict=True))
    return model.eval()


def _prefixes(prompts: dict[str, Any], folder: Path) -> tuple[str, str]:
    passage = next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), "")
    if passage or prompts.get("query"):
        return prompts.get("query") or "", passage
    card = file.read_text(errors="replace") if (file := folder / "README.md").exists() else ""
    for pair in _USUAL_PREFIXES:
        quoted = ([quote + prefix.strip() for quote in "\"'`"] for prefix in pair if prefix)
        if all(any(spelling in card for spelling in spellings) for spellings in quoted):
            return pair
    return "", ""


def estimate(model: SentenceTransformer, chunks: int, characters: int) -> str:
    """What a dense index will cost. `characters` are those that are still to be embedded."""
    tokens = characters / _CHARACTERS_PER_TOKEN
    weights = sum(m.weight.numel() for m in model.modules() if isinstance(m, nn.Linear))
    dimensions = min(model.get_embedding_dimension() or 0, _MOST_DIMENSIONS)
    return (
        f"The dense index has {chunks:,} chunks and will add about "
        f"{chunks * (dimensions + _BYTES_A_CHUNK) / 1e6:,.1f} MB. About {tokens:,.0f} tokens are "
        f"to be embedded: roughly {duration(tokens * weights / _WEIGHTS_A_SECOND)} on one core, "
        "which the workers share, and far less on a GPU"
    )


class Embedder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._device = best_device()
        self._dtype = half_dtype() if self._device.type == "cuda" else torch.float32
        self._model = load(checkpoint, torch.float32).to(self._device)
        encoder: Any = self._model.transformers_model
        if gains_from_int8(encoder, self._model.tokenizer):
            encoder.classifier, encoder.pooler = nn.Identity(), None
            encoder.forward = functools.partial(_states, UnpaddedClassifier(encoder, _MOST_TOKENS))
        else:
            pack_linear_layers(encoder)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str], task: str) -> np.ndarray:
        """(texts, dimensions) of int8. `task` is "query" or "document"."""
        if not texts:
            return np.empty((0, 0), np.int8)
        cut = [text[:_MOST_CHARACTERS].strip() for text in texts]
        lengths = [min(round(len(text) / _CHARACTERS_PER_TOKEN) + 2, _MOST_TOKENS) for text in cut]
        embed = functools.partial(self._batch, task)
        found = map_in_batches(embed, cut, lengths, token_budget(self._device.type))
        vectors = torch.stack(found).float().cpu()
        if vectors.shape[1] > _MOST_DIMENSIONS:
            vectors = vectors @ _projection(vectors.shape[1])
        scaled = nn.functional.normalize(vectors) * VECTOR_LENGTH
        return scaled.round().clamp(-127, 127).to(torch.int8).numpy()

    def _batch(self, task: str, texts: list[str]) -> Tensor:
        # A bare text that looks like the address of an image might be fetched.
        inputs: Any = [{"text": text} for text in texts]
        features = self._model.preprocess(inputs, self._model.prompts[task], task=task)
        with autocast(self._device, self._dtype):
            features = self._model(batch_to_device(features, self._device), task=task)
        return features["sentence_embedding"]


def _states(encoder: UnpaddedClassifier, **inputs: Tensor) -> dict[str, Tensor]:
    states, tokens = encoder.embedded(inputs)
    return {"last_hidden_state": tokens.padded(encoder.last_states(states, tokens, tokens))}


@functools.cache
def _projection(dimensions: int) -> Tensor:
    """Random signs keep angles nearly as they are. NumPy promises this stream in every version."""
    signs = np.random.RandomState(0).randint(2, size=(dimensions, _MOST_DIMENSIONS)) * 2 - 1
    return torch.from_numpy(signs).float()


@functools.lru_cache(4)
def shared_embedder(checkpoint: Checkpoint) -> Embedder:
    """One copy for all the indexes and jobs in a process."""
    return Embedder(checkpoint)
