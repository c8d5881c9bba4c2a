"""DREAM as a judge: an encoder, and over its states a word head or the paper's graph network."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dream.judge import Case, Judge, Judgement
from dream.labels import LABELS, REFUTES
from dream.runtime.location import Location
from dream.verification.marks import find_marks
from dream.verification.pieces import Pieces

if TYPE_CHECKING:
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
        self.encoder = shared_encoder(self.model.encoder, self.settings, logits_only=not network)
        device = self.encoder.classifier.device
        if network and self.marks_words:
            self._head = WordHead.load(network.path()).to(device)
        elif network:
            # Importing torch-geometric takes seconds that the other models need not spend.
            from dream.verification.graph_network import GraphNetwork

            self._graph_network = GraphNetwork.load(network.path()).to(device)

    def __call__(self, cases: Sequence[Case]) -> list[Judgement]:
        if self.model.graph:
            return self.encoder.map(self._by_words if self.marks_words else self._by_graph, cases)
        # Fetched only at the end, so that each batch is padded while a GPU is at the one before.
        found = self.encoder.map(self._by_encoder, cases)
        return [Judgement.of_logits(logits.tolist(), cut_at=cut_at) for logits, cut_at in found]

    def _by_encoder(self, batch: list[Pieces]) -> list[tuple[torch.Tensor, int | None]]:
        return list(zip(self.encoder(batch), (pieces.cut_at for pieces in batch), strict=True))

    def _by_words(self, batch: list[Pieces]) -> list[Judgement]:
        from dream.verification.word_batch import WordBatch

        states = self.encoder.word_states(batch)
        words, judgements = WordBatch.of(states, states[0].logits.device), []
        for pieces, claim, evidence, logits, chances, likeness, weights in zip(
            batch, words.claim_words, words.evidence_words, *self._head.predict(words), strict=True
        ):
            case, is_refuted = pieces.case, LABELS[logits.argmax()] == REFUTES
            chances, likeness = chances[: len(claim)], likeness[: len(claim), : len(evidence)]
            marks = find_marks(
                case.passage, claim, evidence, chances, likeness, self._head.threshold, is_refuted
            )
            rows, columns = case.claim_graph["nodes"], case.passage_graph["nodes"]
            attention = _attention(rows, columns, weights) if rows else None
            judgements.append(
                Judgement.of_logits(
                    logits.tolist(), wrong=marks, cut_at=pieces.cut_at, attention=attention
                )
            )
        return judgements

    def _by_graph(self, batch: list[Pieces]) -> list[Judgement]:
        encoded = self.encoder.encode(batch)
        all_logits, all_weights = self._graph_network(encoded)
        return [
            Judgement.of_logits(
                logits,
                cut_at=pieces.cut_at,
                attention=_attention(states.claim.nodes, states.evidence.nodes, weights),
            )
            for pieces, states, logits, weights in zip(
                batch, encoded, all_logits.tolist(), all_weights.cpu().numpy(), strict=True
            )
        ]


def _attention(rows: list[int], columns: list[int], padded: Any) -> tuple[list, list, Any]:
    return rows, columns, padded[: len(rows), : len(columns)]
