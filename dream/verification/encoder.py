"""The first half of the verifier: a transformer that reads the ordered evidence and the claim."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import nn
from transformers import AutoConfig, AutoModelForSequenceClassification

from dream.errors import InputError
from dream.labels import LABELS, read_label
from dream.runtime.attention import Tokens
from dream.runtime.batching import map_in_batches, pad, to_device, token_budget
from dream.runtime.checkpoints import Checkpoint, load_model, load_tokenizer, loading
from dream.runtime.devices import best_device, half_dtype, halve, torch_dtype
from dream.runtime.linear import FloatLinear, pack_linear_layers
from dream.runtime.unpadded import UnpaddedClassifier, gains_from_int8, is_known
from dream.verification import adapter
from dream.verification.pieces import Pieces, to_pieces
from dream.verification.states import Encoded, NodeStates, Read, means, to_stored

if TYPE_CHECKING:
    from dream.config.verifier import VerifierSettings
    from dream.judge import Case

_CPU = torch.device("cpu")


def _label_order(config: Any) -> list[int] | None:
    """Which of a checkpoint's outputs stands for each of LABELS, if it has all three."""
    labels = {int(output): read_label(name) for output, name in config.id2label.items()}
    outputs = {label: output for output, label in labels.items()}
    if len(labels) != len(LABELS) or set(outputs) != set(LABELS):
        return None
    return [outputs[label] for label in LABELS]


