"""The stages that run the selector: `select`, and `rescore` after a hop."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

import pyarrow as pa

from dream import tables
from dream.config.evidence import SelectorSettings
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.runtime.own_files import file_checksum
from dream.selection.passage import choose_passage
from dream.selection.scoring import (
    Sentence,
    best,
    hop_score,
    lexical_bonus,
    model_text,
    trust_penalty,
)
from dream.selection.stand_in import BACKBONE, LAYERS, stands_in
from dream.stage import Stage
from dream.text.cover import word_count

logger = logging.getLogger(__name__)


class _SelectorStage(Stage):
    wants_gpu = True

    def __init__(self, settings: SelectorSettings, passage_words: int | None = None) -> None:
        self.settings, self.passage_words, self.pairs = settings, passage_words, 0
        self.layers = file_checksum(Location.of(LAYERS)) if stands_in(settings) else None
        self.checkpoint = Checkpoint.resolve(BACKBONE if self.layers else settings.model)

    def identity(self) -> Mapping[str, Any]:
        identity = self.settings.model_dump()
        identity |= {"model": self.checkpoint.identity, "stand_in": self.layers}
        return identity | {"passage_words": self.passage_words, "writes": self.writes.names}

    def locations(self) -> list[Location]:
        return self.checkpoint.locations()

    def revisions(self) -> Mapping[str, str]:
        return {self.checkpoint.name: self.checkpoint.revision}

    def counters(self) -> Mapping[str, int]:
        return {"pairs": self.pairs}

    def setup(self) -> None:
        from dream.selection.cross_encoder import shared_cross_encoder

        settings, layers = self.settings, LAYERS if self.layers else None
        self.encoder = shared_cross_encoder(
            self.checkpoint, settings.max_tokens, settings.int8, layers
        )
        if not self.encoder.trained:
            logger.warning(
                "%s has no trained head, so its scores are noise; see `dream train selector`",
                self.checkpoint.name,
            )

    def _relevance(self, pairs: Sequence[tuple[str, str]]) -> Iterator[float]:
        self.pairs += len(pairs)
        return iter(self.encoder.scores(pairs))

    def _evidence(
        self, statement: str, scored: list[Sentence], neighbours: list[Sentence]
    ) -> list[Sentence]:
        count = self.settings.sentences
        if not self.passage_words:
            return best(scored, count)
        return choose_passage(statement, scored, neighbours, count, self.passage_words)


class Select(_SelectorStage):
    name = "select"
    version = 5
    reads = ("statement", "candidates")

    def __init__(
        self, settings: SelectorSettings, column: str, passage_words: int | None = None
    ) -> None:
        super().__init__(settings, passage_words)
        self.writes = pa.schema([(column, tables.EVIDENCE)])

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = list(zip(*(table[name].to_pylist() for name in self.reads), strict=True))
        relevance = self._relevance(
            [
                (statement, model_text(found))
                for statement, candidates in rows
                if not self._is_read_whole(candidates)
                for found in _leads(candidates)
            ]
        )
        evidence = []
        for statement, candidates in rows:
            own = repeat(0.0) if self._is_read_whole(candidates) else relevance
            scored = [self._scored(statement, found, next(own)) for found in _leads(candidates)]
            neighbours = [found | {"hop": False} for found in candidates if found["neighbour"]]
            evidence.append(self._evidence(statement, scored, neighbours))
        return pa.table([evidence], schema=self.writes)

    def _is_read_whole(self, candidates: list[Sentence]) -> bool:
        """A short text that came with the claim leaves a model nothing to choose."""
        words = sum(word_count(model_text(found)) for found in candidates)
        return words <= (self.passage_words or 0) and all(map(tables.is_given, candidates))

    def _scored(self, statement: str, sentence: Sentence, relevance: float) -> Sentence:
        bonus = lexical_bonus(statement, sentence) if self.settings.lexical else 0.0
        return {**sentence, "score": relevance + bonus - trust_penalty(sentence), "hop": False}


class Rescore(_SelectorStage):
    """Scores what the hop found, given the sentence that led to it, and joins it with the rest."""

    name = "rescore"
    version = 5
    reads = ("statement", "selected", "hop_candidates")
    writes = pa.schema([("evidence", tables.EVIDENCE)])

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = list(zip(*(table[name].to_pylist() for name in self.reads), strict=True))
        relevance = self._relevance(
            [(statement, model_text(found)) for statement, _, linked in rows for found in linked]
        )
        evidence = []
        for statement, selected, linked in rows:
            for found in linked:
                score = hop_score(statement, selected, found, next(relevance))
                found.update(score=score, hop=True)
            neighbours = [found for found in selected if found["neighbour"]]
            evidence.append(self._evidence(statement, _leads(selected) + linked, neighbours))
        return pa.table([evidence], schema=self.writes)


def _leads(sentences: list[Sentence]) -> list[Sentence]:
    return [sentence for sentence in sentences if not sentence["neighbour"]]
