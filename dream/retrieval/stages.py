"""The stages that read the index: `retrieve` and `hop`."""

from __future__ import annotations

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

import pyarrow as pa

from dream import tables
from dream.config import Settings
from dream.config.evidence import RetrievalSettings
from dream.formats.trust import Trust, read_trust_table
from dream.retrieval.dense.fusion import fused, mark_near
from dream.retrieval.first_pass import Candidate, Scored, best_candidates, first_pass, word_weights
from dream.retrieval.given import prepared
from dream.retrieval.hop import follow_links
from dream.retrieval.scope import Scope, View
from dream.retrieval.search import Index, Near, Page, Ranker, trusted
from dream.retrieval.sources import open_sources
from dream.retrieval.surroundings import with_surroundings, with_tables
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.stage import Stage
from dream.tables import HOP_CANDIDATES

logger = logging.getLogger(__name__)

# These were chosen by judgement. Of a long context, the end lies nearest to the claim.
_CONTEXT_CHARACTERS = 300
_CONTEXT_WEIGHT = 0.3
_DEEPEST_SEARCH = 1000
# Near chunks for each page that is wanted. More gain nothing on SciFact's training claims.
_CHUNKS_A_PAGE = 1.5


def retrieve_stage(settings: Settings, index: Location | None) -> Stage:
    if index is None:
        return GivenEvidence(settings.retrieval, settings.reader.passage_words)
    return Retrieve(settings, index)


def _near(index: Index, vector: bytes, pages: int) -> list[Near]:
    return index.nearest(vector, math.ceil(_CHUNKS_A_PAGE * pages))


class _IndexStage(Stage):
    def __init__(self, settings: Settings, index: Location) -> None:
        self.settings, table = settings.retrieval, settings.trust.table
        self.trust = Trust(read_trust_table(table) if table else {}, settings.trust.default)
        self.scope = Scope(open_sources(settings, index), settings.claims)
        self.reads = (*self.reads, *self.scope.reads)

    def identity(self) -> Mapping[str, Any]:
        return {**self.scope.identity(), "trust": [self.trust.table, self.trust.default]}

    def setup(self) -> None:
        self.scope.open()

    def locations(self) -> list[Location]:
        return [source.generation.content.folder for source in self.scope.sources]


