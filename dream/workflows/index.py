"""Builds an index: a shard for each part of the corpus, merged into a new generation."""

from __future__ import annotations

import dataclasses
import itertools
import json
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dream.config import Settings, with_overrides
from dream.engine.pool import map_on_actors
from dream.engine.resources import require_visible
from dream.engine.session import ray_session
from dream.errors import InputError
from dream.formats.corpus import READER_VERSION, corpus_parts
from dream.retrieval import ledger, losses
from dream.retrieval.dense.chunks import CHUNKS, chunk_characters
from dream.retrieval.dense.jobs import EmbedJob, VectorJob, lots_of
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
from dream.retrieval.shards import Job, MergeJob, Shard, ShardJob
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.hashing import fingerprint
from dream.runtime.java import java_home
from dream.runtime.location import Location
from dream.runtime.progress import Progress
from dream.store.lock import locked
from dream.store.manifest import MANIFEST, claim_folder

if TYPE_CHECKING:
    from dream.formats.corpus import CorpusPart

logger = logging.getLogger(__name__)

# Raise it with any change to the code that changes what a shard holds.
_VERSION = 2
# Likewise for chunks and their vectors.
_DENSE_VERSION = 1
# Shards are rewritten into segments of about this size, in parallel. Few segments search fastest.
_SEGMENT_BYTES = 1 << 30
# So many shards stay as they are: rewriting adds a sixth to a build, a segment 0.1 ms to a claim.
_FEW_SHARDS = 12
# A merge holds the graph of its vectors in Java's heap, at 360 bytes each.
_SEGMENT_CHUNKS = 1_000_000
# Less than this is indexed in about the time that actors take to start.
_SMALL_BYTES = 32_000_000
# With less than this, and no vectors, Java's optimising compiler takes longer than it saves. Each
# actor pays for it, and two break even at about this size.
_LIGHT_BYTES = 400_000_000
# A character takes as long to embed as so many bytes to index.
_EMBEDDING_COST = 200


@dataclasses.dataclass(frozen=True)
class IndexSummary:
    index: Location
    generation: Generation
    seconds: float
    shards_built: int
    shards_reused: int
    # Against the generation before; None for the first one.
    changes: Changes | None


def build_index(
    corpus: str,
    index: str | Location,
    settings: Settings,
    update: bool = False,
    *,
    replace: bool = False,
) -> IndexSummary:
    """Make `index` hold exactly `corpus`. The index stays usable meanwhile, and a rerun resumes.

    With `update`, the parts of the corpus that have not changed are not read again. Only with
    `replace` may the index take another corpus, or lose most of its documents.
    """
    started = time.monotonic()
    index = Location.of(index)
    settings = _as_before(settings, index)
    parts = corpus_parts(corpus, settings.documents)
    model = Checkpoint.resolve(settings.index.dense) if settings.index.dense else None
    if losses.real(index).startswith(f"{losses.real(corpus)}/"):
        raise InputError(f"{index} lies inside the corpus; name another place with --index")
    claim_folder(index, KIND, FORMAT)
    with locked(index), ray_session(settings.engine):
        build = _Build(index, corpus, settings, model, update)
        generation, changes = build.run(parts, replace)
    built = len(build.parts_read)
    seconds = time.monotonic() - started
    return IndexSummary(index, generation, seconds, built, len(parts) - built, changes)


def restore_index(index: Location, settings: Settings) -> Generation:
    """Put back the generation that the current one replaced. Doing so again undoes it."""
    if not Generation.current(index, "previous"):
        raise InputError(f"{index} has no earlier generation on record")
    with locked(index):
        earlier = Generation.open(index, "previous")
        publish(index, earlier, settings.index.keep_hours)
    return earlier


def _as_before(settings: Settings, index: Location) -> Settings:
    """An index keeps its vectors and its fields unless it is told otherwise."""
    previous = Generation.current(index) if (index / MANIFEST).exists() else None
    changes: dict[str, Any] = {}
    if previous and previous.dense and settings.index.dense is None:
        changes["index.dense"] = previous.dense["model"]
    if previous and settings.documents.fields is None:
        changes["documents.fields"] = list(previous.kept)
    return with_overrides(settings, changes)


