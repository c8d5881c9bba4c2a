"""Finds the pages for a claim: those that it names, joined with BM25's."""

import copy
import functools
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from dream.formats.document import Document
from dream.formats.trust import Trust
from dream.retrieval import lucene
from dream.retrieval.dense.chunks import VECTOR_LENGTH, Place
from dream.retrieval.generation import NAMES, Generation
from dream.retrieval.passages import Passage
from dream.retrieval.titles import (
    QUALIFIED,
    Mention,
    NameTable,
    capitalised_words,
    find_mentions,
    is_keyword_match,
    namesakes_ahead,
    partial_match,
    split_title,
    title_match,
)
from dream.text.words import content_words, words

# Far below Lucene's limit of 1,024 clauses, and above the length of any real claim.
_MOST_QUERY_WORDS = 64
# Names are looked for in this much of a claim.
_MOST_NAMED_CHARACTERS = 1000
# Chosen by judgement, on the claims that benchmarks/accuracy/evidence_recall.py sets aside.
_MOST_NAMES = 6
_PAGES_FOR_A_NAME = 8
PAGES_FOR_A_RANKER = 30
_BEST_PASSAGES = 3
_MOST_PASSAGES = 100
# A perfect title match against the best BM25 score, which counts 1.
_TITLE_WEIGHT = 1.5
# Each page of a name past the second loses this much more of that, to leave room for other names.
_CROWDING = 0.15
_CACHED_PASSAGES = 4096
_CACHED_WORDS = 1 << 16
_OPEN_INDEXES = 8


@dataclass
class Page:
    id: str
    title: str
    # By their position in the page.
    passages: dict[int, Passage] = field(default_factory=dict)
    bm25: float = 0.0
    title_match: float = 0.0
    score: float = 0.0
    trust: float | None = None
    # The title of the redirect that led to it.
    alias: str | None = None
    # For the lines of the chunks that are near the claim in meaning, how near.
    near: dict[int, float] = field(default_factory=dict)

    @property
    def document(self) -> Document:
        """One of the passages, for what they have in common."""
        return next(iter(self.passages.values())).document


class Near(NamedTuple):
    chunk: Place
    # The cosine of its vector and the claim's.
    similarity: float


# A field of the index, and a value.
Field = tuple[str, str]
# Scores, from 0 to 1, for pages that share a name.
Ranker = Callable[[str, Sequence[Page]], Sequence[float]]


