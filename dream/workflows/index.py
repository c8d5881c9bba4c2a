"""Builds an index: a shard for each part of the corpus, merged into a new generation."""

from __future__ import annotations

import itertools
import json
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from dream.config import Settings
from dream.engine.pool import map_on_actors
from dream.engine.resources import require_visible
from dream.engine.session import ray_session
from dream.errors import InputError
from dream.formats.corpus import READER_VERSION, corpus_parts
from dream.hashing import fingerprint
from dream.location import Location
from dream.progress import Progress
from dream.retrieval import ledger
from dream.retrieval.files import SealedFolder, staging
from dream.retrieval.generation import (
    FORMAT,
    GENERATIONS,
    KIND,
    NAMES,
    SKIPPED,
    Generation,
    link,
    publish,
)
from dream.retrieval.ledger import LEDGER, Changes
from dream.retrieval.shards import MergeJob, Shard, ShardJob, run_job
from dream.runtime.java import java_home
from dream.store.lock import locked
from dream.store.manifest import claim_folder

if TYPE_CHECKING:
    from dream.formats.corpus import CorpusPart

logger = logging.getLogger(__name__)

# Raise it with any change to the code that changes what a shard holds.
_VERSION = 2
# Shards are rewritten into segments of about this size, in parallel. Few segments search fastest.
_SEGMENT_BYTES = 1 << 30
# Less than this is indexed in about the time that Ray takes to start.
_SMALL_BYTES = 32_000_000


@dataclass(frozen=True)
class IndexSummary:
    index: Location
    generation: int
    pages: int
    sentences: int
    skipped: int
    # Lists each skipped file or row with the reason.
    skipped_file: Location
    bytes: int
    seconds: float
    shards_built: int
    shards_reused: int
    # Against the generation before; None for the first one.
    changes: Changes | None
    redirects: int = 0


def build_index(
    corpus: str, index: str | Location, settings: Settings, update: bool = False
) -> IndexSummary:
    """Make `index` hold exactly `corpus`. The index stays usable meanwhile, and a rerun resumes.

    With `update`, the parts of the corpus that have not changed are not read again.
    """
    started = time.monotonic()
    index = Location.of(index)
    parts = corpus_parts(corpus, settings.documents)
    if index.uri.startswith(f"{Location.of(corpus)}/"):
        raise InputError(f"{index} lies inside the corpus; name another place with --index")
    claim_folder(index, KIND, FORMAT)
    with locked(index), ray_session(settings.engine):
        previous = Generation.current(index)
        build = _Build(index, settings, previous, update)
        usable = previous if previous and previous.content.is_whole() else None
        changes: Changes | None
        if usable and usable.inputs == build.inputs(parts):
            generation, changes = usable, Changes(0, 0, 0)
            link(index, generation)
        else:
            generation, changes = build.run(corpus, parts, usable)
    return IndexSummary(
        index=index,
        generation=generation.number,
        pages=generation.pages,
        sentences=generation.sentences,
        skipped=generation.skipped,
        skipped_file=generation.content.folder / SKIPPED,
        bytes=generation.content.size,
        seconds=time.monotonic() - started,
        shards_built=len(build.parts_read),
        shards_reused=len(parts) - len(build.parts_read),
        changes=changes,
        redirects=generation.redirects,
    )


