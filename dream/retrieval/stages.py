"""The stages that read the index: `retrieve` and `hop`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from dream import tables
from dream.config import Settings
from dream.config.evidence import RetrievalSettings
from dream.formats.document import Document
from dream.formats.fever import numbered_lines
from dream.formats.sentences import split_sentences
from dream.formats.trust import Trust, read_trust_table
from dream.location import Location
from dream.retrieval.first_pass import Candidate, Scored, best_candidates, first_pass, word_weights
from dream.retrieval.generation import Generation
from dream.retrieval.hop import follow_links
from dream.retrieval.layout import fever_share
from dream.retrieval.passages import Passage
from dream.retrieval.search import Page, Ranker, open_index, trusted
from dream.runtime.checkpoints import Checkpoint
from dream.stage import Stage
from dream.tables import GIVEN_PAGE, HOP_CANDIDATES

# Of a long context, the end lies nearest to the claim.
_CONTEXT_CHARACTERS = 300
_CONTEXT_WEIGHT = 0.3
# FEVER's pages are introductions. In whole documents many more sentences share a claim's words, so
# word overlap must pass more of them on.
_DOCUMENT_FACTOR = 2
_DEEPEST_SEARCH = 1000


def retrieve_stage(settings: Settings, index: Location | None) -> Stage:
    if index is None:
        return GivenEvidence(settings.retrieval)
    least, is_fever = settings.selector.sentences, settings.claims.kind != "other"
    return Retrieve(settings.retrieval, Generation.open(index), _trust(settings), least, is_fever)


def hop_stage(settings: Settings, index: Location) -> Stage:
    return Hop(settings.retrieval, Generation.open(index), _trust(settings))


def _trust(settings: Settings) -> Trust:
    table = settings.trust.table
    return Trust(read_trust_table(table) if table else {}, settings.trust.default)


class _IndexStage(Stage):
    def __init__(self, settings: RetrievalSettings, generation: Generation, trust: Trust) -> None:
        self.settings, self.generation, self.trust = settings, generation, trust

    def identity(self) -> Mapping[str, Any]:
        return {"index": self.generation.identity, "trust": [self.trust.table, self.trust.default]}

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
    ) -> None:
        """`least` candidates are passed on however poor they look, if the pages have as many."""
        super().__init__(settings, generation, trust)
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
        self.ranker: Ranker | None = None
        if self.nsmn:
            from dream.retrieval.nsmn import NsmnRanker

            self.ranker = NsmnRanker(self.nsmn.path())

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = [self._retrieve(**row) for row in table.select(self.reads).to_pylist()]
        return pa.Table.from_pylist(rows, self.writes)

    def _retrieve(self, statement: str, context: str | None) -> dict[str, Any]:
        context = (context or "")[-_CONTEXT_CHARACTERS:]
        text = f"{statement} {context}".strip()
        pages = self._pages(text)
        if self.settings.candidates is None:
            query = self.index.query(text)
            for page in pages:
                page.passages = self.index.passages(page.id, query, whole=True)
        weights = word_weights(context, self.index.rarity, total=_CONTEXT_WEIGHT)
        weights |= word_weights(statement, self.index.rarity)
        candidates = self._candidates(first_pass(pages, weights))
        return {"pages": [page.id for page in pages], "candidates": candidates}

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
            follow_links(self.index, **row, count=self.settings.hop_candidates, trust=self.trust)
            for row in table.select(self.reads).to_pylist()
        ]
        columns = [[linked.pages for linked in found], [linked.candidates for linked in found]]
        return pa.table(columns, schema=self.writes)


class GivenEvidence(Stage):
    """Takes the candidates from the text that came with each claim."""

    name = "retrieve"
    version = 3
    reads = ("statement", "given_evidence")
    writes = Retrieve.writes

    def __init__(self, settings: RetrievalSettings) -> None:
        # No hop follows, so its share of the selector's time is spent here.
        self.count = settings.candidates and settings.candidates + settings.hop_candidates

    def identity(self) -> Mapping[str, Any]:
        return {"index": None, "candidates": self.count}

    def __call__(self, table: pa.Table) -> pa.Table:
        found = [self._candidates(**row) for row in table.select(self.reads).to_pylist()]
        pages = [[GIVEN_PAGE] if candidates else [] for candidates in found]
        return pa.table([pages, found], schema=self.writes)

    def _candidates(self, statement: str, given_evidence: str | None) -> list[Candidate]:
        passage = Passage(
            Document(GIVEN_PAGE, "", numbered_lines(split_sentences(given_evidence or "")))
        )
        page = Page(GIVEN_PAGE, "", {0: passage})
        return best_candidates(first_pass([page], word_weights(statement, len)), self.count)
