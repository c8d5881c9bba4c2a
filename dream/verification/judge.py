"""What `verify` asks of a model, and DREAM as such a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from dream.config.verifier import VerifierSettings
from dream.verification.marks import Mark
from dream.verification.model_folder import (
    GRAPH,
    VerifierModel,
    at_shipped_revision,
    with_shipped_head,
)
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
    # The words that are likeliest to be wrong, whatever the verdict.
    marks: Sequence[Mark] = ()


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
    """An encoder, and over its states a word head or the paper's graph network, if it has one."""

    structure = "graph"
    wants_gpu = True

    def __init__(self, settings: VerifierSettings) -> None:
        self.settings = settings

    @property
    def model(self) -> VerifierModel:
        return self._chosen[0]

    @cached_property
    def _chosen(self) -> tuple[VerifierModel, str | None]:
        """The model, and why it has no shipped head where the settings ask for one."""
        settings, model = self.settings, VerifierModel.resolve(self.settings.model)
        if not settings.graph_network:
            return model.bare(), None
        if model.trained or model.calibration or not settings.word_head:
            return model, None
        is_bare_name = settings.model == model.encoder.name and not model.encoder.folder
        encoder = at_shipped_revision(model.encoder) if is_bare_name else model.encoder
        if not (shipped := with_shipped_head(encoder)):
            return model, f"none was trained on {model.encoder.name}@{model.encoder.revision[:12]}"
        for name in ("calibration", "passage_calibration"):
            calibration = getattr(settings, name)
            if (
                calibration != getattr(VerifierSettings(), name)
                and calibration.model != shipped.name
            ):
                return model, f"verifier.{name} was not fitted with it"
        return shipped, None

    @property
    def needs_structure(self) -> bool:
        return GRAPH in self.model.trained

    def identity(self) -> Mapping[str, Any]:
        return {}

    def revisions(self) -> Mapping[str, str]:
        return {part.name: part.revision for part in self.model.parts}

    def notes(self) -> Mapping[str, Any]:
        left_out = self._chosen[1]
        return {"word_head_left_out": left_out} if left_out else {}

    def load(self) -> None:
        from dream.verification.verifier import Verifier

        model = self.model
        self._verifier = Verifier(
            model.encoder, model.graph, self.settings, words=model.marks_words
        )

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
                reading.marks,
            )
            for (row, _), reading in zip(cases, self._verifier.read(passages), strict=True)
        ]


def _whole_matrix(attention: Attention, graph: Row) -> list[list[float]]:
    """A row for every claim node and a column for every evidence node, zero for those not read."""
    matrix = np.zeros((len(graph["claim"]["nodes"]), len(graph["evidence"]["nodes"])))
    matrix[np.ix_(attention.claim_nodes, attention.evidence_nodes)] = attention.weights
    return matrix.tolist()
