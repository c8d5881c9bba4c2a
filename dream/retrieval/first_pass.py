"""The cheap first pass: word overlap picks the sentences that are worth a model's time."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from dream.retrieval.passages import Passage, spaced
from dream.retrieval.search import Page
from dream.text.words import content_words, root

Candidate = dict[str, Any]

# Chosen by judgement, on the claims that benchmarks/accuracy/evidence_recall.py sets aside.
_MOST_WORDS = 64
_TITLE_MATCH_WEIGHT = 0.5
_PAGE_WEIGHT = 0.1
_FIRST_LINE_WEIGHT = 0.3
_TRUST_WEIGHT = 0.2
# These two by `python -m benchmarks.accuracy.evidence_recall --claims scifact/train`.
_NEAR_WEIGHT = 0.3
# What a word counts for that only the title has, unless the claim names the page.
_LOOSE_TITLE_SHARE = 0.5


class Scored(NamedTuple):
    score: float
    page: Page
    passage: Passage
    line: int


def probe(word: str) -> str:
    """What to look for in `spaced` text to find the word in any inflection."""
    if word.isdigit() or len(word) < 3:
        return f" {word} "
    return f" {root(word)}"


def word_weights(text: str, rarity: Callable[[str], float], total: float = 1) -> dict[str, float]:
    """A probe for each word of a claim, and its share of `total`."""
    weights = {probe(word): rarity(word) for word in content_words(text)[:_MOST_WORDS]}
    scale = total / (sum(weights.values()) or 1)
    return {stem: weight * scale for stem, weight in weights.items()}


def overlaps(page: Page, weights: dict[str, float]) -> Iterator[Scored]:
    """The weight that each sentence covers. A sentence counts as holding its page's title."""
    title = spaced(page.title)
    rest = [(stem, weight) for stem, weight in weights.items() if stem not in title]
    in_title = sum(weight for stem, weight in weights.items() if stem in title)
    for passage in page.passages.values():
        for line, text in passage.lines.items():
            covered = sum([weight for stem, weight in rest if stem in text])
            yield Scored(in_title + covered, page, passage, line)


def _document_overlaps(page: Page, weights: dict[str, float]) -> Iterator[Scored]:
    """Like `overlaps`, where titles may be statements and texts define abbreviations."""
    defined = (pair for passage in page.passages.values() for pair in passage.abbreviations)
    aliases = [
        (said, meant)
        for pair in dict.fromkeys(defined)
        for said, meant in (pair, pair[::-1])
        if any(stem in meant for stem in weights)
    ]

    def spelt_out(text: str) -> str:
        return text + "".join([meant for said, meant in aliases if said in text])

    title = spelt_out(spaced(page.title))
    share = _LOOSE_TITLE_SHARE + (1 - _LOOSE_TITLE_SHARE) * page.title_match
    worth = [(stem, weight, weight * share * (stem in title)) for stem, weight in weights.items()]
    for passage in page.passages.values():
        for line, text in passage.lines.items():
            text = spelt_out(text)
            covered = sum([said if stem in text else unsaid for stem, said, unsaid in worth])
            yield Scored(covered, page, passage, line)


def first_pass(
    pages: Iterable[Page], weights: dict[str, float], *, in_documents: bool = False
) -> list[Scored]:
    scored, overlapping = [], _document_overlaps if in_documents else overlaps
    for page in pages:
        bonus = _TITLE_MATCH_WEIGHT * page.title_match + _PAGE_WEIGHT * page.score
        bonus += _TRUST_WEIGHT * math.log(page.trust or 1)
        # In a long page many sentences share words with the claim by chance.
        opening = _FIRST_LINE_WEIGHT * page.title_match * min(len(page.passages), 3)
        for score, _, passage, line in overlapping(page, weights):
            score += _NEAR_WEIGHT * page.near.get(line, 0.0)
            scored.append(Scored(score + bonus + opening * (line == 0), page, passage, line))
    return scored


def best_candidates(
    scored: Iterable[Scored], count: int | None, *, floor: float = -math.inf, least: int = 0
) -> list[Candidate]:
    """The best sentences, by page and line: scores move with the corpus, and must not show.

    Those that score below `floor` are taken only to make up `least`.
    """
    chosen: dict[tuple[str, int], Candidate] = {}
    for score, page, passage, line in sorted(scored, key=lambda s: (-s.score, s.page.id, s.line)):
        if len(chosen) == count or (score < floor and len(chosen) >= least):
            break
        if (page.id, line) not in chosen and (sentence := passage.sentence(line)):
            chosen[page.id, line] = {
                "page": page.id,
                "line": line,
                "title": page.title,
                "text": sentence.text,
                "source": passage.document.source,
                "trust": page.trust,
                "heading": sentence.heading,
                "page_number": sentence.page_number,
                "title_match": page.title_match,
            }
    return [chosen[key] for key in sorted(chosen)]
