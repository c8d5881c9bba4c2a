"""FEVER's official metrics (Thorne et al. 2018), one claim at a time.

They agree with the official scorer, except that F1 is 0 where that one divides by zero.
Submissions spell accents decomposed, as FEVER's gold does. Where a gold file of your own composes
them, either spelling counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from dream.formats.fever import same_page_key
from dream.labels import NOT_ENOUGH_INFO, UNSUPPORTED, agrees

MAX_EVIDENCE = 5

SentenceId = tuple[str, int]
# Alternative sets of sentences; any one whole set is enough.
GoldEvidence = Sequence[Sequence[SentenceId]]


def labels_match(label: str, predicted: str) -> bool:
    return label.upper() == predicted.upper() or agrees(label, predicted.upper())


def is_verifiable(label: str) -> bool:
    return label.upper() not in (NOT_ENOUGH_INFO, UNSUPPORTED)


def has_whole_set(gold: GoldEvidence, predicted: Sequence[SentenceId]) -> bool:
    return any(all(sentence in predicted for sentence in group) for group in gold)


def is_strictly_correct(
    label: str, predicted_label: str, gold: GoldEvidence, predicted: Sequence[SentenceId]
) -> bool:
    """The label is right, and so is the evidence where the label needs any."""
    return labels_match(label, predicted_label) and (
        not is_verifiable(label) or has_whole_set(gold, predicted)
    )


def evidence_precision(gold: GoldEvidence, predicted: Sequence[SentenceId]) -> float:
    relevant = {sentence for group in gold for sentence in group}
    return (
        sum(sentence in relevant for sentence in predicted) / len(predicted) if predicted else 1.0
    )


def evidence_recall(gold: GoldEvidence, predicted: Sequence[SentenceId]) -> float:
    return float(not gold or has_whole_set(gold, predicted))


@dataclass
class FeverScore:
    """Running totals. Evidence counts only for claims whose gold label is verifiable."""

    max_evidence: int | None = MAX_EVIDENCE
    claims: int = 0
    verifiable: int = 0
    _correct: int = 0
    _strictly_correct: int = 0
    _precision: float = 0.0
    _recall: float = 0.0

    def add(
        self, label: str, predicted_label: str, gold: GoldEvidence, predicted: Sequence[SentenceId]
    ) -> None:
        spelt = {page for group in gold for page, _ in group if page}
        either = {page: same_page_key(page) for page in spelt}
        gold = [[(either.get(page, page), line) for page, line in group] for group in gold]
        predicted = [(either.get(page, page), line) for page, line in predicted][
            : self.max_evidence
        ]
        self.claims += 1
        self._correct += labels_match(label, predicted_label)
        self._strictly_correct += is_strictly_correct(label, predicted_label, gold, predicted)
        if is_verifiable(label):
            self.verifiable += 1
            self._precision += evidence_precision(gold, predicted)
            self._recall += evidence_recall(gold, predicted)

    def metrics(self) -> dict[str, float]:
        precision = self._precision / self.verifiable if self.verifiable else 1.0
        recall = self._recall / self.verifiable if self.verifiable else 0.0
        return {
            "label_accuracy": self._correct / self.claims,
            "fever_score": self._strictly_correct / self.claims,
            "precision": precision,
            "recall": recall,
            "f1": 2 * precision * recall / (precision + recall) if precision + recall else 0.0,
        }
