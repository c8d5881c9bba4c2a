"""A sentence's score: the model's log-odds, plus what a search model tends to miss.

Nothing here depends on the rest of the corpus, so scores compare across claims and indexes.
"""

from typing import Any

from dream.text import content_words, with_title

Sentence = dict[str, Any]

_STEM_LETTERS = 5

_OVERLAP_WEIGHT = 3.0
_TITLE_MATCH_WEIGHT = 3.0
_FIRST_LINE_WEIGHT = 0.5


def model_text(sentence: Sentence) -> str:
    return with_title(sentence["title"], sentence["text"])


def stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:_STEM_LETTERS] for word in content_words(text)}


def share(claim: set[str], covered: set[str]) -> float:
    return len(claim & covered) / len(claim) if claim else 0.0


def lexical_bonus(statement: str, sentence: Sentence) -> float:
    return (
        _OVERLAP_WEIGHT * share(stems(statement), stems(model_text(sentence)))
        + _TITLE_MATCH_WEIGHT * sentence["title_match"]
        + _FIRST_LINE_WEIGHT * (sentence["line"] == 0)
    )


def hop_score(statement: str, anchor: Sentence, sentence: Sentence, relevance: float) -> float:
    """A linked sentence is worth what the sentence that led to it is, less what it fails to add."""
    claim = stems(statement)
    added = share(claim, stems(model_text(sentence)) - stems(model_text(anchor)))
    return anchor["score"] + min(-0.01, -7 + 8 * added + 0.2 * relevance + (sentence["line"] == 0))


def best(sentences: list[Sentence], count: int) -> list[Sentence]:
    """The best sentences, each once. Rounding keeps a batch's float noise out of the order."""
    ranked = sorted(sentences, key=lambda s: (-round(s["score"], 3), s["page"], s["line"]))
    unique: dict[tuple[str, int], Sentence] = {}
    for sentence in ranked:
        unique.setdefault((sentence["page"], sentence["line"]), sentence)
    return list(unique.values())[:count]
