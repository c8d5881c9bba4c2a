"""The whole model, loaded for inference."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import torch

from dream.labels import LABELS, REFUTES
from dream.runtime.batching import map_in_batches, token_budget
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.devices import best_device
from dream.verification.encoder import Encoder
from dream.verification.marks import Mark, find_marks
from dream.verification.pieces import Pieces
from dream.verification.states import to_stored
from dream.verification.word_batch import WordBatch
from dream.verification.word_head import WordHead

if TYPE_CHECKING:
    from dream.config.verifier import VerifierSettings
    from dream.verification.passage import Passage

Result = TypeVar("Result")


class Attention(NamedTuple):
    # Positions in the published graphs.
    claim_nodes: list[int]
    evidence_nodes: list[int]
    # (claim nodes, evidence nodes)
    weights: np.ndarray


class Reading(NamedTuple):
    logits: list[float]
    sentences: list[int]
    truncated: bool
    attention: Attention | None
    marks: Sequence[Mark] = ()


@lru_cache(1)
def _shared_encoder(
    checkpoint: Checkpoint,
    device: torch.device,
    max_tokens: int,
    precision: str,
    logits_only: bool,
    int8: bool,
) -> Encoder:
    """One copy for a job that runs in this process and for its report."""
    encoder = Encoder.load(checkpoint, max_tokens, precision, as_stored=True)
    encoder.for_inference(device, logits_only=logits_only, int8=int8)
    return encoder


class Verifier:
    def __init__(
        self,
        encoder: Checkpoint,
        graph: Checkpoint | None,
        settings: VerifierSettings,
        *,
        words: bool = False,
        for_states: bool = False,
        device: torch.device | None = None,
    ) -> None:
        """With `words`, `graph` is a word head."""
        device = device or best_device()
        logits_only = not (graph or for_states)
        self.encoder = _shared_encoder(
            encoder, device, settings.max_tokens, settings.precision, logits_only, settings.int8
        )
        self.batch_tokens = token_budget(device.type, settings.batch_tokens)
        self.graph_network = self.word_head = None
        if graph and words:
            self.word_head = WordHead.load(graph.path()).to(device)
        elif graph:
            # Importing torch-geometric takes seconds that an untrained verifier need not spend.
            from dream.verification.graph_network import GraphNetwork

            self.graph_network = GraphNetwork.load(graph.path()).to(device)

    def read(self, passages: Sequence[Passage]) -> list[Reading]:
        if self.word_head:
            return self._map(partial(self._read_words, self.word_head), passages)
        if not (readings := self._map(self._read_batch, passages)):
            return []
        # Fetched only now, so that each batch was padded while a GPU worked on the one before.
        logits = torch.stack([on_device for on_device, *_ in readings]).tolist()
        return [Reading(row, *rest) for row, (_, *rest) in zip(logits, readings, strict=True)]

    def encoder_logits(self, passages: Sequence[Passage]) -> list[list[float]]:
        return self._map(lambda batch: self.encoder(batch).tolist(), passages)

    def stored_states(self, passages: Sequence[Passage]) -> list[dict[str, Any]]:
        """The frozen encoder's output, for training a graph network. Needs `for_states`."""
        return self._map(lambda batch: list(map(to_stored, self.encoder.encode(batch))), passages)

    def stored_word_states(self, passages: Sequence[Passage]) -> list[dict[str, Any]]:
        """Likewise, for training a word head."""
        return self._map(
            lambda batch: [states.stored() for states in self.encoder.word_states(batch)], passages
        )

    @torch.inference_mode()
    def _map(
        self, function: Callable[[list[Pieces]], list[Result]], passages: Sequence[Passage]
    ) -> list[Result]:
        """Equal passages are computed once."""
        keys = [repr(passage) for passage in passages]
        distinct = dict(zip(keys, passages, strict=True))
        pieces = self.encoder.pieces(list(distinct.values()))
        results = map_in_batches(function, pieces, list(map(len, pieces)), self.batch_tokens)
        by_key = dict(zip(distinct, results, strict=True))
        return [by_key[key] for key in keys]

    def _read_words(self, head: WordHead, batch: list[Pieces]) -> list[Reading]:
        states = self.encoder.word_states(batch)
        words = WordBatch.of(states, states[0].logits.device)
        readings = []
        for pieces, claim, evidence, logits, chances, likeness, weights in zip(
            batch, words.claim_words, words.evidence_words, *head.predict(words), strict=True
        ):
            passage, attention = pieces.passage, None
            rows, columns = passage["claim_graph"]["nodes"], passage["evidence_graph"]["nodes"]
            if rows:
                attention = Attention(rows, columns, weights[: len(rows), : len(columns)])
            chances, likeness = chances[: len(claim)], likeness[: len(claim), : len(evidence)]
            is_refuted = LABELS[logits.argmax()] == REFUTES
            marks = find_marks(
                passage, claim, evidence, chances, likeness, head.threshold, is_refuted
            )
            read = pieces.sentences_read()
            readings.append(Reading(logits.tolist(), read, pieces.truncated, attention, marks))
        return readings

    def _read_batch(self, batch: list[Pieces]) -> list[tuple[Any, ...]]:
        """The fields of each `Reading`."""
        attentions: Sequence[Attention | None] = [None] * len(batch)
        if self.graph_network is None:
            logits = self.encoder(batch)
        else:
            encoded = self.encoder.encode(batch)
            logits, padded = self.graph_network(encoded)
            attentions = [
                Attention(
                    claim.nodes, evidence.nodes, weights[: len(claim.nodes), : len(evidence.nodes)]
                )
                for (_, _, claim, evidence), weights in zip(
                    encoded, padded.cpu().numpy(), strict=True
                )
            ]
        return [
            (row, pieces.sentences_read(), pieces.truncated, attention)
            for row, pieces, attention in zip(logits, batch, attentions, strict=True)
        ]
