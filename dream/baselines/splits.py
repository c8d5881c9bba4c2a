"""The 80/10/10 split of labelled pairs, and the four scores of the SimpleLSTM paper's Table 3."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from dream.baselines.pairs import Pair
from dream.text.words import words


class Split(NamedTuple):
    train: list[Pair]
    validation: list[Pair]
    test: list[Pair]


def claim_key(pair: Pair) -> str:
    """Claims that differ only in case or punctuation are the same claim."""
    return " ".join(words(pair.claim))


def split_pairs(pairs: Sequence[Pair], method: str, seed: int) -> Split:
    """`method` is "random", which is the paper's, or "disjoint", which keeps a claim together."""
    groups: dict[object, list[Pair]] = {}
    for row, pair in enumerate(pairs):
        groups.setdefault(claim_key(pair) if method == "disjoint" else row, []).append(pair)
    shuffled = list(groups.values())
    random.Random(seed).shuffle(shuffled)
    split, tenth = Split([], [], []), len(pairs) // 10
    for group in shuffled:
        unfilled = (side for side in (split.test, split.validation) if len(side) < tenth)
        next(unfilled, split.train).extend(group)
    return split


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