class Encoder(nn.Module):
    def __init__(self, classifier: Any, tokenizer: Any, max_tokens: int) -> None:
        super().__init__()
        self.classifier, self.tokenizer = classifier, tokenizer
        self.max_tokens = min(max_tokens, tokenizer.model_max_length)
        self.label_order = _label_order(classifier.config)
        self.batch_tokens: int | None = None
        self.layers: int = classifier.config.num_hidden_layers
        self._dtype: torch.dtype = classifier.dtype
        self._is_known = is_known(classifier, tokenizer)
        # Only the library can run other kinds of encoder, and only as a whole.
        self.lower_layers = adapter.lower_layers(self.layers) if self._is_known else self.layers
        self._fixed: UnpaddedClassifier | None = None

    @classmethod
    def load(
        cls,
        checkpoint: Checkpoint,
        max_tokens: int,
        precision: str = "float32",
        *,
        for_training: bool = False,
        as_stored: bool = False,
    ) -> Self:
        """For training, an encoder that has no three-way head is given a new one.

        With `as_stored`, weights are not widened to float32 until `for_inference` needs them so.
        """
        with loading(path := checkpoint.path()):
            config = AutoConfig.from_pretrained(path, trust_remote_code=False)
        if _label_order(config) is None:
            if not for_training:
                raise InputError(
                    f"{checkpoint.name} does not name three outputs such as entailment, "
                    "contradiction and neutral; use it with --judge, set verifier.model to an NLI "
                    "checkpoint, or train this one with `dream train verifier`"
                )
            config.id2label = dict(enumerate(LABELS))
            config.label2id = {label: output for output, label in enumerate(LABELS)}
        tokenizer = load_tokenizer(path, checkpoint.token_types)
        if not tokenizer.is_fast or tokenizer.pad_token_id is None:
            raise InputError(
                f"{checkpoint.name} cannot be a verifier: its tokenizer gives no character "
                "offsets or has no padding token"
            )
        config.dtype = None  # so that "auto" goes by the weights themselves
        dtype = "auto" if as_stored and precision == "float32" else torch_dtype(precision)
        classifier, _ = load_model(
            AutoModelForSequenceClassification,
            path,
            new_head=for_training,
            config=config,
            dtype=dtype,
            ignore_mismatched_sizes=for_training,
        )
        encoder = cls(classifier, tokenizer, max_tokens).eval()
        encoder._dtype = torch_dtype(precision)
        return encoder

    def save(self, folder: Path) -> None:
        self.classifier.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def for_inference(self, device: torch.device, *, int8: bool = False) -> Self:
        """Trade the ability to train and save for speed."""
        self.to(device).eval().requires_grad_(False)
        may_round = int8 and self._dtype == torch.float32
        if may_round and gains_from_int8(self.classifier, self.tokenizer):
            self._fixed = UnpaddedClassifier(self.classifier, self.max_tokens)
            return self
        if may_round and device.type == "cuda":
            halve(self.classifier, half_dtype())
        else:
            self.classifier.to(self._dtype)
        if self._is_known:
            self._fixed = UnpaddedClassifier(self.classifier, self.max_tokens, FloatLinear)
        else:
            pack_linear_layers(self.classifier)
        return self

    def pieces(self, cases: Sequence[Case]) -> list[Pieces]:
        return to_pieces(self.tokenizer, cases, self.max_tokens)

    @torch.inference_mode()
    def map(
        self,
        function: Callable[[list[Pieces]], Sequence[Any]],
        cases: Sequence[Case],
        in_batches: Callable[..., list[Any]] = map_in_batches,
    ) -> list[tuple[Pieces, Any]]:
        """Each case's pieces and result, from batches. Equal cases are computed once."""
        keys = list(map(repr, cases))
        distinct = dict(zip(keys, cases, strict=True))
        pieces = self.pieces(list(distinct.values()))
        budget = token_budget(self.classifier.device.type, self.batch_tokens)
        results = in_batches(function, pieces, list(map(len, pieces)), budget)
        by_key = dict(zip(distinct, zip(pieces, results, strict=True), strict=True))
        return [by_key[key] for key in keys]

    def stored_states(self, cases: Sequence[Case]) -> list[dict[str, Any]]:
        found = self.map(lambda batch: list(map(to_stored, self.encode(batch))), cases)
        return [stored for _, stored in found]

    def forward(self, batch: Sequence[Pieces]) -> torch.Tensor:
        """(batch, 3), in the order of LABELS."""
        if unpadded := self._unpadded():
            return self._ordered(unpadded(self._inputs(batch)))
        return self._ordered(self.classifier(**self._inputs(batch, self.classifier.device)).logits)

    def encode(self, batch: Sequence[Pieces]) -> list[Encoded]:
        """For the graph network."""
        logits, states = self.read(batch, [self.layers], finishes_evidence=True)
        sides = []
        for graphs in ([p.claim_graph() for p in batch], [p.evidence_graph() for p in batch]):
            pooled = means([graph.membership for graph in graphs], states[:, :, 0])
            pairs = zip(graphs, pooled, strict=True)
            sides.append([NodeStates(own[: len(g.nodes)], g.edges, g.nodes) for g, own in pairs])
        # XLNet's [CLS] comes last.
        places = [(len(p) - 1) * (p.ids[-1] == self.tokenizer.cls_token_id) for p in batch]
        summaries = [own[place, 0].float() for own, place in zip(states, places, strict=True)]
        return list(map(Encoded, logits, summaries, *sides))

    def read(
        self,
        batch: Sequence[Pieces],
        depths: Sequence[int],
        lower: dict[int, torch.Tensor] | None = None,
        finishes_evidence: bool = False,
    ) -> Read:
        """The logits, and the states after each of `depths` layers.

        `lower` holds (tokens, hidden) by depth, up to `lower_layers`, which are then not computed
        again. Unless it `finishes_evidence`, the last layer may leave those tokens as they are.
        """
        device = self.classifier.device
        tokens = Tokens.whole(list(map(len, batch)), device)
        if unpadded := self._unpadded():
            kept = dict(lower or {0: unpadded.embedded(self._inputs(batch))[0]})
            start, chosen = max(kept), Tokens([p.is_not_evidence for p in batch], device)
            layers = unpadded.states(
                kept[start], tokens, tokens if finishes_evidence else chosen, start
            )
            wanted = {*depths, self.layers}
            kept |= {depth: own for depth, own in enumerate(layers, start) if depth in wanted}
            logits = unpadded.logits(kept[self.layers], tokens)
        else:
            is_token = self._inputs(batch)["attention_mask"].numpy()
            rows = to_device(np.flatnonzero(is_token), device)
            output = self.classifier(**self._inputs(batch, device), output_hidden_states=True)
            kept = {depth: output.hidden_states[depth].flatten(0, 1)[rows] for depth in depths}
            logits = output.logits
        states = torch.stack([kept[depth] for depth in depths], dim=1)
        return Read(self._ordered(logits), tokens.padded(states))

    def _unpadded(self) -> UnpaddedClassifier | None:
        if self._fixed or not self._is_known:
            return self._fixed
        return UnpaddedClassifier(self.classifier, self.max_tokens, linear=None)

    def _ordered(self, logits: torch.Tensor) -> torch.Tensor:
        """Indexing with a list would copy it to a GPU, and wait."""
        return torch.stack([logits[:, output] for output in self.label_order or ()], dim=1).float()

    def _inputs(
        self, batch: Sequence[Pieces], device: torch.device = _CPU
    ) -> dict[str, torch.Tensor]:
        rows = [{"input_ids": pieces.ids} for pieces in batch]
        if "token_type_ids" in self.tokenizer.model_input_names:
            rows = [{"input_ids": p.ids, "token_type_ids": p.type_ids} for p in batch]
        return pad(self.tokenizer, rows, device)


def shared_encoder(
    checkpoint: Checkpoint, settings: VerifierSettings, head: Checkpoint | None = None
) -> Encoder:
    """For inference, with the adapter of a word `head`. A process keeps one copy."""
    how = (settings.max_tokens, settings.precision, settings.int8)
    encoder = _loaded(checkpoint, head, best_device(), *how)
    encoder.batch_tokens = settings.batch_tokens
    return encoder


@lru_cache(1)
def _loaded(
    checkpoint: Checkpoint,
    head: Checkpoint | None,
    device: torch.device,
    max_tokens: int,
    precision: str,
    int8: bool,
) -> Encoder:
    encoder = Encoder.load(checkpoint, max_tokens, precision, as_stored=True)
    if head:
        adapter.merge(encoder.classifier, head.path())
    return encoder.for_inference(device, int8=int8)