class _Build:
    def __init__(
        self,
        index: Location,
        corpus: str,
        settings: Settings,
        model: Checkpoint | None,
        update: bool,
    ) -> None:
        self.index, self.corpus, self.settings, self.model = index, corpus, settings, model
        known = [Generation.current(index, which) for which in ("current", "previous")]
        self.previous = previous = known[0]
        self.number = 1 + max(each.number if each else 0 for each in known)
        # Files are known by their names, sizes and times, which another corpus may share.
        self.own = previous if previous and losses.is_from(previous, corpus) else None
        fresh = fingerprint(self.number, losses.real(corpus))
        self.base = self.own.base if self.own and update else fresh
        dense = (_DENSE_VERSION, model.identity) if model else ()
        self.method = (_VERSION, settings.index.passage_characters, *dense)
        self.parts_read: set[str] = set()
        self._shards = index / "shards"
        self._kept: set[Location] = set()

    def inputs(self, parts: Sequence[CorpusPart]) -> str:
        model = [self.model.name] if self.model else []
        return fingerprint(self.method, [part.fingerprint for part in parts], *model)

    def run(self, parts: Sequence[CorpusPart], is_told: bool) -> tuple[Generation, Changes | None]:
        corpus, previous = self.corpus, self.previous
        if self.own and self.own.inputs == self.inputs(parts) and self.own.content.is_whole():
            link(self.index, self.own)
            return self.own, Changes(0, 0, 0)
        if previous and not is_told:
            losses.refuse_another_corpus(self.index, previous, corpus)
        chunk = None
        if self.model:
            from dream.retrieval.dense import embedder

            loaded = embedder.load(self.model)
            chunk = chunk_characters(loaded.max_seq_length)
            self._estimate = partial(embedder.estimate, loaded)
        shards = self._shards_without_repeats(parts, chunk)
        skipped = b"".join((s.content.folder / SKIPPED).read_bytes() for s in shards if s.skipped)
        filled = [shard.content for shard in shards if shard.pages]
        redirects = sum(shard.redirects for shard in shards)
        if sum(shard.pages for shard in shards) == redirects:
            raise InputError(f"{corpus} holds no usable document{_first_reason(skipped)}")
        documents = np.concatenate([ledger.read_ledger(shard.folder) for shard in filled])
        files = len({file for part in parts for file in part.locations()})
        changes = _changes(previous, documents) if previous else None
        if previous and changes and not is_told:
            losses.refuse_losing_most(self.index, previous, corpus, files, changes)
        counts = [shard.fever_pages for shard in shards]
        kept = _kept_fields(shards, self.settings.documents.fields or (), corpus)
        vectors, dense = self._embedded(filled, self.model) if self.model else ([], None)
        merged = self._merged(filled, vectors, dense["chunks"] if dense else 0)
        generation = Generation(
            number=self.number,
            identity=fingerprint(self.method, ledger.content_digest(documents)),
            corpus=str(Location.of(corpus)),
            inputs=self.inputs(parts),
            base=self.base,
            pages=len(documents) - redirects,
            sentences=sum(shard.sentences for shard in shards),
            skipped=sum(shard.skipped for shard in shards),
            content=_with_tables(merged, documents, skipped),
            fever_pages=None if None in counts else sum(filter(None, counts)),
            redirects=redirects,
            reader=READER_VERSION,
            dense=dense,
            kept=kept,
            corpus_files=files,
        )
        publish(self.index, generation, self.settings.index.keep_hours)
        for leftover in set(self._shards.children()) - self._kept:
            leftover.remove()
        return generation, changes

    def _shards_without_repeats(
        self, parts: Sequence[CorpusPart], chunk: int | None
    ) -> list[Shard]:
        """Only all shards together show a repeated id. A shard with one is built again without."""
        passage = self.settings.index.passage_characters
        jobs = [
            ShardJob(self._marker(self.base, self.inputs([part])), part, passage, (), chunk)
            for part in parts
        ]
        shards = self._complete(jobs, "Indexing")
        repeats = ledger.repeats([ledger.read_ledger(shard.content.folder) for shard in shards])
        again = {
            position: dataclasses.replace(
                job, marker=self._marker(job.marker.name, rows), repeats=rows
            )
            for position, (job, rows) in enumerate(zip(jobs, repeats, strict=True))
            if rows
        }
        rebuilt = self._complete(list(again.values()), "Dropping repeated ids")
        for position, shard in zip(again, rebuilt, strict=True):
            shards[position] = shard
        return shards

    def _embedded(
        self, shards: list[SealedFolder], model: Checkpoint
    ) -> tuple[list[SealedFolder], dict[str, Any]]:
        """For each shard, another with the vectors of its chunks. No lot is embedded twice."""
        lots = [lots_of(shard) for shard in shards]
        method = _DENSE_VERSION, model.identity
        jobs = [
            EmbedJob(self._marker(method, lot.digest), model, shard, number, lot.characters)
            for shard, own in zip(shards, lots, strict=True)
            for number, lot in enumerate(own)
        ]
        chunks = sum(lot.chunks for own in lots for lot in own)
        embedded = iter(self._complete(jobs, "Embedding", partial(self._estimate, chunks)))
        filing = []
        for shard, own in zip(shards, lots, strict=True):
            vectors = tuple(next(embedded).content for _ in own)
            marker = self._marker(shard.files[CHUNKS], [lot.files for lot in vectors])
            filing += [VectorJob(marker, shard, vectors)] * bool(own)
        named = model.name if model.folder else self.settings.index.dense
        dense = {"model": named, "revision": model.revision, "chunks": chunks}
        return [shard.content for shard in self._complete(filing, "Linking vectors")], dense

    def _merged(
        self, shards: list[SealedFolder], vectors: list[SealedFolder], chunks: int
    ) -> SealedFolder:
        """The Lucene files of the new generation, in its folder. The vectors come last."""
        generations = self.index / GENERATIONS
        name = f"{self.number:04d}-{fingerprint([s.files for s in shards + vectors])[:8]}"
        if len(shards + vectors) == 1:
            files = {n: f for n, f in shards[0].files.items() if n not in (LEDGER, SKIPPED)}
            for file in files:
                (shards[0].folder / file).copy_to(generations / name / file)
            return SealedFolder(generations / name, files)
        segments = max(2, sum(shard.size for shard in shards) / _SEGMENT_BYTES)
        groups = _groups(shards, segments if len(shards) > _FEW_SHARDS else len(shards))
        groups += _groups(vectors, chunks / _SEGMENT_CHUNKS) if vectors else []
        jobs = [
            MergeJob(self._marker([s.files for s in group]), group, rewrite=True)
            for group in groups
            if len(group) > 1
        ]
        merged = iter(self._complete(jobs, "Merging"))
        shards = [next(merged).content if len(group) > 1 else group[0] for group in groups]
        last = MergeJob(generations / f"{name}.json", tuple(shards), rewrite=False)
        return self._complete([last], "Joining")[0].content

    def _marker(self, *key: object) -> Location:
        return self._shards / f"{fingerprint(*key)}.json"

    def _complete(
        self, jobs: Sequence[Job], title: str, foretell: Callable[[int], str] | None = None
    ) -> list[Shard]:
        """Each job's shard: the committed one if there is one, or else a new one."""
        done = {job.marker: shard for job in jobs if (shard := Shard.committed(job.marker))}
        if work := list({job.marker: job for job in jobs if job.marker not in done}.values()):
            reads = [job for job in work if isinstance(job, ShardJob)]
            embeds = [job for job in work if isinstance(job, EmbedJob)]
            self.parts_read.update(job.part.fingerprint for job in reads)
            cost = sum(job.cost for job in work)
            if foretell:
                logger.info("%s", foretell(cost))
            is_small = cost * (_EMBEDDING_COST if embeds else 1) < _SMALL_BYTES
            worker = partial(Job.run, is_light=cost < _LIGHT_BYTES and not self.model)
            java_home()  # fetched here, where the user sees why it takes time
            engine = self.settings.engine
            with ray_session(engine):
                sources = {where for job in reads for where in job.part.locations()[:1]}
                sources.update(embeds[0].model.locations() if embeds else ())
                require_visible([self.index, *sorted(sources)], engine)
                unit, scale = ("kB", 1000) if embeds else ("MB", 1_000_000)
                sizes = {job.marker: -(-job.size // scale) for job in jobs}
                before = sum(sizes[marker] for marker in done)
                with Progress(title, sum(sizes.values()), unit, before) as progress:
                    for marker, shard in map_on_actors(
                        worker, work, engine, is_small, bool(embeds)
                    ):
                        done[marker] = shard
                        progress.advance(sizes[marker])
        for job in jobs:
            if not isinstance(job, MergeJob):
                self._kept |= {job.marker, done[job.marker].content.folder}
        return [done[job.marker] for job in jobs]


def _changes(previous: Generation, documents: np.ndarray) -> Changes:
    if previous.content.is_whole():
        return ledger.changes(ledger.read_ledger(previous.content.folder), documents)
    more = len(documents) - previous.pages - previous.redirects
    return Changes(max(0, more), 0, max(0, -more))


def _groups(shards: list[SealedFolder], least: float) -> list[tuple[SealedFolder, ...]]:
    """Runs of shards: one, or an even number, so that no core is left alone with the last."""
    count = math.ceil(least)
    count = min(count + count % 2 if count > 1 else 1, len(shards))
    cuts = [len(shards) * group // count for group in range(count + 1)]
    return [tuple(shards[start:end]) for start, end in itertools.pairwise(cuts)]


def _kept_fields(
    shards: Sequence[Shard], names: Sequence[str], corpus: str
) -> dict[str, dict[str, int]]:
    kept: dict[str, Counter[str]] = {name: Counter() for name in names}
    for shard in shards:
        for name, counts in shard.kept.items():
            kept[name].update(counts)
    if missing := [name for name in names if not kept[name]]:
        raise InputError(
            f"no document of {corpus} has a field {missing[0]!r}; with --field, name columns, "
            'keys of `metadata`, title, source or folder, or "" for none'
        )
    return {name: dict(counts) for name, counts in kept.items()}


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