class Index:
    """An open generation."""

    def __init__(self, generation: Generation) -> None:
        folder = generation.content.on_this_machine()
        self._searcher = lucene.Searcher(folder)
        self._names = NameTable(folder / NAMES)
        self._passage = functools.lru_cache(_CACHED_PASSAGES)(self._read_passage)
        self._chunk = functools.lru_cache(_CACHED_WORDS)(self._read_chunk)
        self.rarity = functools.lru_cache(_CACHED_WORDS)(self._rarity)

    def restricted(self, conditions: Sequence[lucene.Condition]) -> Self:
        """The index as if it held only the documents that meet them all."""
        if not conditions:
            return self
        narrower = copy.copy(self)
        narrower._searcher = self._searcher.restricted(conditions)
        return narrower

    def has(self, where: Field) -> bool:
        return self._searcher.has(where)

    def is_empty(self) -> bool:
        return self._searcher.is_empty()

    def _read_chunk(self, number: int) -> Place:
        return Place(*json.loads(self._searcher.raw(number)))

    def _read_passage(self, number: int) -> Passage:
        return Passage.from_raw(self._searcher.raw(number))

    def _rarity(self, word: str) -> float:
        """Inverse document frequency, scaled so that a word which occurs nowhere has 1."""
        size = self._searcher.size + 1
        return math.log1p(size / (self._searcher.frequency(word) + 1)) / math.log1p(size)

    def query(self, text: str) -> lucene.Query:
        terms = list(dict.fromkeys(content_words(text) or words(text)))[:_MOST_QUERY_WORDS]
        return self._searcher.query(terms, capitalised_words(text)[:_MOST_QUERY_WORDS])

    def mentions(self, text: str, *, tolerant: bool = True) -> list[Mention]:
        return find_mentions(text[:_MOST_NAMED_CHARACTERS], self._names, tolerant=tolerant)

    def search(
        self, query: lucene.Query, count: int, where: Field | None = None, *, scores: bool = True
    ) -> list[Page]:
        """The pages of the best `count` passages; with `where`, each with its first one too.

        Without `scores` the query only chooses, which is quick where there is no choice.
        A redirect gives the page that it leads to.
        """
        pages: dict[str, Page] = {}
        for page in self._stored_pages(query, count, where, scores):
            if target := page.document.redirect:
                found = self._stored_pages(query, _BEST_PASSAGES, (lucene.ID, target), scores)
                if found and not found[0].document.redirect:
                    pages.setdefault(target, replace(found[0], alias=page.title))
            else:
                pages[page.id] = page
        # A page of the very name comes before those that are merely also called so.
        return sorted(pages.values(), key=lambda page: page.alias is not None)

    def _stored_pages(
        self, query: lucene.Query, count: int, where: Field | None, scores: bool
    ) -> list[Page]:
        hits = self._searcher.only_hit(where) if where and not scores else []
        pages: dict[str, Page] = {}
        for hit in hits or self._searcher.search(query, count, where):
            passage = self._passage(hit.number)
            document = passage.document
            page = pages.setdefault(document.id, Page(document.id, document.title, bm25=hit.score))
            page.passages[passage.position] = passage
            if where and 0 not in page.passages:
                # A page's opening says what it is, and its passages lie side by side in the index.
                page.passages[0] = self._passage(hit.number - passage.position)
        return list(pages.values())

    def filed_under(
        self, key: str, query: lucene.Query, count: int, *, scores: bool = True
    ) -> list[Page]:
        if not self._names.has(key):
            return []
        return self.search(query, count, (lucene.NAME, key), scores=scores)

    def named(
        self, name: str, query: lucene.Query, count: int, *, scores: bool = True
    ) -> list[Page]:
        """The page of that very title, then the best of those that add a parenthetical to it."""
        plain = self.filed_under(name, query, _BEST_PASSAGES, scores=scores)
        return plain + self.filed_under(name + QUALIFIED, query, count, scores=scores)

    def passages(
        self, page: str, query: lucene.Query, *, whole: bool = False
    ) -> dict[int, Passage]:
        """The passages of a page that match best, or with `whole` all of them."""
        count = _MOST_PASSAGES if whole else _BEST_PASSAGES
        found = self.search(query, count, (lucene.ID, page), scores=False)
        return found[0].passages if found else {}

    def passage(self, page: str, position: int) -> Passage:
        return self._passage(self._searcher.first(page) + position)

    def nearest(self, vector: bytes, count: int) -> list[Near]:
        hits = self._searcher.nearest(vector, count)
        found = [Near(self._chunk(number), score / VECTOR_LENGTH**2) for number, score in hits]
        return sorted(found, key=lambda near: (-near.similarity, near.chunk))

    def page_ids(self, passages: int) -> list[str]:
        """Those of the first so many passages."""
        numbers = range(min(passages, self._searcher.size))
        return list(dict.fromkeys(self._read_passage(number).document.id for number in numbers))

    def hybrid(self, text: str, count: int, ranker: Ranker | None = None) -> list[Page]:
        query = self.query(text)
        pages = self._by_text(query, count)
        text_words, capitalised = frozenset(words(text)), frozenset(capitalised_words(text))
        content = " ".join(content_words(text))
        for page in pages.values():
            page.title_match = partial_match(page.title, content, capitalised)
        for mention in self.mentions(text)[:_MOST_NAMES]:
            wanted = PAGES_FOR_A_RANKER if ranker else _PAGES_FOR_A_NAME
            named = self.named(mention.name, query, math.ceil(wanted * mention.strength))
            shares = _ranked(ranker, text, named)
            for found in named:
                page = pages.setdefault(found.id, found)
                page.passages |= found.passages
                match = title_match(found.alias or found.title, mention, text_words)
                page.title_match = max(page.title_match, match * shares.get(page.id, 1.0))
        best = max((page.bm25 for page in pages.values()), default=0.0) or 1.0
        for page in pages.values():
            page.score = page.bm25 / best + _TITLE_WEIGHT * page.title_match
        matched = _best([page for page in pages.values() if page.title_match], len(pages))
        for page, ahead in zip(matched, namesakes_ahead(p.title for p in matched), strict=True):
            page.score -= min(_CROWDING * max(0, ahead - 1), _TITLE_WEIGHT * page.title_match)
        return _best(list(pages.values()), count)

    def keyword(self, text: str, count: int, ranker: Ranker | None = None) -> list[Page]:
        """The paper's retrieval: pages without a parenthetical first, then the others, ranked."""
        query, text_words = self.query(text), frozenset(words(text))
        pages: dict[str, Page] = {}
        singular: dict[str, Page] = {}
        for mention in self.mentions(text, tolerant=False):
            is_exact = mention.name.split() == words(mention.spelling)
            for page in self.named(mention.name, query, PAGES_FOR_A_RANKER):
                if is_keyword_match(title := page.alias or page.title, mention):
                    page.title_match = title_match(title, mention, text_words)
                    (pages if is_exact else singular).setdefault(page.id, page)
        pages = pages or singular
        ambiguous = [page for page in pages.values() if split_title(page.title)[1]]
        best = max((page.bm25 for page in ambiguous), default=0.0) or 1.0
        by_text = [(page.bm25 / best + page.title_match) / 2 for page in ambiguous]
        for page in pages.values():
            page.score = 1 + page.title_match
        for page, score in zip(
            ambiguous, ranker(text, ambiguous) if ranker else by_text, strict=True
        ):
            page.score = score
        return _best(list(pages.values()), count)

    def _by_text(self, query: lucene.Query, count: int) -> dict[str, Page]:
        pages = self.search(query, count)
        if len(pages) < count and sum(len(page.passages) for page in pages) == count:
            pages = self.search(query, 3 * count)  # long documents took several places each
        return {page.id: page for page in pages}


@functools.lru_cache(_OPEN_INDEXES)
def open_index(generation: Generation) -> Index:
    """One reader for all the stages in a process."""
    return Index(generation)


def trusted(pages: Iterable[Page], trust: Trust) -> Iterator[Page]:
    """The pages that are not shut out, each with its weight."""
    for page in pages:
        page.trust = trust.of(page.document)
        if page.trust != 0:
            yield page


def opening(page: Page) -> str:
    """A page's title and first sentence, which is what NSMN reads of it."""
    lines = page.passages[min(page.passages)].lines
    return f"{page.title} {lines[min(lines)]}"


def _ranked(ranker: Ranker | None, text: str, pages: list[Page]) -> dict[str, float]:
    """A factor on the title match of each page that has a parenthetical."""
    ambiguous = [page for page in pages if split_title(page.title)[1]]
    if not ranker or len(ambiguous) < 2:
        return {}
    scores = ranker(text, ambiguous)
    return {page.id: 0.5 + score / 2 for page, score in zip(ambiguous, scores, strict=True)}


def _best(pages: list[Page], count: int) -> list[Page]:
    return sorted(pages, key=lambda page: (-page.score, page.id))[:count]
