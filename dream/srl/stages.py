"""The `parse` stage: the semantic roles of a claim and of each of its evidence sentences."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from cachetools import LRUCache

from dream.config.structure import SrlSettings
from dream.location import Location
from dream.srl.engines import EngineChoice
from dream.srl.frames import ParsedSentence
from dream.stage import Stage
from dream.tables import ROLES

# More than any verifier reads of one sentence.
MAX_CHARACTERS = 2000

# Rows of `tables.ROLE_FIELDS`.
Roles = tuple[tuple[int, str, int, int], ...]


class ParseStage(Stage):
    name = "parse"
    reads = ("statement", "evidence")
    writes = pa.schema([("roles", ROLES)])

    def __init__(self, settings: SrlSettings) -> None:
        self.choice = EngineChoice(settings)
        self.wants_gpu = settings.engine == "bert"
        self._hits = self._misses = 0

    def identity(self) -> Mapping[str, Any]:
        return self.choice.identity()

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
        rows = [
            [text[:MAX_CHARACTERS] for text in (statement, *(item["text"] for item in evidence))]
            for statement, evidence in zip(
                table["statement"].to_pylist(), table["evidence"].to_pylist(), strict=True
            )
        ]
        roles = self._roles([sentence for row in rows for sentence in row])
        column = [[roles[sentence] for sentence in row] for row in rows]
        return pa.table([pa.array(column, ROLES)], schema=self.writes)

    def _roles(self, sentences: list[str]) -> dict[str, Roles]:
        known = {text: self._cache[text] for text in sentences if text in self._cache}
        new = [text for text in dict.fromkeys(sentences) if text not in known]
        parsed = dict(zip(new, map(_character_roles, self._parser.parse(new)), strict=True))
        if self._cache.maxsize:
            self._cache.update(parsed)
        self._misses += len(new)
        self._hits += len(sentences) - len(new)
        return known | parsed


def _character_roles(sentence: ParsedSentence) -> Roles:
    """A verb with no arguments, such as the "was" of "was born", is no tuple."""
    tuples = [frame for frame in sentence.frames if frame.arguments]
    return tuple(
        (number, span.role, *sentence.characters(span))
        for number, frame in enumerate(tuples)
        for span in frame.spans
    )
