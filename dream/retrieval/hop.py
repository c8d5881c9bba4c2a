"""The second hop: from the best sentences to the pages that they link to or mention."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from dream.formats.trust import Trust
from dream.retrieval import lucene
from dream.retrieval.first_pass import Candidate, Scored, best_candidates, overlaps, word_weights
from dream.retrieval.passages import spaced
from dream.retrieval.search import Index, Page, trusted
from dream.retrieval.titles import QUALIFIED, name_of, namesakes_ahead, title_key, title_match
from dream.text.words import fold, words

# These limits were chosen by judgement.
_ANCHORS = 3
# A sentence this far below the best one starts no hop.
_ANCHOR_MARGIN = 4.0
_MOST_LINKS = 20
_MOST_MENTIONS = 14
_WEAKEST_MENTION = 0.2
_PAGES_FOR_A_LINK = 3
_PAGES_FOR_A_MENTION = 2
_CUE_WORDS = 5

# A logistic regression's, rounded; `python -m benchmarks.fitting.hop_weights` fits them again.
_UNANSWERED_WEIGHT = 3.0
_OVERLAP_WEIGHT = 3.5
_FIRST_LINE_WEIGHT = 2.7
_LINK_WEIGHT = 3.5
_RARE_NAME_WEIGHT = 3.7
_NAMES_ANCHOR_WEIGHT = 2.0
_ANCHOR_SCORE_WEIGHT = 0.5
# Chosen by judgement, watching recall in a corpus of Wikipedia's size.
_NAMESAKE_WEIGHT = 1.0
# By judgement too: half of the best linked sentences score less, and are hardly ever evidence.
_LEAST_SCORE = 7.0


class Linked(NamedTuple):
    # Best first.
    pages: list[str]
    # `via` is the position of the selected sentence that led to one, and `title_match` the strength
    # of the link.
    candidates: list[Candidate]


def follow_links(
    index: Index,
    statement: str,
    selected: Sequence[dict[str, Any]],
    count: int,
    trust: Trust,
    name: str | None = None,
) -> Linked:
    """The best `count` linked pages, and as many sentences at most that are worth scoring.

    Of several indexes, this is the one that evidence calls `name`.
    """
    weights = word_weights(statement, index.rarity)
    scored: list[Scored] = []
    via: dict[str, int] = {}
    for position, anchor in enumerate(selected[:_ANCHORS]):
        behind = selected[0]["score"] - anchor["score"]
        if behind > _ANCHOR_MARGIN:
            break
        if name and anchor["index"] != name:
            continue
        query = index.query(f"{statement} {anchor['text']}")
        for page in trusted(_targets(index, anchor, query), trust):
            if page.id != anchor["page"] and page.id not in via:
                via[page.id] = position
                page.title_match = _link_strength(page, anchor, weights)
                scored += _sentences(index, page, anchor, behind, weights)
    scored = _best_first(_less_for_namesakes(scored))
    candidates = best_candidates(scored, count, floor=_LEAST_SCORE)
    return Linked(
        list(dict.fromkeys(sentence.page.id for sentence in scored))[:count],
        [{**found, "via": via[found["page"]], "index": name} for found in candidates],
    )


def _best_first(scored: list[Scored]) -> list[Scored]:
    return sorted(scored, key=lambda sentence: (-sentence.score, sentence.page.id))


def _less_for_namesakes(scored: list[Scored]) -> list[Scored]:
    """A name means one page, so each further page of that name is less likely."""
    titles = {sentence.page.id: sentence.page.title for sentence in _best_first(scored)}
    ahead = dict(zip(titles, namesakes_ahead(titles.values()), strict=True))
    return [s._replace(score=s.score - _NAMESAKE_WEIGHT * ahead[s.page.id]) for s in scored]


def _sentences(
    index: Index, page: Page, anchor: dict[str, Any], behind: float, weights: dict[str, float]
) -> Iterator[Scored]:
    """A linked page is there to say what the anchor left unanswered, most often in line 0."""
    known = spaced(f"{anchor['title']} {anchor['text']}")
    unanswered = {stem: weight for stem, weight in weights.items() if stem not in known}
    unanswered_total = sum(unanswered.values()) or 1
    subject = f" {name_of(anchor['title']) or '?'} "
    page_score = (
        _LINK_WEIGHT * page.title_match
        + _RARE_NAME_WEIGHT * max(map(index.rarity, name_of(page.title).split()), default=0)
        - _ANCHOR_SCORE_WEIGHT * behind
    )
    for whole, new in zip(overlaps(page, weights), overlaps(page, unanswered), strict=True):
        yield whole._replace(
            score=page_score
            + _UNANSWERED_WEIGHT * new.score / unanswered_total
            + _OVERLAP_WEIGHT * whole.score
            + _FIRST_LINE_WEIGHT * (whole.line == 0)
            + _NAMES_ANCHOR_WEIGHT * (subject in whole.passage.lines[whole.line])
        )


def _link_strength(page: Page, anchor: dict[str, Any], weights: dict[str, float]) -> float:
    """A link is stronger just after a word of the claim, as in "directed by X"."""
    before, named, _ = f" {' '.join(words(anchor['text']))} ".partition(f" {name_of(page.title)} ")
    cue, subject = spaced(" ".join(before.split()[-_CUE_WORDS:])), spaced(anchor["title"])
    is_cued = bool(named) and any(stem in cue and stem not in subject for stem in weights)
    return 0.6 * page.title_match + 0.4 * is_cued


def _is_in_a_longer_name(spelling: str, text: str) -> bool:
    before, _, after = text.partition(spelling)
    return bool(re.search(r" [A-Z]\w+ $", before[-40:]) or re.match(r" [A-Z]", after))


def _targets(index: Index, anchor: dict[str, Any], query: lucene.Query) -> Iterator[Page]:
    if links := _links(index, anchor, query):
        for link in links[:_MOST_LINKS]:
            yield from _linked_page(index, link, query)
        return
    text_words, subject = frozenset(words(anchor["text"])), set(name_of(anchor["title"]).split())
    # A part of the subject's name, such as a surname, means the subject again.
    mentions = index.mentions(anchor["text"], tolerant=False)
    others = [mention for mention in mentions if not subject.issuperset(mention.name.split())]
    for mention in others[:_MOST_MENTIONS]:
        if mention.strength >= _WEAKEST_MENTION:
            discount = 0.2 if _is_in_a_longer_name(mention.spelling, anchor["text"]) else 1.0
            for page in index.named(mention.name, query, _PAGES_FOR_A_MENTION, scores=False):
                page.title_match = discount * title_match(
                    page.alias or page.title, mention, text_words
                )
                yield page


def _links(index: Index, anchor: dict[str, Any], query: lucene.Query) -> tuple[str, ...]:
    for passage in index.passages(anchor["page"], query).values():
        if sentence := passage.sentence(anchor["line"]):
            return sentence.links
    return ()


def _linked_page(index: Index, link: str, query: lucene.Query) -> list[Page]:
    """FEVER's dump has no redirects, so a link may miss its page by case or by a parenthetical."""
    key = title_key(link)
    # Among the pages of one name, the link's own words pick the right one.
    by_title = index.query(link.title()) if key.endswith(QUALIFIED) else query
    filed = index.filed_under(key, by_title, _PAGES_FOR_A_LINK, scores=False)
    exact = [page for page in filed if (page.alias or page.title)[1:] == link[1:]]
    found = (exact or index.named(name_of(link), query, 1, scores=False))[:1]
    for page in found:
        page.title_match = 1.0 if fold(page.alias or page.title) == fold(link) else 0.6
    return found
