"""What actors do in an index build: write a shard for a part of the corpus, and merge shards."""

from __future__ import annotations

import json
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from xxhash import xxh3_64_intdigest

from dream.formats.document import Document, Skipped
from dream.formats.documents import REPEATED_ID
from dream.formats.values import extents
from dream.retrieval import lucene
from dream.retrieval.dense.chunks import ChunkWriter
from dream.retrieval.files import SealedFolder, staging
from dream.retrieval.generation import SKIPPED
from dream.retrieval.ledger import LEDGER, ROW
from dream.retrieval.passages import Passage, entries
from dream.retrieval.titles import key_hash
from dream.runtime.location import Location

if TYPE_CHECKING:
    from dream.formats.corpus import CorpusPart

_RUN_CHARACTERS = 200_000


@dataclass(frozen=True)
class Shard:
    content: SealedFolder
    pages: int = 0
    sentences: int = 0
    skipped: int = 0
    # Unknown for a shard of the first release.
    fever_pages: int | None = None
    # Those of the pages that are only another name of a page.
    redirects: int = 0
    # As a generation has them.
    kept: dict[str, dict[str, int]] = field(default_factory=dict)

    @classmethod
    def committed(cls, marker: Location) -> Shard | None:
        """The shard that `marker` stands for, if it is there and undamaged."""
        try:
            stored = marker.read_json()
            content = SealedFolder(marker.parent / stored.pop("folder"), stored.pop("files"))
            shard = cls(content, **stored)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None
        return shard if content.is_whole() else None


class Job(ABC):
    """Work that ends in a shard, which `marker` then stands for."""

    marker: Location

    @property
    @abstractmethod
    def size(self) -> int:
        """The bytes that it reads."""

    @property
    def cost(self) -> int:
        """As many bytes of a plain corpus take about as long."""
        return self.size

    @abstractmethod
    def write(self, path: Path) -> dict[str, Any] | None:
        """Make the shard's files in `path`, and give its counts if it has any."""

    def run(self, is_light: bool = False) -> tuple[Location, Shard]:
        if is_light:
            lucene.expect_light_work()
        # A folder of its own for each try, in case the actor of an earlier one is still writing.
        folder = self.marker.parent / f"{self.marker.path.stem}-{uuid.uuid4().hex[:8]}"
        try:
            with staging(folder) as path:
                counts = self.write(path) or {}
                content = SealedFolder.seal(path, folder)
            self.marker.write_json({"folder": folder.name, "files": content.files, **counts})
        except BaseException:
            folder.remove()  # the disk may be full
            raise
        return self.marker, Shard(content, **counts)


@dataclass(frozen=True)
class ShardJob(Job):
    marker: Location
    part: CorpusPart
    passage_characters: int
    # Positions, among the part's usable documents, of those whose id came before.
    repeats: tuple[int, ...] = ()
    # For a dense index, the shard also lists its chunks of about this size.
    chunk_characters: int | None = None

    def __str__(self) -> str:
        return str(self.part)

    @property
    def size(self) -> int:
        return self.part.size

    @property
    def cost(self) -> int:
        return self.part.cost

    def write(self, path: Path) -> dict[str, Any]:
        rows: list[tuple[int, int, int]] = []
        counts = {"sentences": 0, "skipped": 0, "fever_pages": 0, "redirects": 0, "kept": {}}
        with (path / SKIPPED).open("w") as skipped:
            found = self._entries(rows, counts, skipped)
            if self.chunk_characters:
                found = _with_chunks(found, path, self.chunk_characters)
            lucene.write(path, found)
        np.save(path / LEDGER, np.array(rows, ROW))
        return {"pages": len(rows), **counts}

    def _entries(
        self, rows: list[tuple[int, int, int]], counts: dict[str, Any], skipped: IO[str]
    ) -> Iterator[lucene.Entry]:
        def skip(record: Skipped) -> None:
            counts["skipped"] += 1
            skipped.write(json.dumps(record._asdict()) + "\n")

        def skip_document(document: Document, problem: str) -> None:
            where = document.source or str(self.part)
            skip(Skipped(where, None, f"document {document.id[:200]!r} {problem}"))

        repeats, position = set(self.repeats), -1
        for document in _in_runs(self.part.read()):
            if isinstance(document, Skipped):
                skip(document)
                continue
            passages, sentences = entries(document, self.passage_characters)
            if not passages:
                skip_document(document, "has no text")
            elif (position := position + 1) in repeats:
                skip_document(document, REPEATED_ID)
            else:
                content = xxh3_64_intdigest("".join([entry.raw for entry in passages]).encode())
                page = xxh3_64_intdigest(document.id.encode())
                rows.append((page, content, key_hash(passages[0].name)))
                counts["sentences"] += sentences
                counts["fever_pages"] += document.escaped
                counts["redirects"] += bool(document.redirect)
                for name, values in (document.fields or {}).items():
                    tally = counts["kept"].setdefault(name, {"documents": 0, "ordered": 0})
                    tally["documents"] += 1
                    tally["ordered"] += any(map(extents, values))
                yield from passages


def _in_runs(items: Iterator[Document | Skipped]) -> Iterator[Document | Skipped]:
    """The same items, made many at a time. Steps that alternate evict each other's code from the
    processor's caches, which costs a third more."""
    run, room = [], _RUN_CHARACTERS
    for item in items:
        run.append(item)
        room -= len(item.reason) if isinstance(item, Skipped) else len(item.id) + len(item.lines)
        if room < 0:
            yield from run
            run, room = [], _RUN_CHARACTERS
    yield from run


def _with_chunks(
    passages: Iterator[lucene.Entry], folder: Path, characters: int
) -> Iterator[lucene.Entry]:
    with closing(ChunkWriter(folder, characters)) as chunks:
        for entry in passages:
            passage = Passage.from_raw(entry.raw)
            chunks.add(passage.document, passage.position)
            yield entry


@dataclass(frozen=True)
class MergeJob(Job):
    marker: Location
    sources: tuple[SealedFolder, ...]
    rewrite: bool

    def __str__(self) -> str:
        return f"the merge of {len(self.sources)} shards"

    @property
    def size(self) -> int:
        return sum(source.size for source in self.sources)

    @property
    def cost(self) -> int:
        return self.size if self.rewrite else 0  # it only copies files

    def write(self, path: Path) -> None:
        with ExitStack() as stack:
            sources = [stack.enter_context(source.borrowed()) for source in self.sources]
            lucene.merge(sources, path, rewrite=self.rewrite)
