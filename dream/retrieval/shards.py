"""What actors do in an index build: write a shard for a part of the corpus, and merge shards."""

from __future__ import annotations

import json
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Protocol, TypeVar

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

Item = TypeVar("Item")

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

    def commit(self, marker: Location) -> Shard:
        counts = {"pages": self.pages, "sentences": self.sentences, "skipped": self.skipped}
        files = {"folder": self.content.folder.name, "files": self.content.files}
        kinds = {"fever_pages": self.fever_pages, "redirects": self.redirects}
        marker.write_json({**files, **counts, **kinds, "kept": self.kept})
        return self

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


@contextmanager
def attempt(marker: Location) -> Iterator[Location]:
    """A folder of its own for each try, in case the actor of an earlier one is still writing."""
    folder = marker.parent / f"{marker.path.stem}-{uuid.uuid4().hex[:8]}"
    try:
        yield folder
    except BaseException:
        folder.remove()  # the disk may be full
        raise


@dataclass(frozen=True)
class ShardJob:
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

    def run(self) -> Shard:
        with attempt(self.marker) as folder, staging(folder) as path:
            rows: list[tuple[int, int, int]] = []
            counts: dict[str, Any] = {"sentences": 0, "skipped": 0, "fever_pages": 0}
            counts |= {"redirects": 0, "kept": {}}
            with (path / SKIPPED).open("w") as skipped:
                found = self._entries(rows, counts, skipped)
                if self.chunk_characters:
                    found = _with_chunks(found, path, self.chunk_characters)
                lucene.write(path, _in_runs(found, lambda entry: len(entry.raw)))
            np.save(path / LEDGER, np.array(rows, ROW))
            return Shard(SealedFolder.seal(path, folder), len(rows), **counts).commit(self.marker)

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
        for document in _in_runs(self.part.read(), _characters):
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


def _in_runs(items: Iterator[Item], size: Callable[[Item], int]) -> Iterator[Item]:
    """The same items, made many at a time. Steps that alternate evict each other's code from the
    processor's caches, which costs a third more."""
    run: list[Item] = []
    room = _RUN_CHARACTERS
    for item in items:
        run.append(item)
        if (room := room - size(item)) < 0:
            yield from run
            run, room = [], _RUN_CHARACTERS
    yield from run


def _characters(found: Document | Skipped) -> int:
    return len(found.reason) if isinstance(found, Skipped) else len(found.id) + len(found.lines)


def _with_chunks(
    passages: Iterator[lucene.Entry], folder: Path, characters: int
) -> Iterator[lucene.Entry]:
    with closing(ChunkWriter(folder, characters)) as chunks:
        for entry in passages:
            passage = Passage.from_raw(entry.raw)
            chunks.add(passage.document, passage.position)
            yield entry


@dataclass(frozen=True)
class MergeJob:
    marker: Location
    sources: tuple[SealedFolder, ...]
    rewrite: bool

    def __str__(self) -> str:
        return f"the merge of {len(self.sources)} shards"

    @property
    def size(self) -> int:
        return sum(source.size for source in self.sources)

    def run(self) -> Shard:
        with attempt(self.marker) as folder, ExitStack() as stack:
            sources: list[Path] = [stack.enter_context(s.borrowed()) for s in self.sources]
            path = stack.enter_context(staging(folder))
            lucene.merge(sources, path, rewrite=self.rewrite)
            return Shard(SealedFolder.seal(path, folder)).commit(self.marker)


class Job(Protocol):
    """Work that ends in a shard, which `marker` then stands for."""

    @property
    def marker(self) -> Location: ...

    @property
    def size(self) -> int:
        """The bytes that it reads."""

    def run(self) -> Shard: ...


def run_job(job: Job, is_light: bool = False) -> tuple[Location, Shard]:
    if is_light:
        lucene.expect_light_work()
    return job.marker, job.run()