class Retrieve(_IndexStage):
    """Each index gives its own pages and candidates. The selector's scores then compare them."""

    name = "retrieve"
    version = 9
    reads = ("statement", "context")
    writes = pa.schema([("pages", tables.STRINGS), ("candidates", tables.CANDIDATES)])

    def __init__(self, settings: Settings, index: Location) -> None:
        super().__init__(settings, index)
        for warning in dict.fromkeys(self.scope.warnings()):
            logger.warning("%s", warning)
        self.writes = self.writes.append(pa.field("unread_flags", tables.STRINGS))
        if self.scope.is_limited:
            self.writes = self.writes.append(pa.field("retrieve_flags", tables.STRINGS))
        self.neighbours = bool(settings.reader.passage_words)
        # So many candidates are passed on however poor they look, if the pages have as many.
        self.least = min(settings.selector.sentences, self.settings.candidates or 0)
        self.factor = settings.kind.candidates_factor
        self.nsmn = Checkpoint.resolve(self.settings.nsmn) if self.settings.nsmn else None
        sources = self.scope.sources if self.settings.method == "hybrid" else []
        self.dense = {source.name: model for source in sources if (model := source.embedder())}

    def identity(self) -> Mapping[str, Any]:
        return {
            **super().identity(),
            "nsmn": self.nsmn and self.nsmn.revision,
            "least": self.least,
            "factor": self.factor,
            "neighbours": self.neighbours,
            **self.settings.model_dump(
                include={"method", "pages", "candidates", "candidate_margin"}
            ),
        }

    def _models(self) -> list[Checkpoint]:
        return [*filter(None, [self.nsmn]), *self.dense.values()]

    def locations(self) -> list[Location]:
        return super().locations() + [at for model in self._models() for at in model.locations()]

    def revisions(self) -> Mapping[str, str]:
        return {model.name: model.revision for model in self._models()}

    def notes(self) -> Mapping[str, Any]:
        return self.scope.notes()

    def setup(self) -> None:
        super().setup()
        self.ranker: Ranker | None = None
        if self.nsmn:
            from dream.retrieval.nsmn import NsmnRanker

            self.ranker = NsmnRanker(self.nsmn.path())
        self.embedders = {}
        if self.dense:
            from dream.retrieval.dense.embedder import shared_embedder

            self.embedders = {model: shared_embedder(model) for model in self.dense.values()}

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = table.select(self.reads).to_pylist()
        for row in rows:
            row["context"] = (row["context"] or "")[-_CONTEXT_CHARACTERS:]
        statements = [row["statement"] or "" for row in rows]
        made = {model: embed(statements, "query") for model, embed in self.embedders.items()}
        found = [
            self._retrieve(row, {name: made[m][number].tobytes() for name, m in self.dense.items()})
            for number, row in enumerate(rows)
        ]
        return pa.Table.from_pylist(found, self.writes)

    def _retrieve(self, row: Mapping[str, Any], vectors: Mapping[Any, bytes]) -> dict[str, Any]:
        views, statement, context = self.scope.views(row), row["statement"], row["context"]
        if not statement:
            return {"pages": [], "candidates": []}
        text, ranked, candidates = f"{statement} {context}".strip(), [], list[Candidate]()
        documents = []
        for view in views:
            vector = vectors.get(view.source.name)
            pages = (
                self._named(view, text, vector) if view.named else self._found(view, text, vector)
            )
            ranked.append([page.id for page in pages])
            documents += [each.document for page in pages for each in page.passages.values()]
            own = self._sentences(view.seen, pages, statement, context)
            candidates += [found | {"index": view.source.name} for found in own]
        empty_handed = [view for view, pages in zip(views, ranked, strict=True) if not pages]
        return {
            "pages": list(filter(None, chain.from_iterable(zip_longest(*ranked)))),
            "candidates": candidates,
            "unread_flags": [tables.PARTLY_READ] * any(each.has_unread for each in documents),
            "retrieve_flags": self.scope.flags(row, empty_handed),
        }

    def _named(self, view: View, text: str, vector: bytes | None) -> list[Page]:
        query, pages = view.seen.query(text), {}
        for name in view.named:
            if passages := view.seen.passages(name, query, whole=True):
                pages[name] = Page(name, passages[0].document.title, passages)
        if vector:
            near = _near(view.seen, vector, self.settings.pages)
            mark_near(view.seen, pages, near)
        return list(trusted(pages.values(), self.trust))

    def _found(self, view: View, text: str, vector: bytes | None) -> list[Page]:
        """Pages that are shut out leave their places to others."""
        index = view.seen
        find = index.hybrid if self.settings.method == "hybrid" else index.keyword
        wanted = depth = self.settings.pages
        while True:
            found = find(text, depth, self.ranker)
            if vector:
                found = fused(index, found, _near(index, vector, depth), depth)
            pages = list(trusted(found, self.trust))
            if len(pages) >= wanted or len(found) < depth or depth >= _DEEPEST_SEARCH:
                return pages[:wanted]
            depth = min(4 * depth, _DEEPEST_SEARCH)

    def _sentences(
        self, index: Index, pages: Sequence[Page], statement: str, context: str
    ) -> list[Candidate]:
        if self.settings.candidates is None:
            query = index.query(f"{statement} {context}".strip())
            for page in pages:
                page.passages = index.passages(page.id, query, whole=True)
        weights = word_weights(context, index.rarity, total=_CONTEXT_WEIGHT)
        weights |= word_weights(statement, index.rarity)
        scored = first_pass(pages, weights, in_documents=self.neighbours)
        candidates = self._candidates(scored)
        if not self.neighbours:
            return candidates

        def whole(name: str) -> Page:
            page = next(page for page in pages if page.id == name)
            passages = index.passages(name, index.query(statement), whole=True)
            return replace(page, passages=page.passages | passages)

        return with_tables(with_surroundings(candidates, scored, weights), whole)

    def _candidates(self, scored: list[Scored]) -> list[Candidate]:
        count, margin = self.settings.candidates, self.settings.candidate_margin
        if count is None or not scored:
            return best_candidates(scored, None)
        factor = self.factor
        floor = -math.inf if margin is None else max(s.score for s in scored) - factor * margin
        return best_candidates(scored, factor * count, floor=floor, least=self.least)


class Hop(_IndexStage):
    """A sentence leads only to pages of its own index, and only to those in the row's scope."""

    name = "hop"
    version = 7
    reads = ("statement", "selected")
    writes = pa.schema([("hop_pages", tables.STRINGS), ("hop_candidates", HOP_CANDIDATES)])

    def identity(self) -> Mapping[str, Any]:
        return {**super().identity(), "candidates": self.settings.hop_candidates}

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = table.select(self.reads).to_pylist()
        return pa.Table.from_pylist(list(map(self._hop, rows)), self.writes)

    def _hop(self, row: Mapping[str, Any]) -> dict[str, Any]:
        count, selected = self.settings.hop_candidates, row["selected"]
        found = [
            follow_links(index, row["statement"], selected, count, self.trust, source.name)
            for source, index, named in self.scope.views(row)
            if not named
        ]
        return {
            "hop_pages": [page for linked in found for page in linked.pages],
            "hop_candidates": [each for linked in found for each in linked.candidates],
        }


class GivenEvidence(Stage):
    """Takes the candidates from the text that came with each claim."""

    name = "retrieve"
    version = 6
    reads = ("statement", "given_evidence", "given_passages")
    writes = Retrieve.writes

    def __init__(self, settings: RetrievalSettings, passage_words: int | None = None) -> None:
        self.count, self.passage_words = settings.candidates, passage_words
        if self.count and not passage_words:
            # No hop follows, so its share of the selector's time is spent here.
            self.count += settings.hop_candidates

    def identity(self) -> Mapping[str, Any]:
        return {"index": None, "candidates": self.count, "passage_words": self.passage_words}

    def counters(self) -> Mapping[str, int]:
        return {"documents_prepared": prepared.cache_info().misses}

    def setup(self) -> None:
        prepared.cache_clear()

    def __call__(self, table: pa.Table) -> pa.Table:
        found = [
            prepared(text, passages).candidates(claim, self.count, self.passage_words)
            if (claim := statement.as_py()) and text.is_valid
            else []
            for statement, text, passages in zip(*table.select(self.reads).columns, strict=True)
        ]
        pages = [list(dict.fromkeys(each["page"] for each in candidates)) for candidates in found]
        return pa.table([pages, found], schema=self.writes)
