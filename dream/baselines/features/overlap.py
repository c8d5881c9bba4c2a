"""Measures of how much two texts share. Each is 0 where a text is empty."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from dream.text.words import content_words, words

# Words that agree in this many letters count as forms of one: "directed", "director".
_STEM_LETTERS = 5


def jaccard(first: Iterable[object], second: Iterable[object]) -> float:
    first, second = set(first), set(second)
    return len(first & second) / max(len(first | second), 1)


def count_cosine(first: Iterable[str], second: Iterable[str]) -> float:
    left, right = Counter(first), Counter(second)
    lengths = math.hypot(*left.values()) * math.hypot(*right.values())
    return sum(count * right[word] for word, count in left.items()) / (lengths or 1)


def stems(text: Sequence[str]) -> set[str]:
    return {word[:_STEM_LETTERS] for word in text}


def share_present(phrase: str, present: Collection[str]) -> float:
    """The share of the phrase's `stems` that are `present`. Stop words count only on their own."""
    wanted = stems(content_words(phrase) or words(phrase))
    return sum(stem in present for stem in wanted) / max(len(wanted), 1)
