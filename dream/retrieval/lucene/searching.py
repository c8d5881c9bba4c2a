"""BM25, and the nearest vectors, over one index."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from dream.retrieval.lucene.bridge import (
    CONTENTS,
    ID,
    RAW,
    TITLE,
    VECTOR,
    boolean,
    english_analyzer,
    exactly,
    expect_light_work,
    in_java,
    java_class,
    lucene_class,
    open_reader,
    overload,
)
from dream.retrieval.lucene.conditions import Condition, all_of

# Anserini's defaults.
_BM25_K1, _BM25_B = 0.9, 0.4
# Chosen by judgement, on the claims that benchmarks/accuracy/evidence_recall.py sets aside.
_TITLE_BOOST = 0.5
_SMALL_INDEX_BYTES = 1 << 26
_CACHED_WORDS = 1 << 15
# Lucene refuses a query of over 1,024 clauses.
_MOST_TERMS = 512
# A search takes as long as its terms have passages. Terms beyond this many passages in all, the
# commonest, only reorder the best of what the others find.
_MOST_POSTINGS = 200_000
_LEAST_TERMS = 2
_REORDERED_PER_HIT = 4
# The walk through the graph of vectors keeps so many in hand, times the fourth root of the size:
# 34 for SciFact, whose training claims gain nothing from more, and by judgement 190 for Wikipedia.
_BEAM = 4
_SORTED_SEARCH = (
    "(Lorg/apache/lucene/search/Query;ILorg/apache/lucene/search/Sort;Z)"
    "Lorg/apache/lucene/search/TopFieldDocs;"
)
_NEAREST = "(Ljava/lang/String;[BILorg/apache/lucene/search/Query;)V"


class Hit(NamedTuple):
    number: int
    score: float


class _Term(NamedTuple):
    passages: int
    # It holds its place in each segment's dictionary, so that no search looks that up again.
    query: Any


class Query:
    """Any of some words. Nothing is looked up until a search needs it."""

    def __init__(self, find_terms: Callable[[], Iterable[_Term]]) -> None:
        self._find_terms = find_terms

    @functools.cached_property
    def terms(self) -> list[_Term]:
        """Rarest first."""
        found = (term for term in self._find_terms() if term.passages)
        return sorted(found, key=lambda term: term.passages)[:_MOST_TERMS]

    @functools.cached_property
    def whole(self) -> Any:
        return _any_of(self.terms)

    def rare_and_common(self) -> tuple[list[_Term], list[_Term]]:
        totals = itertools.accumulate(term.passages for term in self.terms)
        rare = max(_LEAST_TERMS, sum(total <= _MOST_POSTINGS for total in totals))
        return self.terms[:rare], self.terms[rare:]


def _any_of(terms: Iterable[_Term]) -> Any:
    return boolean((term.query, "SHOULD") for term in terms)


def _hits(found: Any) -> list[Hit]:
    return [Hit(document.doc, document.score) for document in found.scoreDocs]


class Searcher:
    """Equal scores rank by page, so the order of the corpus does not show."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        if sum(file.stat().st_size for file in folder.iterdir()) < _SMALL_INDEX_BYTES:
            expect_light_work()
        with in_java(folder):
            reader = open_reader(folder)
            self._searcher = lucene_class("search.IndexSearcher")(reader)
            self._searcher.setSimilarity(
                lucene_class("search.similarities.BM25Similarity")(_BM25_K1, _BM25_B)
            )
            self._searcher.setQueryCache(None)
            self._sorted_search = overload(self._searcher, "search", _SORTED_SEARCH)
            self._stored = reader.storedFields()
            self._analyzer = english_analyzer()
            sort_field = lucene_class("search.SortField")
            by_page = sort_field(ID, lucene_class("search.SortField$Type").STRING_VAL)
            self._order = lucene_class("search.Sort")(sort_field.FIELD_SCORE, by_page)
            self.size: int = reader.getDocCount(ID)
        self._filter: Any = None
        self._terms = functools.lru_cache(_CACHED_WORDS)(self._look_up)

    def restricted(self, conditions: Sequence[Condition]) -> Self:
        """A searcher that finds only what meets them all. Scores stay those of the whole index."""
        narrower = copy.copy(self)
        with in_java(self._folder):
            narrower._filter = all_of(conditions)
        return narrower

    def has(self, where: tuple[str, str]) -> bool:
        with in_java(self._folder):
            return bool(self._searcher.count(exactly(*where)))

    def is_empty(self) -> bool:
        with in_java(self._folder):
            return self._filter is not None and not self._searcher.count(self._filter)

    def query(self, contents: Sequence[str], title: Sequence[str] = ()) -> Query:
        """Any of these words. They are analysed as text, so none can act as query syntax."""
        words = [(CONTENTS, word) for word in contents] + [(TITLE, word) for word in title]
        return Query(lambda: (term for word in words for term in self._terms(*word)))

    def search(self, query: Query, count: int, where: tuple[str, str] | None = None) -> list[Hit]:
        """The best passages; with `where`, of all those whose field has exactly that value."""
        with in_java(self._folder):
            if where:
                clauses = (exactly(*where), "FILTER"), (query.whole, "SHOULD")
                return _hits(self._best(boolean(clauses), count))
            rare, common = query.rare_and_common()
            if common and len(hits := self._reordered(rare, common, count)) == count:
                return hits
            return _hits(self._best(query.whole, count))

    def only_hit(self, where: tuple[str, str]) -> list[Hit]:
        """The passage whose field has that value, unscored, or nothing if there are several."""
        with in_java(self._folder):
            found = self._searcher.search(self._filtered(exactly(*where)), 2).scoreDocs
        return [Hit(found[0].doc, 0.0)] if len(found) == 1 else []

    def first(self, page: str) -> int:
        """The number of a page's first passage."""
        with in_java(self._folder):
            return self._searcher.search(exactly(ID, page), 1).scoreDocs[0].doc

    def nearest(self, vector: bytes, count: int) -> list[Hit]:
        """The chunks whose vectors have the greatest product with this one, each scored by that."""
        with in_java(self._folder):
            arguments = VECTOR, vector, max(count, round(_BEAM * self.size**0.25)), self._filter
            query = lucene_class("search.KnnByteVectorQuery")(*arguments, signature=_NEAREST)
            hits = _hits(self._searcher.search(query, count))
        # Lucene makes its scores positive.
        return [Hit(number, (score - 0.5) * len(vector) * 2**15) for number, score in hits]

    def raw(self, number: int) -> str:
        with in_java(self._folder):
            return self._stored.document(number).get(RAW)

    def frequency(self, word: str) -> int:
        """The number of passages that hold the word, in any inflection."""
        terms = self._terms(CONTENTS, word)
        return terms[0].passages if terms else self.size

    def _best(self, query: Any, count: int) -> Any:
        return self._sorted_search(self._filtered(query), count, self._order, True)

    def _filtered(self, query: Any) -> Any:
        return boolean([(query, "MUST"), (self._filter, "FILTER")]) if self._filter else query

    def _reordered(self, rare: list[_Term], common: list[_Term], count: int) -> list[Hit]:
        found = self._best(_any_of(rare), _REORDERED_PER_HIT * count)
        # Lucene would break ties by the order of the corpus.
        places = {hit.number: place for place, hit in enumerate(_hits(found))}
        rescore = lucene_class("search.QueryRescorer").rescore
        hits = _hits(rescore(self._searcher, found, _any_of(common), 1.0, len(places)))
        return sorted(hits, key=lambda hit: (-hit.score, places[hit.number]))[:count]

    def _look_up(self, field: str, word: str) -> list[_Term]:
        terms = []
        with in_java(self._folder):
            stems = java_class("io.anserini.analysis.AnalyzerUtils").analyze(self._analyzer, word)
            for stem in stems.toArray():
                term = lucene_class("index.Term")(field, stem)
                states = lucene_class("index.TermStates").build(self._searcher, term, True)
                query = lucene_class("search.TermQuery")(term, states)
                if field == TITLE:
                    query = lucene_class("search.BoostQuery")(query, _TITLE_BOOST)
                terms.append(_Term(states.docFreq(), query))
        return terms
