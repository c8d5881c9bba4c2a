"""The 80/10/10 split of labelled pairs."""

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
