"""Training examples from the index: a claim's gold evidence, among what retrieval finds for it."""

import random
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

from dream.config.evidence import RetrievalSettings
from dream.formats.fever import same_page_key
from dream.retrieval.first_pass import Candidate, Scored, best_candidates, first_pass, word_weights
from dream.retrieval.search import PAGES_FOR_A_RANKER, Index, Page, opening
from dream.retrieval.titles import QUALIFIED

_HARD_NEGATIVES = 8
_RANDOM_NEGATIVES = 2
_WEAKEST_MENTION = 0.3


class GoldClaim(NamedTuple):
    statement: str
    # Every (page, line) of every gold set, with pages as `same_page_key` spells them.
    sentences: tuple[tuple[str, int], ...]

    @property
    def pages(self) -> list[str]:
        return sorted({page for page, _ in self.sentences})


def sentence_examples(
    index: Index, claim: GoldClaim, settings: RetrievalSettings
) -> Iterator[dict[str, Any]]:
    """The gold sentences, the others that the first pass likes best, and some more at random."""

    def is_gold(found: Scored) -> bool:
        return (same_page_key(found.page.id), found.line) in claim.sentences

    find = index.hybrid if settings.method == "hybrid" else index.keyword
    pages = {same_page_key(page.id): page for page in find(claim.statement, settings.pages)}
    for key in claim.pages:
        if whole := _whole_page(index, key):
            pages.setdefault(key, whole).passages = whole.passages
    scored = first_pass(pages.values(), word_weights(claim.statement, index.rarity))
    others = sorted(
        (s for s in scored if not is_gold(s)), key=lambda s: (-s.score, s.page.id, s.line)
    )
    hard, rest = others[:_HARD_NEGATIVES], others[_HARD_NEGATIVES:]
    easy = random.Random(claim.statement).sample(rest, min(_RANDOM_NEGATIVES, len(rest)))
    if (gold := _in_order([s for s in scored if is_gold(s)])) and hard:
        yield {"gold": gold, "hard": _in_order(hard), "easy": _in_order(easy)}


def page_examples(
    index: Index, claim: GoldClaim, settings: RetrievalSettings
) -> Iterator[dict[str, Any]]:
    """For each name in the claim, the pages that add a parenthetical to it, if one is gold."""
    query = index.query(claim.statement)
    for mention in index.mentions(claim.statement):
        if mention.strength < _WEAKEST_MENTION:
            break
        pages = index.filed_under(mention.name + QUALIFIED, query, PAGES_FOR_A_RANKER)
        gold = [same_page_key(page.id) in claim.pages for page in pages]
        if any(gold) and not all(gold):
            yield {"texts": list(map(opening, pages)), "gold": gold}


def _in_order(scored: list[Scored]) -> list[Candidate]:
    return [candidate for one in scored for candidate in best_candidates([one], 1)]


def _whole_page(index: Index, key: str) -> Page | None:
    query = index.query("")
    for page in dict.fromkeys((unicodedata.normalize("NFC", key), key)):
        if passages := index.passages(page, query, whole=True):
            return Page(page, next(iter(passages.values())).document.title, passages)
    return None
