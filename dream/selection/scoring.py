"""A sentence's score: the model's log-odds, plus what a search model tends to miss.

Nothing here depends on the rest of the corpus, so scores compare across claims and indexes.
"""

import math
from typing import Any

from dream.text.evidence import document_key, with_title
from dream.text.words import content_words, root

Sentence = dict[str, Any]

# Chosen by judgement, on the scale of the default selector's log-odds.
_OVERLAP_WEIGHT = 3.0
_TITLE_MATCH_WEIGHT = 3.0
_FIRST_LINE_WEIGHT = 0.5
# Below a trust of 1/e, a sentence is not read beside its equal from a trusted source.
_TRUST_WEIGHT = 8.0

# A logistic regression's, in units of the selector's score. benchmarks.fitting.hop_weights fits
# them again, in log-odds of being gold, which come to about half of these.
_HOP_WEIGHTS = {
    "relevance beyond the anchor's score": 0.22,
    "anchor's distance from the top": -0.5,
    "claim left unanswered": 1.9,
    "claim newly answered": 4.9,
    "unanswered part answered": 2.7,
    "link strength": 3.2,
    "first line": 2.0,
    "one-word title": -1.2,
    "names the anchor's subject": 0.9,
}
# Chosen by judgement: how far below the best sentence one with none of these features lies.
_HOP_DISTANCE = 5.2
_LEAST_HOP_DISTANCE = 0.01


def model_text(sentence: Sentence) -> str:
    return with_title(sentence["title"], sentence["text"])


def stems(text: str) -> set[str]:
    return set(map(root, content_words(text)))


def share(claim: set[str], covered: set[str]) -> float:
    return len(claim & covered) / len(claim) if claim else 0.0


def lexical_bonus(statement: str, sentence: Sentence) -> float:
    return (
        _OVERLAP_WEIGHT * share(stems(statement), stems(model_text(sentence)))
        + _TITLE_MATCH_WEIGHT * (sentence["title_match"] or 0)
        + _FIRST_LINE_WEIGHT * (sentence["line"] == 0)
    )


def trust_penalty(sentence: Sentence) -> float:
    return -_TRUST_WEIGHT * math.log(sentence["trust"] or 1)


def hop_score(
    statement: str, selected: list[Sentence], sentence: Sentence, relevance: float
) -> float:
    """A linked sentence's score, given its anchor. It never passes the best selected sentence."""
    features = hop_features(statement, selected, sentence, relevance)
    distance = _HOP_DISTANCE - sum(_HOP_WEIGHTS[name] * value for name, value in features.items())
    return selected[0]["score"] - max(_LEAST_HOP_DISTANCE, distance) - trust_penalty(sentence)


def hop_features(
    statement: str, selected: list[Sentence], sentence: Sentence, relevance: float
) -> dict[str, float]:
    anchor, top = selected[sentence["via"]], selected[0]["score"]
    claim, own = stems(statement), stems(model_text(sentence))
    unanswered = claim - stems(model_text(anchor))
    subject = stems((anchor["title"] or "").partition(" (")[0])
    return {
        "relevance beyond the anchor's score": relevance - anchor["score"],
        "anchor's distance from the top": top - anchor["score"],
        "claim left unanswered": share(claim, unanswered),
        "claim newly answered": share(claim, unanswered & own),
        "unanswered part answered": share(unanswered, own),
        "link strength": sentence["title_match"],
        "first line": sentence["line"] == 0,
        "one-word title": " " not in sentence["title"],
        "names the anchor's subject": bool(subject) and subject <= own,
    }


def best(sentences: list[Sentence], count: int) -> list[Sentence]:
    """The best sentences, each once. Rounding keeps a batch's float noise out of the order."""
    ranked = sorted(sentences, key=lambda s: (-round(s["score"], 3), document_key(s), s["line"]))
    unique: dict[tuple[str, str, int], Sentence] = {}
    for sentence in ranked:
        unique.setdefault((*document_key(sentence), sentence["line"]), sentence)
    return list(unique.values())[:count]
