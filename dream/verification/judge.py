"""What `verify` asks of a model, and DREAM as such a model."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from dream.config.verifier import VerifierSettings
from dream.verification.model_folder import GRAPH, VerifierModel
from dream.verification.passage import Row, build_passage

if TYPE_CHECKING:
    from dream.verification.verifier import Attention

# A row of the pipeline, and the positions in its `evidence` of the sentences to read: at least one.
Case = tuple[Row, Sequence[int]]


class Judgement(NamedTuple):
    # In the order of LABELS.
    logits: list[float]
    evidence_read: Sequence[int]
    truncated: bool
    attention: list[list[float]] | None = None


class Judge(Protocol):
    """Turns a claim and some sentences into logits. Building one loads nothing."""

    # The column that it reads besides `statement` and `evidence`.
    structure: str
    wants_gpu: bool

    @property
    def model(self) -> VerifierModel: ...

    @property
    def needs_structure(self) -> bool:
        """Whether that column matters even to a single sentence."""

    def identity(self) -> Mapping[str, Any]:
        """What decides its logits, other than `model` and the verifier's settings."""

    def revisions(self) -> Mapping[str, str]: ...

    def notes(self) -> Mapping[str, Any]: ...

    def load(self) -> None: ...

    def __call__(self, cases: Sequence[Case]) -> list[Judgement]: ...


class Dream:
    """An encoder, and the graph network over its states once that is trained."""

    structure = "graph"
    wants_gpu = True

    def __init__(self, settings: VerifierSettings) -> None:
        self.settings = settings

    @cached_property
    def model(self) -> VerifierModel:
        model = VerifierModel.resolve(self.settings.model)
        if self.settings.graph_network:
            return model
        trained = tuple(part for part in model.trained if part != GRAPH)
        return dataclasses.replace(model, graph=None, trained=trained)

    @property
    def needs_structure(self) -> bool:
        return self.model.graph is not None

    def identity(self) -> Mapping[str, Any]:
        return {}

    def revisions(self) -> Mapping[str, str]:
        return {part.name: part.revision for part in self.model.parts}

    def notes(self) -> Mapping[str, Any]:
        return {}

    def load(self) -> None:
        from dream.verification.verifier import Verifier

        self._verifier = Verifier(self.model.encoder, self.model.graph, self.settings)

    def __call__(self, cases: Sequence[Case]) -> list[Judgement]:
        passages = [
            build_passage(row["statement"], row["evidence"], row["graph"], positions, self.settings)
            for row, positions in cases
        ]
        return [
            Judgement(
                reading.logits,
                reading.sentences,
                reading.truncated,
                reading.attention and _whole_matrix(reading.attention, row["graph"]),
            )
            for (row, _), reading in zip(cases, self._verifier.read(passages), strict=True)
        ]


def _whole_matrix(attention: Attention, graph: Row) -> list[list[float]]:
    """A row for every claim node and a column for every evidence node, zero for those not read."""
    matrix = np.zeros((len(graph["claim"]["nodes"]), len(graph["evidence"]["nodes"])))
    matrix[np.ix_(attention.claim_nodes, attention.evidence_nodes)] = attention.weights
    return matrix.tolist()
