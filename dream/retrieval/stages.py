"""The stages that read the index: `retrieve` and `hop`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from cachetools import LRUCache

from dream import tables
from dream.config import Settings
from dream.config.evidence import RetrievalSettings
from dream.formats.trust import Trust, read_trust_table
from dream.hashing import checksum, fingerprint
from dream.location import Location
from dream.retrieval.first_pass import Candidate, Scored, best_candidates, first_pass, word_weights
from dream.retrieval.generation import Generation
from dream.retrieval.given import GivenDocument
from dream.retrieval.hop import Linked, follow_links
from dream.retrieval.layout import fever_share
from dream.retrieval.search import Page, Ranker, open_index, trusted
from dream.retrieval.surroundings import with_surroundings
from dream.retrieval.within import NamedDocuments
from dream.runtime.checkpoints import Checkpoint
from dream.stage import Stage
from dream.tables import HOP_CANDIDATES

NO_DOCUMENT_NAMED = "no_document_named"

# These were chosen by judgement. Of a long context, the end lies nearest to the claim.
_CONTEXT_CHARACTERS = 300
_CONTEXT_WEIGHT = 0.3
# FEVER's pages are introductions. In whole documents many more sentences share a claim's words, so
# word overlap must pass more of them on.
_DOCUMENT_FACTOR = 2
_DEEPEST_SEARCH = 1000
_PREPARED_CHARACTERS = 16_000_000


def retrieve_stage(settings: Settings, index: Location | None) -> Stage:
    if index is None:
        return GivenEvidence(settings.retrieval, settings.passage_words)
    least, is_fever = settings.selector.sentences, settings.claims.kind != "other"
    return Retrieve(
        settings.retrieval,
        Generation.open(index),
        _trust(settings),
        least,
        is_fever,
        neighbours=bool(settings.passage_words),
        within=bool(settings.claims.within_column),
    )


def hop_stage(settings: Settings, index: Location) -> Stage:
    within = bool(settings.claims.within_column)
    return Hop(settings.retrieval, Generation.open(index), _trust(settings), within)


def _trust(settings: Settings) -> Trust:
    table = settings.trust.table
    return Trust(read_trust_table(table) if table else {}, settings.trust.default)


class _IndexStage(Stage):
    def __init__(
        self,
        settings: RetrievalSettings,
        generation: Generation,
        trust: Trust,
        within: bool = False,
    ) -> None:
        """With `within`, a row may name the documents that alone can give its evidence."""
        self.settings, self.generation, self.trust = settings, generation, trust
        self.within = within
        self.reads = (*self.reads, *["within_ids"] * within)

    def identity(self) -> Mapping[str, Any]:
        trust = [self.trust.table, self.trust.default]
        within = {"within": True} if self.within else {}
        return {"index": self.generation.identity, "trust": trust, **within}

    def setup(self) -> None:
        self.index = open_index(self.generation)

    def locations(self) -> list[Location]:
        return [self.generation.content.folder]


class Retrieve(_IndexStage):
    name = "retrieve"
    version = 6
    reads = ("statement", "context")
    writes = pa.schema([("pages", tables.STRINGS), ("candidates", tables.CANDIDATES)])

    def __init__(
        self,
        settings: RetrievalSettings,
        generation: Generation,
        trust: Trust,
        least: int = 5,
        is_fever: bool = True,
        *,
        neighbours: bool = False,
        within: bool = False,
    ) -> None:
        """`least` candidates are passed on however poor they look, if the pages have as many."""
        super().__init__(settings, generation, trust, within)
        if within:
            self.writes = self.writes.append(pa.field("retrieve_flags", tables.STRINGS))
        self.neighbours = neighbours
        self.least = min(least, settings.candidates or 0)
        self.factor = 1 if is_fever else _DOCUMENT_FACTOR
        # Where every page agrees with it, the index's identity already tells the factor.
        self._is_implied = fever_share(generation) == is_fever
        self.nsmn = Checkpoint.resolve(settings.nsmn) if settings.nsmn else None

    def identity(self) -> Mapping[str, Any]:
        return {
            **super().identity(),
            "nsmn": self.nsmn and self.nsmn.revision,
            "least": self.least,
            **({} if self._is_implied else {"factor": self.factor}),
            **({"neighbours": True} if self.neighbours else {}),
            **self.settings.model_dump(
                include={"method", "pages", "candidates", "candidate_margin"}
            ),
        }

    def locations(self) -> list[Location]:
        return super().locations() + (self.nsmn.locations() if self.nsmn else [])

    def revisions(self) -> Mapping[str, str]:
        return {self.nsmn.name: self.nsmn.revision} if self.nsmn else {}

    def setup(self) -> None:
        super().setup()
        self.named = NamedDocuments(self.index)
        self.ranker: Ranker | None = None
        if self.nsmn:
            from dream.retrieval.nsmn import NsmnRanker

            self.ranker = NsmnRanker(self.nsmn.path())

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = [self._retrieve(**row) for row in table.select(self.reads).to_pylist()]
        return pa.Table.from_pylist(rows, self.writes)

    def _retrieve(
        self, statement: str, context: str | None, within_ids: list[str] | None = None
    ) -> dict[str, Any]:
        context = (context or "")[-_CONTEXT_CHARACTERS:]
        text = f"{statement} {context}".strip()
        named = self.named.ids(within_ids or [])
        if not statement:
            return {"pages": [], "candidates": []}
        pages = (
            list(trusted(self.named.pages(named, text), self.trust)) if named else self._pages(text)
        )
        if self.settings.candidates is None:
            query = self.index.query(text)
            for page in pages:
                page.passages = self.index.passages(page.id, query, whole=True)
        weights = word_weights(context, self.index.rarity, total=_CONTEXT_WEIGHT)
        weights |= word_weights(statement, self.index.rarity)
        scored = first_pass(pages, weights)
        candidates = self._candidates(scored)
        return {
            "pages": [page.id for page in pages],
            "candidates": with_surroundings(candidates, scored, weights)
            if self.neighbours
            else candidates,
            "retrieve_flags": [] if named else [NO_DOCUMENT_NAMED],
        }

    def _candidates(self, scored: list[Scored]) -> list[Candidate]:
        count, margin = self.settings.candidates, self.settings.candidate_margin
        if count is None or not scored:
            return best_candidates(scored, None)
        factor = self.factor
        floor = -math.inf if margin is None else max(s.score for s in scored) - factor * margin
        return best_candidates(scored, factor * count, floor=floor, least=self.least)

    def _pages(self, text: str) -> list[Page]:
        """Pages that are shut out leave their places to others."""
        find = self.index.hybrid if self.settings.method == "hybrid" else self.index.keyword
        wanted = depth = self.settings.pages
        while True:
            found = find(text, depth, self.ranker)
            pages = list(trusted(found, self.trust))
            if len(pages) >= wanted or len(found) < depth or depth >= _DEEPEST_SEARCH:
                return pages[:wanted]
            depth = min(4 * depth, _DEEPEST_SEARCH)


class Hop(_IndexStage):
    name = "hop"
    version = 5
    reads = ("statement", "selected")
    writes = pa.schema([("hop_pages", tables.STRINGS), ("hop_candidates", HOP_CANDIDATES)])

    def identity(self) -> Mapping[str, Any]:
        return {**super().identity(), "candidates": self.settings.hop_candidates}

    def __call__(self, table: pa.Table) -> pa.Table:
        found = [
            Linked([], [])
            if row.pop("within_ids", None)
            else follow_links(
                self.index, **row, count=self.settings.hop_candidates, trust=self.trust
            )
            for row in table.select(self.reads).to_pylist()
        ]
        columns = [[linked.pages for linked in found], [linked.candidates for linked in found]]
        return pa.table(columns, schema=self.writes)


class GivenEvidence(Stage):
    """Takes the candidates from the text that came with each claim."""

    name = "retrieve"
    version = 4
    reads = ("statement", "given_evidence", "given_passages")
    writes = Retrieve.writes

    def __init__(self, settings: RetrievalSettings, passage_words: int | None = None) -> None:
        self.count, self.passage_words = settings.candidates, passage_words
        if self.count and not passage_words:
            # No hop follows, so its share of the selector's time is spent here.
            self.count += settings.hop_candidates
        self._preparations = 0

    def identity(self) -> Mapping[str, Any]:
        return {"index": None, "candidates": self.count, "passage_words": self.passage_words}

    def counters(self) -> Mapping[str, int]:
        return {"documents_prepared": self._preparations}

    def setup(self) -> None:
        self._prepared: LRUCache[str, GivenDocument] = LRUCache(
            _PREPARED_CHARACTERS, lambda document: min(document.characters, _PREPARED_CHARACTERS)
        )

    def __call__(self, table: pa.Table) -> pa.Table:
        found = [
            self._document(text, passages.as_py()).candidates(claim, self.count, self.passage_words)
            if (claim := statement.as_py()) and text.is_valid
            else []
            for statement, text, passages in zip(*table.select(self.reads).columns, strict=True)
        ]
        pages = [list(dict.fromkeys(each["page"] for each in candidates)) for candidates in found]
        return pa.table([pages, found], schema=self.writes)

    def _document(self, text: pa.StringScalar, passages: list[dict[str, Any]]) -> GivenDocument:
        key = fingerprint(checksum(text.as_buffer()), passages)
        if key not in self._prepared:
            self._prepared[key] = GivenDocument(text.as_py(), passages)
            self._preparations += 1
        return self._prepared[key]
