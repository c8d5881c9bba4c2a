"""The four metrics of the SimpleLSTM paper's Table 3."""

from collections.abc import Sequence


def label_scores(
    gold: Sequence[str | None], predicted: Sequence[str], labels: Sequence[str]
) -> dict[str, float]:
    """With two `labels`, those of the first; with three, the mean over them."""
    from sklearn.metrics import accuracy_score, precision_recall_fscore_support

    counted = list(labels[:1] if len(labels) == 2 else labels)
    precision, recall, f1, _ = precision_recall_fscore_support(
        gold, predicted, labels=counted, average="macro", zero_division=0
    )
    return {
        "label_accuracy": float(accuracy_score(gold, predicted)),
        "label_precision": float(precision),
        "label_recall": float(recall),
        "label_f1": float(f1),
    }