class _Build:
    def __init__(
        self, index: Location, settings: Settings, previous: Generation | None, update: bool
    ) -> None:
        self.index, self.settings = index, settings
        self.number = previous.number + 1 if previous else 1
        self.base = previous.base if previous and update else self.number
        self.method = (_VERSION, settings.index.passage_characters)
        self.parts_read: set[str] = set()
        self._shards = index / "shards"
        self._kept: set[Location] = set()

    def inputs(self, parts: Sequence[CorpusPart]) -> str:
        return fingerprint(self.method, [part.fingerprint for part in parts])

    def run(
        self, corpus: str, parts: Sequence[CorpusPart], previous: Generation | None
    ) -> tuple[Generation, Changes | None]:
        shards = self._shards_without_repeats(parts)
        skipped = b"".join((s.content.folder / SKIPPED).read_bytes() for s in shards if s.skipped)
        filled = [shard.content for shard in shards if shard.pages]
        redirects = sum(shard.redirects for shard in shards)
        if sum(shard.pages for shard in shards) == redirects:
            raise InputError(f"{corpus} holds no usable document{_first_reason(skipped)}")
        documents = np.concatenate([ledger.read_ledger(shard.folder) for shard in filled])
        counts = [shard.fever_pages for shard in shards]
        generation = Generation(
            number=self.number,
            identity=fingerprint(self.method, ledger.content_digest(documents)),
            corpus=str(Location.of(corpus)),
            inputs=self.inputs(parts),
            base=self.base,
            pages=len(documents) - redirects,
            sentences=sum(shard.sentences for shard in shards),
            skipped=sum(shard.skipped for shard in shards),
            content=_with_tables(self._merged(filled), documents, skipped),
            fever_pages=None if None in counts else sum(filter(None, counts)),
            redirects=redirects,
            reader=READER_VERSION,
        )
        before = ledger.read_ledger(previous.content.folder) if previous else None
        publish(self.index, generation, self.settings.index.keep_hours)
        for leftover in set(self._shards.children()) - self._kept:
            leftover.remove()
        return generation, None if before is None else ledger.changes(before, documents)

    def _shards_without_repeats(self, parts: Sequence[CorpusPart]) -> list[Shard]:
        """Only all shards together show a repeated id. A shard with one is built again without."""
        characters = self.settings.index.passage_characters
        jobs = [
            ShardJob(self._marker(self.base, self.inputs([part])), part, characters)
            for part in parts
        ]
        shards = self._complete(jobs, "Indexing")
        repeats = ledger.repeats([ledger.read_ledger(shard.content.folder) for shard in shards])
        again = {
            position: replace(job, marker=self._marker(job.marker.name, rows), repeats=rows)
            for position, (job, rows) in enumerate(zip(jobs, repeats, strict=True))
            if rows
        }
        rebuilt = self._complete(list(again.values()), "Dropping repeated ids")
        for position, shard in zip(again, rebuilt, strict=True):
            shards[position] = shard
        return shards

    def _merged(self, shards: list[SealedFolder]) -> SealedFolder:
        """The Lucene files of the new generation, in its folder."""
        generations = self.index / GENERATIONS
        name = f"{self.number:04d}-{fingerprint([shard.files for shard in shards])[:8]}"
        if len(shards) == 1:
            files = {n: f for n, f in shards[0].files.items() if n not in (LEDGER, SKIPPED)}
            for file in files:
                (shards[0].folder / file).copy_to(generations / name / file)
            return SealedFolder(generations / name, files)
        groups = _groups(shards)
        if len(groups) > 1:
            jobs = [MergeJob(self._marker([s.files for s in g]), g, rewrite=True) for g in groups]
            shards = [segment.content for segment in self._complete(jobs, "Merging")]
        last = MergeJob(generations / f"{name}.json", tuple(shards), rewrite=len(groups) == 1)
        return self._complete([last], "Joining")[0].content

    def _marker(self, *key: object) -> Location:
        return self._shards / f"{fingerprint(*key)}.json"

    def _complete(self, jobs: Sequence[ShardJob | MergeJob], title: str) -> list[Shard]:
        """Each job's shard: the committed one if there is one, or else a new one."""
        done = {job.marker: shard for job in jobs if (shard := Shard.committed(job.marker))}
        pending = {job.marker: job for job in jobs if job.marker not in done}
        if pending:
            reads = [job for job in pending.values() if isinstance(job, ShardJob)]
            self.parts_read.update(job.part.fingerprint for job in reads)
            java_home()  # fetched here, where the user sees why it takes time
            engine = self.settings.engine
            with ray_session(engine):
                sources = {where for job in reads for where in job.part.locations()[:1]}
                require_visible([self.index, *sorted(sources)], engine)
                sizes = {job.marker: -(-job.size // 1_000_000) for job in jobs}
                before = sum(sizes[marker] for marker in done)
                with Progress(title, sum(sizes.values()), "MB", before) as progress:
                    work = list(pending.values())
                    cost = sum(job.part.cost for job in reads) or sum(job.size for job in work)
                    is_small = cost < _SMALL_BYTES
                    for marker, shard in map_on_actors(
                        run_job, work, engine, self._shards, is_small
                    ):
                        done[marker] = shard
                        progress.advance(sizes[marker])
        for job in jobs:
            if isinstance(job, ShardJob):
                self._kept |= {job.marker, done[job.marker].content.folder}
        return [done[job.marker] for job in jobs]


def _groups(shards: list[SealedFolder]) -> list[tuple[SealedFolder, ...]]:
    """Runs of shards: one, or an even number, so that no core is left alone with the last."""
    count = -(-sum(shard.size for shard in shards) // _SEGMENT_BYTES)
    count = min(count + count % 2 if count > 1 else 1, len(shards))
    cuts = [len(shards) * group // count for group in range(count + 1)]
    return [tuple(shards[start:end]) for start, end in itertools.pairwise(cuts)]


def _with_tables(merged: SealedFolder, documents: np.ndarray, skipped: bytes) -> SealedFolder:
    with staging(merged.folder) as path:
        np.save(path / LEDGER, documents)
        np.save(path / NAMES, np.sort(documents["name"]))
        (path / SKIPPED).write_bytes(skipped)
        tables = SealedFolder.seal(path, merged.folder, only=(LEDGER, NAMES, SKIPPED))
    return SealedFolder(merged.folder, merged.files | tables.files)


def _first_reason(skipped: bytes) -> str:
    if not skipped:
        return ""
    first = json.loads(skipped.partition(b"\n")[0])
    return f" ({first['file']}: {first['reason']})"
