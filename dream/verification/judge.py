"""DREAM as a judge: an encoder, and over its states a word head or the paper's graph network."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dream.judge import Case, Judge, Judgement
from dream.labels import LABELS, REFUTES
from dream.runtime.batching import collect
from dream.runtime.location import Location
from dream.verification.marks import find_marks
from dream.verification.pieces import Pieces

if TYPE_CHECKING:
    import numpy as np
    import torch

    from dream.config.verifier import Calibration, VerifierSettings
    from dream.verification.model_folder import VerifierModel


class Dream(Judge):
    name = "dream"
    is_free = wants_gpu = True

    def __init__(self, model: VerifierModel, settings: VerifierSettings, graphs: bool = True):
        """Only the graph network cannot do without `graphs`."""
        self.model, self.settings = model, settings
        self.max_tokens, self.marks_words = settings.max_tokens, model.marks_words
        self.english_only = model.encoder.is_english_only
        self.needs = ("graph",) if graphs or (model.graph and not self.marks_words) else ()

    def identity(self) -> Mapping[str, Any]:
        return {"model": [part.identity for part in self.model.parts], **self.settings.encoding}

    @property
    def calibration_key(self) -> str:
        return self.model.name

    def calibration(self, reading: str) -> Calibration | None:
        return self.model.calibration(reading)

    def locations(self) -> list[Location]:
        return [location for part in self.model.parts for location in part.locations()]

    def revisions(self) -> Mapping[str, str]:
        return {part.name: part.revision for part in self.model.parts}

    def notes(self) -> Mapping[str, Any]:
        why = {"word_head_left_out": self.model.left_out} if self.model.left_out else {}
        return {"trained_parts": list(self.model.trained), **why}

    def setup(self) -> None:
        from dream.verification.encoder import shared_encoder
        from dream.verification.word_head import WordHead

        network = self.model.graph
        head = network if self.marks_words else None
        self.encoder = shared_encoder(self.model.encoder, self.settings, head)
        device = self.encoder.classifier.device
        if head:
            self._head = WordHead.load(head.path()).to(device)
        elif network:
            # Importing torch-geometric takes seconds that the other models need not spend.
            from dream.verification.graph_network import GraphNetwork

            self._graph_network = GraphNetwork.load(network.path()).to(device)

    def __call__(self, cases: Sequence[Case]) -> list[Judgement]:
        if not self.model.graph:
            found = self.encoder.map(lambda batch: [self.encoder(batch)], cases, collect)
            return [Judgement.of_logits(logits.tolist(), cut_at=p.cut_at) for p, [logits] in found]
        if self.marks_words:
            found = self.encoder.map(self._words, cases, collect)
            return [self._by_words(pieces, *arrays) for pieces, arrays in found]
        found = self.encoder.map(self._graphs, cases, collect)
        return [_by_graph(pieces, *arrays) for pieces, arrays in found]

    def _graphs(self, batch: list[Pieces]) -> Sequence[torch.Tensor]:
        return self._graph_network(self.encoder.encode(batch))

    def _words(self, batch: list[Pieces]) -> Sequence[torch.Tensor]:
        from dream.verification.word_batch import WordBatch, tap_depths

        read = self.encoder.read(batch, tap_depths(self.encoder.layers))
        return self._head.predict(WordBatch.of(batch, read))

    def _by_words(self, pieces: Pieces, *arrays: np.ndarray) -> Judgement:
        logits, chances, likeness, weights = arrays
        case, claim, evidence = pieces.case, pieces.claim_words, pieces.evidence_words
        chances, likeness = chances[: len(claim)], likeness[: len(claim), : len(evidence)]
        is_refuted = LABELS[logits.argmax()] == REFUTES
        marks = find_marks(
            case.passage, claim, evidence, chances, likeness, self._head.threshold, is_refuted
        )
        rows, columns = case.claim_graph["nodes"], case.passage_graph["nodes"]
        attention = _attention(rows, columns, weights) if rows else None
        return Judgement.of_logits(
            logits.tolist(), wrong=marks, cut_at=pieces.cut_at, attention=attention
        )


def _by_graph(pieces: Pieces, logits: np.ndarray, weights: np.ndarray) -> Judgement:
    attention = _attention(pieces.claim_graph().nodes, pieces.evidence_graph().nodes, weights)
    return Judgement.of_logits(logits.tolist(), cut_at=pieces.cut_at, attention=attention)


def _attention(rows: list[int], columns: list[int], padded: Any) -> tuple[list, list, Any]:
    return rows, columns, padded[: len(rows), : len(columns)]
