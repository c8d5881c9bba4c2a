"""The `verify` stage, when `verifier.model` names a baseline."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from dream.baselines.extra import require_extra
from dream.baselines.model_folder import BaselineModel, is_baseline
from dream.baselines.names import FEATURE_MODELS, HEADS
from dream.baselines.pairs import Pair, titled_sentences
from dream.baselines.triples import TripleFinder, triples_from_roles
from dream.config import Settings
from dream.errors import InputError
from dream.labels import LABELS
from dream.verification.calibration import probabilities
from dream.verification.model_folder import VerifierModel
from dream.verification.passage import Row, sentences_to_read
from dream.verification.stages import NO_EVIDENCE, Verify


def verify_stage(settings: Settings) -> Verify:
    """The stage that runs `verifier.model`, whichever kind of model that is."""
    return VerifyByBaseline(settings) if is_baseline(settings.verifier.model) else Verify(settings)


class VerifyByBaseline(Verify):
    """Only the logits are the baseline's: the choice of sentences, calibration and flags stay."""

    reads = ("statement", "evidence", "roles")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.baseline = baseline = BaselineModel.resolve(self.settings.model)
        if baseline.labels != LABELS:
            raise InputError(
                f"{self.settings.model} only tells {' from '.join(baseline.labels)}, so it cannot "
                f"check claims; train {baseline.name} on pairs that have all three labels"
            )
        require_extra(baseline.name)
        self.wants_gpu = baseline.name not in FEATURE_MODELS
        self._triples = TripleFinder(settings.srl)

    @cached_property
    def model(self) -> VerifierModel:
        """The folder as one part, by whose digest a calibration knows it."""
        trained = () if self.baseline.name == "nli" else (self.baseline.name,)
        return VerifierModel(self.baseline.files, trained=trained)

    def identity(self) -> Mapping[str, Any]:
        return {**super().identity(), "baseline": sorted(self.revisions().values())}

    def revisions(self) -> Mapping[str, str]:
        return self.baseline.revisions()

    def notes(self) -> Mapping[str, Any]:
        return {**super().notes(), "baseline": self.baseline.name}

    def setup(self) -> None:
        from dream.baselines.classifiers import load_classifier

        self._classifier = load_classifier(self.baseline, self.settings)

    def __call__(self, table: pa.Table) -> pa.Table:
        from dream.verification.verifier import Reading

        rows = table.select(self.reads).to_pylist()
        positions = [sentences_to_read(row["evidence"], self.settings) for row in rows]
        pairs = {
            number: Pair(
                row["statement"],
                self._sentences(row["evidence"], positions[number]),
                triples_from_roles(row["statement"], row["roles"][0]),
            )
            for number, row in enumerate(rows)
            if positions[number]
        }
        verdicts = [NO_EVIDENCE] * len(rows)
        logits = self._logits(list(pairs.values())).tolist()
        for (number, pair), own in zip(pairs.items(), logits, strict=True):
            reading = Reading(own, positions[number], self._classifier.truncates(pair), None)
            verdicts[number] = self._verdict(rows[number], reading)
        return pa.Table.from_pylist(verdicts, self.writes)

    def stances(
        self, statements: Sequence[str], evidence: Sequence[Sequence[Row]]
    ) -> list[list[list[float]]]:
        """The baseline's own verdict on each sentence alone. Call `setup` first."""
        pairs = [
            Pair(statement, self._sentences(sentences, [position]))
            for statement, sentences in zip(statements, evidence, strict=True)
            for position in range(len(sentences))
        ]
        if self.baseline.name in FEATURE_MODELS:
            pairs = self._triples.complete(pairs)
        chances = probabilities(self._logits(pairs), np.full(len(pairs), np.nan), self.calibration)
        stances = iter(chances.tolist())
        return [[next(stances) for _ in sentences] for sentences in evidence]

    def _sentences(self, evidence: Sequence[Row], positions: Sequence[int]) -> tuple[str, ...]:
        """Pairs are learnt from without titles, and so are judged without them."""
        if self.baseline.name in HEADS:
            return titled_sentences(evidence, positions, self.settings)
        return tuple(evidence[position]["text"] for position in positions)

    def _logits(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self._classifier.logits(pairs) if pairs else np.empty((0, len(LABELS)))
