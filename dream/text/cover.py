"""How much of a claim some sentences cover, by the words that they share with it.

The numbers here were chosen by judgement.
"""

import functools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from dream.text.words import STOP_WORDS, fold, root

Terms = frozenset[str]

# A number keeps its decimals and loses its thousands' commas. A lone capital is a name: "plan A".
# Chinese and Japanese count by characters, and the vowel signs of India's scripts as letters.
_TOKEN = re.compile(
    r"\d+(?:,\d{3})*(?:\.\d+)?|(?<=\w )[A-HJ-Z]\b|[\u3040-\u9fff]"
    r"|(?:[^\W\d_]|[\u0900-\u0963\u0980-\u0dff]){2,}"
)
# Indexes keep these, but they say no more of a subject than "will" does.
_SILENT = STOP_WORDS | {"shall", "must"}
_NUMBERS = {
    word: str(number)
    for number, word in enumerate(
        "two three four five six seven eight nine ten eleven twelve".split(),  # noqa: SIM905
        2,
    )
}


@functools.lru_cache(1 << 16)
def _term(token: str) -> str | None:
    if token[0].isdigit():
        number = token.replace(",", "")
        return (number.rstrip("0").rstrip(".") if "." in number else number).lstrip("0") or "0"
    if len(token) == 1:
        return token
    word = fold(token)
    return None if word in _SILENT else _NUMBERS.get(word, root(word))


def terms(text: str) -> Terms:
    """The numbers and content words of `text`, in a form that their inflections share."""
    return frozenset(filter(None, map(_term, _TOKEN.findall(text))))


def exact_terms(text: str) -> Terms:
    """Those of the numbers and names, which a paraphrase would keep."""
    exact = (t[0] for t in _TOKEN.finditer(text) if _is_exact(t))
    return frozenset(filter(None, map(_term, exact)))


def _is_exact(token: re.Match[str]) -> bool:
    opens = (
        not token.string[max(0, token.start() - 3) : token.start()].strip(' "(')[-1:].strip(".:")
    )
    return token[0][0].isdigit() or (token[0][0].isupper() and not opens)


def sentence_terms(sentence: Mapping[str, Any]) -> Terms:
    """A sentence counts as holding its title and its heading."""
    return terms(" ".join(filter(None, map(sentence.get, ("title", "heading", "text")))))


def word_count(text: str) -> int:
    return text.count(" ") + 1


def shares(frequencies: Mapping[str, int], sentences: int) -> dict[str, float]:
    """Each term's share of the whole. One that fewer of the `sentences` hold has more."""
    rarity = {term: math.log1p(sentences / count) for term, count in sorted(frequencies.items())}
    total = sum(rarity.values())
    return {term: weight / total for term, weight in rarity.items()}


def covering(
    claim: Terms, sentences: Sequence[Terms], most: int, costs: Sequence[float] | None = None
) -> list[int]:
    """Positions of sentences, each covering most of what the ones before it left uncovered.

    A sentence's cost is taken off the share that it covers. One that gains nothing is left out.
    """
    held = [claim & sentence for sentence in sentences]
    left = shares(Counter(term for found in held for term in found), len(held))
    chosen: list[int] = []
    while left and len(chosen) < most:
        gains = [
            round(weight_of(found, left) - (costs[position] if costs else 0), 6)
            for position, found in enumerate(held)
        ]
        if (gain := max(gains)) <= 0:
            break
        chosen.append(gains.index(gain))
        left = {term: weight for term, weight in left.items() if term not in held[chosen[-1]]}
    return chosen


def weight_of(found: Iterable[str], weights: Mapping[str, float]) -> float:
    return math.fsum(weights.get(term, 0.0) for term in found)


def repeats(
    sentence: Mapping[str, Any], others: Collection[Mapping[str, Any]], claim: Terms
) -> bool:
    """Whether one of `others` has its very words, under a title that says as much of the claim."""
    text, vital = _wording(sentence), claim & sentence_terms(sentence)
    return any(_wording(other) == text and vital <= sentence_terms(other) for other in others)


def _wording(sentence: Mapping[str, Any]) -> list[str]:
    return sentence["text"].casefold().rstrip(" .").split()
