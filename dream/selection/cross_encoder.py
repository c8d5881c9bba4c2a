"""A model that reads a claim and a sentence together and scores how well they match."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import AutoModelForSequenceClassification

from dream.runtime import checkpoints
from dream.runtime.batching import map_in_batches, pad, token_budget
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.devices import best_device, half_dtype, halve
from dream.runtime.linear import pack_linear_layers
from dream.runtime.location import Location
from dream.runtime.unpadded import UnpaddedClassifier, gains_from_int8

Pair = tuple[str, str]

# No token is this long on average, so the rest of a text would be cut off anyway.
_CHARACTERS_PER_TOKEN = 20
_REMEMBERED_PAIRS = 1 << 16


def load_tokenizer(folder: Path) -> Any:
    return checkpoints.load_tokenizer(folder, checkpoints.lacks_token_types(Location.of(folder)))


def load_model(folder: Path) -> tuple[Any, bool]:
    """The model, and whether its head came trained. A bare encoder gets a seeded two-way head."""
    kind = AutoModelForSequenceClassification
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return checkpoints.load_model(kind, folder, new_head=True, dtype=torch.float32)


def tokenize(tokenizer: Any, pairs: Sequence[Pair], max_tokens: int) -> list[dict[str, list[int]]]:
    most = max_tokens * _CHARACTERS_PER_TOKEN
    encoded = tokenizer(
        [claim[:most] for claim, _ in pairs],
        [sentence[:most] for _, sentence in pairs],
        truncation=True,
        max_length=max_tokens,
        split_special_tokens=True,
    )
    return [dict(zip(encoded, row, strict=True)) for row in zip(*encoded.values(), strict=True)]


def relevance(model: Any, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
    """The log-odds that each sentence is evidence, shape (pairs,).

    With two classes this is the paper's softmax. An NLI model counts all that is not neutral.
    """
    return _log_odds(model(**inputs).logits.float(), model.config)


def _log_odds(logits: torch.Tensor, config: Any) -> torch.Tensor:
    if logits.shape[1] == 1:
        return logits[:, 0]
    labels = [config.id2label[column].lower() for column in range(logits.shape[1])]
    irrelevant = labels.index("neutral") if "neutral" in labels else 0
    others = [column for column in range(len(labels)) if column != irrelevant]
    return logits[:, others].logsumexp(dim=1) - logits[:, irrelevant]


def _finish_first_token_only(model: Any) -> None:
    """These heads read one token, so the others need not go through the end of the last layer."""
    if model.config.model_type in ("bert", "roberta", "xlm-roberta", "electra"):
        after_attention = model.base_model.encoder.layer[-1].attention.output
        after_attention.register_forward_pre_hook(
            lambda _, inputs: tuple(states[:, :1] for states in inputs)  # (pairs, 1, hidden)
        )


class CrossEncoder:
    def __init__(
        self,
        folder: Path,
        max_tokens: int,
        int8: bool = False,
        device: torch.device | None = None,
        layers: Path | None = None,
    ) -> None:
        """`layers` is a file of weights that replace some of those in `folder`."""
        self.tokenizer, self.max_tokens = load_tokenizer(folder), max_tokens
        self.device = device or best_device()
        model, self.trained = load_model(folder)
        if layers:
            model.load_state_dict(model.state_dict() | load_file(layers))
        self.model = model.to(self.device).eval()
        self._unpadded = None
        if int8 and gains_from_int8(self.model, self.tokenizer):
            self._unpadded = UnpaddedClassifier(self.model, max_tokens)
        else:
            if int8 and self.device.type == "cuda":
                halve(self.model, half_dtype())
            pack_linear_layers(self.model)
            _finish_first_token_only(self.model)
        self._remembered: dict[Pair, float] = {}

    def scores(self, pairs: Sequence[Pair]) -> list[float]:
        """Each pair's relevance. A pair that came lately is not computed again."""
        if len(self._remembered) > _REMEMBERED_PAIRS:
            self._remembered.clear()
        new = [pair for pair in dict.fromkeys(pairs) if pair not in self._remembered]
        if new:
            rows = tokenize(self.tokenizer, new, self.max_tokens)
            lengths = [len(row["input_ids"]) for row in rows]
            scores = map_in_batches(self._forward, rows, lengths, token_budget(self.device.type))
            self._remembered.update(zip(new, torch.stack(scores).tolist(), strict=True))
        return [self._remembered[pair] for pair in pairs]

    @torch.inference_mode()
    def _forward(self, rows: list[dict[str, list[int]]]) -> torch.Tensor:
        """The scores stay on the device, so that the next batch is padded while it works."""
        inputs = pad(self.tokenizer, rows, self.device)
        if self._unpadded:
            return _log_odds(self._unpadded(inputs), self.model.config)
        return relevance(self.model, inputs)


@functools.lru_cache(1)
def shared_cross_encoder(
    checkpoint: Checkpoint, max_tokens: int, int8: bool, layers: Path | None
) -> CrossEncoder:
    """One copy for all the stages in a process."""
    return CrossEncoder(checkpoint.path(), max_tokens, int8, layers=layers)
