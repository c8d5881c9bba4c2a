"""The `verify` stage."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from dream import tables
from dream.config import Settings
from dream.config.verifier import Calibration
from dream.labels import LABELS, NOT_ENOUGH_INFO
from dream.location import Location
from dream.runtime.checkpoints import Checkpoint
from dream.stage import Stage
from dream.verification.calibration import best_score, for_evidence, probabilities
from dream.verification.model_folder import GRAPH, VerifierModel, portable_name
from dream.verification.passage import Row, build_passage, passage_identity, sentences_to_read

if TYPE_CHECKING:
    from dream.verification.verifier import Attention, Reading

_LOW_TRUST = 0.5
NO_EVIDENCE = {
    "verdict": NOT_ENOUGH_INFO,
    "confidence": 1.0,
    **dict(zip(tables.PROBABILITY_COLUMNS, (0.0, 0.0, 1.0), strict=True)),
    "logits": [0.0] * len(LABELS),
    "evidence_read": [],
    "verify_flags": ["no_evidence"],
}


class Verify(Stage):
    name = "verify"
    version = 3
    reads = ("statement", "evidence", "graph")
    writes = tables.VERDICT
    wants_gpu = True

    def __init__(self, settings: Settings) -> None:
        self.settings = settings.verifier
        self._selector = settings.selector.model

    @cached_property
    def model(self) -> VerifierModel:
        model = VerifierModel.resolve(self.settings.model)
        if self.settings.graph_network:
            return model
        trained = tuple(part for part in model.trained if part != GRAPH)
        return dataclasses.replace(model, graph=None, trained=trained)

    @cached_property
    def selector_name(self) -> str:
        return portable_name(Checkpoint.resolve(self._selector))

    @cached_property
    def calibration(self) -> Calibration | None:
        """The one in the settings, else the model's own, provided that it is for this model."""
        for calibration in (self.settings.calibration, self.model.calibration):
            if calibration and calibration.model == self.model.name:
                if any(calibration.score_weights) and calibration.selector != self.selector_name:
                    return calibration.model_copy(update={"score_weights": (0.0, 0.0, 0.0)})
                return calibration
        return None

    def identity(self) -> Mapping[str, Any]:
        names = {"model", "selector", "fitted_on"}
        return {
            "model": [part.revision for part in self.model.parts],
            "precision": self.settings.precision,
            "int8": self.settings.int8,
            "passage": passage_identity(self.settings),
            "calibration": self.calibration and self.calibration.model_dump(exclude=names),
        }

    def locations(self) -> list[Location]:
        return [location for part in self.model.parts for location in part.locations()]

    def revisions(self) -> Mapping[str, str]:
        return {part.name: part.revision for part in self.model.parts}

    def trained_parts(self) -> list[str]:
        """Of "encoder" and "graph", those that are in use and that training changed."""
        return list(self.model.trained)

    def notes(self) -> Mapping[str, Any]:
        return {
            "trained_parts": self.trained_parts(),
            "calibrated_on": self.calibration and self.calibration.fitted_on,
        }

    def setup(self) -> None:
        from dream.verification.verifier import Verifier

        self._verifier = Verifier(self.model.encoder, self.model.graph, self.settings)

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = table.select(self.reads).to_pylist()
        passages = {
            number: build_passage(
                row["statement"], row["evidence"], row["graph"], positions, self.settings
            )
            for number, row in enumerate(rows)
            if (positions := sentences_to_read(row["evidence"], self.settings))
        }
        readings = dict(zip(passages, self._verifier.read(list(passages.values())), strict=True))
        verdicts = [
            self._verdict(row, readings[number]) if number in readings else NO_EVIDENCE
            for number, row in enumerate(rows)
        ]
        return pa.Table.from_pylist(verdicts, self.writes)

    def stances(
        self, statements: Sequence[str], evidence: Sequence[Sequence[Row]]
    ) -> list[list[list[float]]]:
        """What each sentence alone says of its claim: (claims, sentences, 3), in LABELS' order.

        These come from the encoder's own head, whether or not there is a graph network.
        Call `setup` first.
        """
        passages = [
            build_passage(statement, sentences, None, [position], self.settings)
            for statement, sentences in zip(statements, evidence, strict=True)
            for position in range(len(sentences))
        ]
        logits = np.array(self._verifier.encoder_logits(passages)).reshape(-1, len(LABELS))
        calibration = None if self.model.graph else self.calibration
        stances = iter(probabilities(logits, np.full(len(logits), np.nan), calibration).tolist())
        return [[next(stances) for _ in sentences] for sentences in evidence]

    def _verdict(self, row: Row, reading: Reading) -> dict[str, Any]:
        score = np.array([best_score(row["evidence"])])
        calibration = for_evidence(self.calibration, row["evidence"])
        [chances] = probabilities(np.array([reading.logits]), score, calibration)
        read = [row["evidence"][position] for position in reading.sentences]
        is_doubtful = max((s.get("trust") or 1 for s in read), default=1) < _LOW_TRUST
        return {
            "verdict": LABELS[chances.argmax()],
            "confidence": chances.max(),
            **dict(zip(tables.PROBABILITY_COLUMNS, chances, strict=True)),
            "logits": reading.logits,
            "evidence_read": reading.sentences,
            "attention": reading.attention and _whole_matrix(reading.attention, row["graph"]),
            "verify_flags": ["truncated"] * reading.truncated + ["low_trust"] * is_doubtful,
        }


def _whole_matrix(attention: Attention, graph: Row) -> list[list[float]]:
    """A row for every claim node and a column for every evidence node, zero for those not read."""
    matrix = np.zeros((len(graph["claim"]["nodes"]), len(graph["evidence"]["nodes"])))
    matrix[np.ix_(attention.claim_nodes, attention.evidence_nodes)] = attention.weights
    return matrix.tolist()
