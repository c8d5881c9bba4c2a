"""How well each label is found, which accuracy hides where one label is rare."""

from collections import Counter
from typing import Any

from dream.labels import GOLD_LABELS, agrees


def label_scores(confusion: Counter[tuple[str, str]]) -> dict[str, Any]:
    """`balanced_accuracy`, and `by_label` the `count`, `precision` and `recall` of each in use.

    `confusion` counts pairs of a gold label and a verdict. A label never given has no precision.
    """
    by_label = {}
    for label in GOLD_LABELS:
        own = {pair: count for pair, count in confusion.items() if pair[0] == label}
        given = {pair: count for pair, count in confusion.items() if agrees(label, pair[1])}
        if total := sum(own.values()):
            right = sum(count for pair, count in given.items() if agrees(*pair))
            by_label[label] = {
                "count": total,
                "precision": right / sum(given.values()) if any(given.values()) else None,
                "recall": sum(n for pair, n in own.items() if agrees(*pair)) / total,
            }
    recalls = [scores["recall"] or 0.0 for scores in by_label.values()]
    return {"balanced_accuracy": sum(recalls) / len(recalls), "by_label": by_label}
