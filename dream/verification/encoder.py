"""The first half of the verifier: a transformer that reads the ordered evidence and the claim."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import torch
from torch import nn
from transformers import AutoConfig, AutoModelForSequenceClassification

from dream.errors import InputError
from dream.labels import LABELS, read_label
from dream.runtime.batching import map_in_batches, pad, token_budget
from dream.runtime.checkpoints import Checkpoint, load_model, load_tokenizer, loading
from dream.runtime.devices import best_device, half_dtype, halve, torch_dtype
from dream.runtime.linear import pack_linear_layers
from dream.runtime.unpadded import UnpaddedClassifier, gains_from_int8
from dream.verification.deberta import finish_only_first_token, fix_positions, slice_positions
from dream.verification.pieces import PieceGraph, Pieces, to_pieces
from dream.verification.states import Encoded, NodeStates, to_stored
from dream.verification.word_states import WordStates, tap_depths

if TYPE_CHECKING:
    from dream.config.verifier import VerifierSettings
    from dream.judge import Case

Result = TypeVar("Result")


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
        self._unpadded: UnpaddedClassifier | None = None
        self._dtype: torch.dtype = classifier.dtype
        slice_positions(classifier)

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

    def for_inference(self, device: torch.device, *, logits_only: bool, int8: bool = False) -> Self:
        """Trade the ability to train and save, and if `logits_only` to `encode`, for speed."""
        self.to(device).eval().requires_grad_(False)
        may_round = int8 and self._dtype == torch.float32
        if may_round and gains_from_int8(self.classifier, self.tokenizer):
            self._unpadded = UnpaddedClassifier(self.classifier, self.max_tokens)
            return self
        if may_round and device.type == "cuda":
            halve(self.classifier, half_dtype())
        elif self._dtype == torch.float32:
            self.classifier.float()
        fix_positions(self.classifier, self.max_tokens)
        if logits_only:
            finish_only_first_token(self.classifier)
        pack_linear_layers(self.classifier)
        return self

    def pieces(self, cases: Sequence[Case]) -> list[Pieces]:
        return to_pieces(self.tokenizer, cases, self.max_tokens)

    @torch.inference_mode()
    def map(
        self, function: Callable[[list[Pieces]], Sequence[Result]], cases: Sequence[Case]
    ) -> list[Result]:
        """`function`'s result for each case, in batches. Equal cases are computed once."""
        keys = list(map(repr, cases))
        distinct = dict(zip(keys, cases, strict=True))
        pieces = self.pieces(list(distinct.values()))
        budget = token_budget(self.classifier.device.type, self.batch_tokens)
        results = map_in_batches(function, pieces, list(map(len, pieces)), budget)
        by_key = dict(zip(distinct, results, strict=True))
        return [by_key[key] for key in keys]

    def stored_states(self, cases: Sequence[Case]) -> list[dict[str, Any]]:
        return self.map(lambda batch: list(map(to_stored, self.encode(batch))), cases)

    def forward(self, batch: Sequence[Pieces]) -> torch.Tensor:
        """(batch, 3), in the order of LABELS."""
        inputs = self._inputs(batch)
        logits = self._unpadded(inputs)[0] if self._unpadded else self.classifier(**inputs).logits
        return logits[:, self.label_order].float()

    def encode(self, batch: Sequence[Pieces]) -> list[Encoded]:
        all_logits, states = self._logits_and_states(batch)
        encoded = []
        for pieces, logits, tokens in zip(
            batch, all_logits[:, self.label_order].float(), states, strict=True
        ):
            summary = tokens[self._summary_token(pieces)].clone()
            graphs = pieces.claim_graph(), pieces.evidence_graph()
            encoded.append(Encoded(logits, summary, *(_pool(graph, tokens) for graph in graphs)))
        return encoded

    def word_states(self, batch: Sequence[Pieces]) -> list[WordStates]:
        inputs, depths = self._inputs(batch), tap_depths(self.classifier.config.num_hidden_layers)
        if self._unpadded:
            is_claim = np.concatenate([pieces.claim_offsets[:, 1] > 0 for pieces in batch])
            all_logits, texts = self._unpadded.tapped(inputs, depths, torch.from_numpy(is_claim))
        else:
            output = self.classifier(**inputs, output_hidden_states=True)
            taps = torch.stack([output.hidden_states[depth] for depth in depths], dim=1)
            all_logits, texts = output.logits, self._without_padding(taps.float(), batch)
        found = []
        for pieces, logits, taps in zip(
            batch, all_logits[:, self.label_order].float(), texts, strict=True
        ):
            claim, evidence = pieces.word_membership()
            summary = taps[-1, self._summary_token(pieces)].clone()
            words = _means(claim, taps).transpose(0, 1), _means(evidence, taps[0])
            found.append(WordStates(pieces.case, logits, summary, *words))
        return found

    def _summary_token(self, pieces: Pieces) -> int:
        """XLNet's [CLS] comes last."""
        return -1 if pieces.ids[-1] == self.tokenizer.cls_token_id else 0

    def _logits_and_states(
        self, batch: Sequence[Pieces]
    ) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """The states are (tokens, hidden) for each text."""
        inputs = self._inputs(batch)
        if self._unpadded:
            return self._unpadded(inputs, with_states=True)
        output = self.classifier(**inputs, output_hidden_states=True)
        return output.logits, self._without_padding(output.hidden_states[-1].float(), batch)

    def _without_padding(self, states: torch.Tensor, batch: Sequence[Pieces]) -> list[torch.Tensor]:
        """Slices, because indexing with the mask would wait for a GPU once a text."""
        is_left = self.tokenizer.padding_side == "left"
        return [
            text[..., -count:, :] if is_left else text[..., :count, :]
            for text, count in zip(states, map(len, batch), strict=True)
        ]

    def _inputs(self, batch: Sequence[Pieces]) -> dict[str, torch.Tensor]:
        rows = [{"input_ids": pieces.ids} for pieces in batch]
        if "token_type_ids" in self.tokenizer.model_input_names:
            rows = [{"input_ids": p.ids, "token_type_ids": p.type_ids} for p in batch]
        return pad(self.tokenizer, rows, self.classifier.device)


def shared_encoder(
    checkpoint: Checkpoint, settings: VerifierSettings, *, logits_only: bool = False
) -> Encoder:
    """For inference: one copy for a job that runs in this process and for its report."""
    how = (settings.max_tokens, settings.precision, settings.int8)
    encoder = _loaded(checkpoint, best_device(), *how, logits_only)
    encoder.batch_tokens = settings.batch_tokens
    return encoder


@lru_cache(1)
def _loaded(
    checkpoint: Checkpoint,
    device: torch.device,
    max_tokens: int,
    precision: str,
    int8: bool,
    logits_only: bool,
) -> Encoder:
    encoder = Encoder.load(checkpoint, max_tokens, precision, as_stored=True)
    return encoder.for_inference(device, logits_only=logits_only, int8=int8)


def _pool(graph: PieceGraph, tokens: torch.Tensor) -> NodeStates:
    return NodeStates(_means(graph.membership, tokens), graph.edges, graph.nodes)


def _means(membership: np.ndarray, tokens: torch.Tensor) -> torch.Tensor:
    """(groups, tokens) and (..., tokens, hidden) -> (..., groups, hidden)"""
    weights = torch.from_numpy(membership).to(tokens, non_blocking=True)
    return weights @ tokens / weights.sum(dim=1, keepdim=True).clamp(min=1)
