"""The second hop: from the best sentences to the pages that they link to or mention."""

from collections.abc import Iterator, Sequence
from typing import Any

from dream.retrieval import lucene
from dream.retrieval.first_pass import Candidate, Scored, best_candidates, overlaps, word_weights
from dream.retrieval.passages import spaced
from dream.retrieval.search import Index, Page
from dream.retrieval.titles import QUALIFIED, title_key, title_match
from dream.text import fold, words

_ANCHORS = 2
# A sentence this far below the best one starts no hop.
_ANCHOR_MARGIN = 5.0
_MOST_TARGETS = 10
_PAGES_FOR_A_LINK = 3
_PAGES_FOR_A_MENTION = 2
_WEAKEST_MENTION = 0.35
_SENTENCES_FOR_A_PAGE = 2

_NEW_WORDS_WEIGHT = 1.0
_OVERLAP_WEIGHT = 0.5
_FIRST_LINE_WEIGHT = 0.35
_TARGET_WEIGHT = 0.4
_SECOND_ANCHOR_COST = 0.15


def second_hop(
    index: Index, statement: str, selected: Sequence[dict[str, Any]], count: int
) -> list[Candidate]:
    """Candidates from linked pages. `via` is the position in `selected` that led to each."""
    weights = word_weights(statement, index.rarity)
    scored: list[Scored] = []
    via: dict[str, int] = {}
    for position, anchor in enumerate(selected[:_ANCHORS]):
        if anchor["score"] < selected[0]["score"] - _ANCHOR_MARGIN:
            break
        known = spaced(f"{anchor['title']} {anchor['text']}")
        unanswered = {stem: weight for stem, weight in weights.items() if stem not in known}
        for page in _targets(index, anchor, index.query(f"{statement} {anchor['text']}")):
            if page.id != anchor["page"] and page.id not in via:
                via[page.id] = position
                scored += _sentences(page, weights, unanswered, _SECOND_ANCHOR_COST * position)
    return [{**found, "via": via[found["page"]]} for found in best_candidates(scored, count)]


def _sentences(
    page: Page, weights: dict[str, float], unanswered: dict[str, float], cost: float
) -> list[Scored]:
    """A linked page is there to say what the first sentence left open, most often in line 0."""
    scored = [
        new._replace(
            score=_NEW_WORDS_WEIGHT * new.score
            + _OVERLAP_WEIGHT * whole.score
            + _FIRST_LINE_WEIGHT * (new.line == 0)
            + _TARGET_WEIGHT * page.title_match
            - cost
        )
        for whole, new in zip(overlaps(page, weights), overlaps(page, unanswered), strict=True)
    ]
    return sorted(scored, key=lambda s: (-s.score, s.line))[:_SENTENCES_FOR_A_PAGE]


def _targets(index: Index, anchor: dict[str, Any], query: lucene.Query) -> Iterator[Page]:
    if links := _links(index, anchor, query):
        for link in links[: 2 * _MOST_TARGETS]:
            # The link's own words pick its page among those of one name.
            key = title_key(link)
            by_title = index.query(link.title()) if key.endswith(QUALIFIED) else query
            filed = index.filed_under(key, by_title, _PAGES_FOR_A_LINK)
            exact = [page for page in filed if page.title[1:] == link[1:]]
            # Dumps hold no redirects, so a link may miss its page by case or by a parenthetical.
            for page in (exact or index.named(key.removesuffix(QUALIFIED), query, 1))[:1]:
                page.title_match = 1.0 if fold(page.title) == fold(link) else 0.6
                yield page
        return
    text_words, own_name = (
        frozenset(words(anchor["text"])),
        title_key(anchor["title"]).removesuffix(QUALIFIED),
    )
    for mention in index.mentions(anchor["text"], tolerant=False)[:_MOST_TARGETS]:
        if mention.strength >= _WEAKEST_MENTION and mention.name != own_name:
            for page in index.named(mention.name, query, _PAGES_FOR_A_MENTION):
                page.title_match = title_match(page.title, mention, text_words)
                yield page


def _links(index: Index, anchor: dict[str, Any], query: lucene.Query) -> tuple[str, ...]:
    for passage in index.passages(anchor["page"], query).values():
        if sentence := passage.sentence(anchor["line"]):
            return sentence.links
    return ()
