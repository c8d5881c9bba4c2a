"""The metrics of a run's summary, gathered as its rows stream past."""

from array import array
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from dream.evaluation.calibration import confidence_summary
from dream.evaluation.fever import (
    MAX_EVIDENCE,
    FeverScore,
    GoldEvidence,
    SentenceId,
    has_whole_set,
    is_verifiable,
)
from dream.evaluation.labels import label_scores
from dream.labels import GOLD_LABELS, LABELS, NO_CLAIM, NOT_ENOUGH_INFO, agrees

ERROR_KINDS = ("page_missed", "sentence_missed", "wrong_verdict")


def has_whole_page_set(gold: GoldEvidence, pages: Collection[str]) -> bool:
    return any(all(page in pages for page, _ in group) for group in gold)


class Tally:
    """A rejected row counts as NOT ENOUGH INFO with no evidence, as it does in the submission."""

    def __init__(self) -> None:
        self._score = FeverScore()
        self._with_gold_evidence = 0
        self._pages_found = 0
        self._confusion: Counter[tuple[str, str]] = Counter()
        self._errors = Counter(dict.fromkeys(ERROR_KINDS, 0))
        self._confidences, self._correct = array("f"), array("b")

    def add(
        self,
        label: str,
        gold: GoldEvidence,
        verdict: str | None,
        confidence: float | None,
        evidence: Sequence[SentenceId],
        pages: Collection[str],
    ) -> None:
        predicted = verdict or NOT_ENOUGH_INFO
        self._score.add(label, predicted, gold, evidence)
        self._confusion[label, predicted] += 1
        if confidence is not None and verdict != NO_CLAIM:
            self._confidences.append(confidence)
            self._correct.append(agrees(label, predicted))
        error = None if agrees(label, predicted) else "wrong_verdict"
        if is_verifiable(label) and gold:
            self._with_gold_evidence += 1
            pages_found = has_whole_page_set(gold, pages)
            self._pages_found += pages_found
            if not has_whole_set(gold, evidence[:MAX_EVIDENCE]):
                error = "sentence_missed" if pages_found else "page_missed"
        if error:
            self._errors[error] += 1

    def summary(self, *, has_evidence: bool = True, has_verdicts: bool = True) -> dict[str, Any]:
        """What can be measured: evidence metrics need gold evidence for every verifiable claim."""
        if not self._score.claims:
            return {}
        official = self._score.metrics()
        evidence_is_known = self._with_gold_evidence == self._score.verifiable > 0
        names = ["label_accuracy"] if has_verdicts else []
        if evidence_is_known and has_evidence:
            names += ["fever_score"] * has_verdicts + ["precision", "recall", "f1"]
        metrics = {name: official[name] for name in names}
        if evidence_is_known:
            metrics["page_recall"] = self._pages_found / self._with_gold_evidence
        summary: dict[str, Any] = {"labelled": self._score.claims, "metrics": metrics}
        if has_verdicts:
            scores = label_scores(self._confusion)
            metrics["balanced_accuracy"] = scores["balanced_accuracy"]
            summary["by_label"] = scores["by_label"]
            given = dict.fromkeys([*LABELS, *(verdict for _, verdict in self._confusion)])
            summary["confusion"] = {
                label: {verdict: self._confusion[label, verdict] for verdict in given}
                for label in GOLD_LABELS
                if label in LABELS or label in scores["by_label"]
            }
            if evidence_is_known:
                summary["errors"] = dict(self._errors)
        if self._confidences:
            summary["confidence"] = confidence_summary(self._confidences, self._correct)
        return summary
