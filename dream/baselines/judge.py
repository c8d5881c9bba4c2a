"""Any baseline, as a judge for the `verify` stage."""

from collections.abc import Mapping, Sequence
from typing import Any

from dream.baselines.extra import require_extra
from dream.baselines.model_folder import BaselineModel
from dream.baselines.names import FEATURE_MODELS, HEADS
from dream.baselines.pairs import Pair, titled_sentences
from dream.baselines.triples import triples_from_roles
from dream.config.verifier import VerifierSettings
from dream.errors import InputError
from dream.labels import LABELS
from dream.verification.judge import Case, Judgement
from dream.verification.model_folder import VerifierModel
from dream.verification.passage import Row


class Baseline:
    structure = "roles"
    needs_structure = True

    def __init__(self, settings: VerifierSettings) -> None:
        self.settings = settings
        self.baseline = baseline = BaselineModel.resolve(settings.model)
        if baseline.labels != LABELS:
            raise InputError(
                f"{settings.model} only tells {' from '.join(baseline.labels)}, so it cannot "
                f"check claims; train {baseline.name} on pairs that have all three labels"
            )
        require_extra(baseline.name)
        self.wants_gpu = baseline.name not in FEATURE_MODELS
        # The folder as one part, by whose digest a calibration knows it.
        trained = () if baseline.name == "nli" else (baseline.name,)
        self.model = VerifierModel(baseline.files, trained=trained)

    def identity(self) -> Mapping[str, Any]:
        return {"baseline": sorted(self.revisions().values())}

    def revisions(self) -> Mapping[str, str]:
        return self.baseline.revisions()

    def notes(self) -> Mapping[str, Any]:
        return {"baseline": self.baseline.name}

    def load(self) -> None:
        from dream.baselines.classifiers import load_classifier

        self._classifier = load_classifier(self.baseline, self.settings)

    def __call__(self, cases: Sequence[Case]) -> list[Judgement]:
        pairs = [self._pair(*case) for case in cases]
        logits = self._classifier.logits(pairs).tolist()
        return [
            Judgement(own, positions, self._classifier.truncates(pair))
            for (_, positions), pair, own in zip(cases, pairs, logits, strict=True)
        ]

    def _pair(self, row: Row, positions: Sequence[int]) -> Pair:
        """Pairs are learnt from without titles, and so are judged without them."""
        sentences = tuple(row["evidence"][position]["text"] for position in positions)
        if self.baseline.name in HEADS:
            sentences = titled_sentences(row["evidence"], positions, self.settings)
        triples = triples_from_roles(row["statement"], row["roles"][0])
        return Pair(row["statement"], sentences, triples)
