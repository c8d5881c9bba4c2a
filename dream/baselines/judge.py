"""Any baseline, as a judge."""

from collections.abc import Mapping, Sequence
from typing import Any

from dream.baselines.model_folder import BaselineModel
from dream.baselines.names import FEATURE_MODELS, HEADS, require_extra
from dream.baselines.pairs import Pair, titled_sentences
from dream.baselines.triples import triples_from_roles
from dream.config.verifier import VerifierSettings
from dream.errors import InputError
from dream.judge import Case, Judge, Judgement
from dream.labels import LABELS
from dream.runtime.location import Location


class Baseline(Judge):
    needs = ("roles",)
    is_free, marks_words = True, False

    def __init__(self, settings: VerifierSettings) -> None:
        self.settings, self.model = settings, BaselineModel.resolve(settings.model)
        self.name, self.max_tokens = self.model.name, settings.max_tokens
        if self.model.labels != LABELS:
            raise InputError(
                f"{settings.model} only tells {' from '.join(self.model.labels)}, so it cannot "
                f"check claims; train {self.name} on pairs that have all three labels"
            )
        require_extra(self.name)
        self.wants_gpu = self.name not in FEATURE_MODELS

    def identity(self) -> Mapping[str, Any]:
        return {"baseline": sorted(self.revisions().values()), **self.settings.encoding}

    @property
    def calibration_key(self) -> str:
        return self.model.files.portable_name

    def locations(self) -> list[Location]:
        return self.model.files.locations()

    def revisions(self) -> Mapping[str, str]:
        return self.model.revisions()

    def notes(self) -> Mapping[str, Any]:
        return {"baseline": self.name, "trained_parts": [self.name] * (self.name != "nli")}

    def setup(self) -> None:
        from dream.baselines.classifiers import load_classifier

        self._classifier = load_classifier(self.model, self.settings)

    def __call__(self, cases: Sequence[Case]) -> list[Judgement]:
        pairs = list(map(self._pair, cases))
        return [
            Judgement.of_logits(
                logits, cut_at=len(case.passage) if self._classifier.truncates(pair) else None
            )
            for case, pair, logits in zip(
                cases, pairs, self._classifier.logits(pairs).tolist(), strict=True
            )
        ]

    def _pair(self, case: Case) -> Pair:
        """Pairs are learnt from without titles, and so are judged without them."""
        bare = tuple(case.passage[start:end] for start, end in case.sentences)
        sentences = titled_sentences(case) if self.name in HEADS else bare
        return Pair(case.claim, sentences, triples_from_roles(case.claim, case.roles))
