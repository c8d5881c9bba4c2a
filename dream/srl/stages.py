"""The `parse` stage: the semantic roles of a claim and of its evidence sentences.

A sentence that scores more than a `margin` below the best one is not read, so it is not parsed.
"""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import pyarrow as pa
from cachetools import LRUCache

from dream.config.structure import SrlSettings
from dream.runtime.location import Location
from dream.runtime.spacy_models import spacy_model_path
from dream.srl.engines import EngineChoice
from dream.srl.frames import ParsedSentence
from dream.stage import Stage
from dream.tables import PREDICATES, ROLES, Row

# More than any verifier reads of one sentence.
MAX_CHARACTERS = 2000

# Rows of `tables.ROLE_FIELDS`.
Roles = tuple[tuple[int, str, int, int], ...]


class FindPredicates(Stage):
    """Does spaCy's tagging ahead of a `parse` that runs on a GPU."""

    name = "predicates"
    reads = ("statement", "evidence")
    writes = pa.schema([("predicates", PREDICATES)])

    def __init__(self, margin: float | None = None) -> None:
        self.margin = margin

    def identity(self) -> Mapping[str, Any]:
        return {"spacy": spacy_model_path().name, "margin": self.margin}

    def setup(self) -> None:
        from dream.srl.parser import Words

        self._words = Words()

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = _sentences(table, self.margin)
        distinct = list(dict.fromkeys(chain.from_iterable(rows)))
        found = dict(zip(distinct, self._words.predicates(distinct), strict=True))
        column = [[found[sentence] for sentence in row] for row in rows]
        return pa.table([pa.array(column, PREDICATES)], schema=self.writes)


class ParseStage(Stage):
    name = "parse"
    reads: tuple[str, ...] = ("statement", "evidence")
    writes = pa.schema([("roles", ROLES)])

    def __init__(
        self, settings: SrlSettings, margin: float | None = None, *, after_predicates: bool = False
    ) -> None:
        self.choice, self.margin = EngineChoice(settings), margin
        self.reads += ("predicates",) * after_predicates
        self.wants_gpu = settings.engine == "bert"
        self._hits = self._misses = 0

    def identity(self) -> Mapping[str, Any]:
        return self.choice.identity() | {"margin": self.margin}

    def locations(self) -> list[Location]:
        model = self.choice.model
        return [model.location] if model and model.location else []

    def revisions(self) -> Mapping[str, str]:
        model = self.choice.model
        return {model.name: model.revision} if model else {}

    def counters(self) -> Mapping[str, int]:
        return {"cache_hits": self._hits, "cache_misses": self._misses}

    def setup(self) -> None:
        self._parser = self.choice.load()
        self._cache: LRUCache[str, Roles] = LRUCache(self.choice.settings.cache_size)

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = _sentences(table, self.margin)
        sentences, predicates = list(chain.from_iterable(rows)), None
        if "predicates" in self.reads:
            found = chain.from_iterable(table["predicates"].to_pylist())
            predicates = dict(zip(sentences, found, strict=True))
        roles = self._roles(sentences, predicates)
        column = [[roles[sentence] for sentence in row] for row in rows]
        return pa.table([pa.array(column, ROLES)], schema=self.writes)

    def _roles(
        self, sentences: list[str], predicates: Mapping[str, list[int]] | None
    ) -> dict[str, Roles]:
        known = {text: self._cache[text] for text in sentences if text in self._cache}
        new = [text for text in dict.fromkeys(sentences) if text not in known]
        found = self._parser.parse(new, [predicates[text] for text in new] if predicates else None)
        parsed = dict(zip(new, map(_character_roles, found), strict=True))
        if self._cache.maxsize:
            self._cache.update(parsed)
        self._misses += len(new)
        self._hits += len(sentences) - len(new)
        return known | parsed


def _sentences(table: pa.Table, margin: float | None) -> list[list[str]]:
    """For each row its statement, then its evidence."""
    return [
        [text[:MAX_CHARACTERS] for text in (statement, *_texts(evidence, margin))]
        for statement, evidence in zip(
            table["statement"].to_pylist(), table["evidence"].to_pylist(), strict=True
        )
    ]


def _texts(evidence: list[Row], margin: float | None) -> list[str]:
    if margin is None:
        return [sentence["text"] for sentence in evidence]
    best = max((s["score"] or 0 for s in evidence if s["text"].strip()), default=0)
    return [s["text"] * ((s["score"] or 0) >= best - margin) for s in evidence]


def _character_roles(sentence: ParsedSentence) -> Roles:
    """A verb with no arguments, such as the "was" of "was born", is no tuple."""
    tuples = [frame for frame in sentence.frames if frame.arguments]
    return tuple(
        (number, span.role, *sentence.characters(span))
        for number, frame in enumerate(tuples)
        for span in frame.spans
    )
