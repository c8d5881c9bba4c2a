"""Runs stages over a stream of tables, in shards that are committed one by one."""

import copy
import logging
import tempfile
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import IO, Any, NamedTuple

import pyarrow as pa

from dream.config.execution import EngineSettings
from dream.engine.dispatch import Usage
from dream.engine.layout import plan_pools
from dream.engine.load import describe, load_notes
from dream.engine.pool import actors_of, map_here
from dream.engine.rejects import RejectBudget
from dream.engine.resources import available_gpus, require_visible
from dream.engine.session import ray_session
from dream.engine.shard_worker import GPU, SUSPECT_DEATHS, Chore, ShardTask, ShardWorker, row_keys
from dream.engine.sharding import input_columns, into_shards
from dream.errors import DreamError
from dream.pipeline.intake import GIVEN_COLUMNS
from dream.pipeline.isolation import healthy, output_schema, with_output, with_reject_column
from dream.pipeline.stage_runner import JobRunner
from dream.runtime import users_code
from dream.runtime.devices import arithmetic
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location, overlapped
from dream.runtime.progress import Progress
from dream.stage import Stage
from dream.store.donors import Donors
from dream.store.plan import Plan, pipeline_fingerprint, shard_named, shards_in
from dream.store.shard import Marker, Shard

logger = logging.getLogger(__name__)

# By judgement: about where actors, which must start and each load the models, overtake one process.
SMALL_JOB_ROWS = 256
# What the summary calls the pool of such a job.
_DRIVER = "driver"
# Names the shard that the driver is at. If it is there at the start, the last driver died over it.
_COMPUTING = "computing.json"


@dataclass
class StageTotals:
    """This job's work. `seconds` is summed over the workers and leaves out loading the model."""

    seconds: float = 0.0
    rows_computed: int = 0
    rows_reused: int = 0
    counters: Counter[str] = field(default_factory=Counter)


class _Cut(NamedTuple):
    task: ShardTask
    # What the stages read of the shard's healthy rows.
    rows: pa.Table


def _code(stage: Stage, has_gpu: bool) -> str:
    """What stored rows must share to be reused: also a model's device, and a user's code."""
    device = arithmetic(has_gpu) if stage.wants_gpu else None
    theirs = None if stage.users_code is None else users_code.digest(stage.users_code)
    return fingerprint(stage.fingerprint, device, theirs) if device or theirs else stage.fingerprint


class Outcome:
    """A job: first `read`, then `compute`, then `tables`.

    Only the columns that stages read go to the shards. Whole rows, gold and all, wait in a
    temporary file on the driver.
    """

    def __init__(
        self,
        stages: Sequence[Stage],
        work: Location,
        settings: EngineSettings,
        spool: IO[bytes],
        title: str,
    ) -> None:
        self.stages = {stage.name: StageTotals() for stage in stages}
        self.rows = 0
        # What the run's summary says about the engine.
        self.notes: dict[str, Any] = {"pools": {}, "bottleneck": None}
        self._usage: dict[str, Usage] = {}
        self._stages, self._work, self._settings = stages, work, settings
        self._spool, self._title = spool, title
        # They outlast `compute`, for `with_stages`.
        self.actors = ExitStack()
        self._map: Callable[[list[Any]], Iterator[Any]]
        self._job = uuid.uuid4().hex[:12]
        self._gpus = available_gpus(settings) if any(s.wants_gpu for s in stages) else 0
        self._codes = {stage.name: _code(stage, self._gpus > 0) for stage in stages}
        self.notes["device"] = arithmetic(self._gpus > 0)
        self._pipeline = pipeline_fingerprint(self._codes)
        self._shards: list[tuple[str, int]] = []
        self._pending: dict[str, ShardTask] = {}
        self._rejects = RejectBudget(settings.max_reject_share)

    @property
    def data_fingerprint(self) -> str:
        """Covers everything that the stages read."""
        return fingerprint(self._shards)

    @property
    def shards(self) -> list[Shard]:
        return [shard_named(self._work, name) for name, _ in self._shards]

    @property
    def fingerprint(self) -> str:
        return fingerprint(self._pipeline, self.data_fingerprint)

    def read(self, tables: Iterable[pa.Table], reuse: Sequence[Location] = ()) -> None:
        """Cut the input into shards and find out which of them are left to do."""
        own = shards_in(self._work)
        earlier = [*own, *(shard for work in reuse for shard in shards_in(work))]
        columns, existing = input_columns(self._stages), set(own)

        def look_up(cut: _Cut) -> tuple[_Cut, list[Marker] | None]:
            return cut, self._finished(cut.task.shard) if cut.task.shard in existing else None

        def left_to_do(donors: Donors, cuts: Iterable[_Cut]) -> Iterator[tuple[_Cut, list[Shard]]]:
            for cut, markers in overlapped(look_up, cuts, self._work):
                if markers:
                    self._count(markers)
                elif self._pending.setdefault(cut.task.shard.folder.name, cut.task) is cut.task:
                    yield cut, donors.of(cut.rows)

        def begin(job: tuple[_Cut, list[Shard]]) -> None:
            (task, rows), donors = job
            if task.shard in existing:
                task.shard.tidy()
            task.shard.write_input(rows)
            task.shard.write_donors([donor for donor in donors if donor != task.shard])

        with (
            closing(Donors(earlier, columns[0])) as donors,
            closing(self._cut(tables, columns)) as cuts,
        ):
            deque(overlapped(begin, left_to_do(donors, cuts), self._work), maxlen=0)
        self._rejects.check(self.rows)

    def _cut(self, tables: Iterable[pa.Table], columns: list[str]) -> Generator[_Cut]:
        writer = None
        with ExitStack() as stack:
            progress = stack.enter_context(Progress(f"Reading {self._title}", None, "rows"))
            for table in into_shards(map(with_reject_column, tables), self._settings.shard_size):
                kept = table.select([n for n in table.column_names if n not in GIVEN_COLUMNS])
                writer = writer or stack.enter_context(pa.ipc.new_stream(self._spool, kept.schema))
                writer.write_table(kept)
                self._rejects.add_rows(table)
                rows = healthy(table).select(columns)
                name = fingerprint(columns, row_keys(rows))
                self._shards.append((name, len(rows)))
                first, self.rows = self.rows + 1, self.rows + len(table)
                shard = shard_named(self._work, name)
                yield _Cut(ShardTask(shard, len(self._shards), first, self.rows), rows)
                progress.advance(len(table))

    def _finished(self, shard: Shard) -> list[Marker] | None:
        markers = shard.finished(self._pipeline)
        if not markers or any(marker.rejects for marker in markers) or not shard.is_intact(markers):
            return None
        return markers

    def _count(self, markers: Sequence[Marker]) -> None:
        for marker in markers:
            totals = self.stages[marker.stage]
            computed = 0
            if marker.job == self._job:
                computed = marker.rows_computed
                totals.seconds += marker.seconds
                totals.counters.update(marker.counters)
            totals.rows_computed += computed
            totals.rows_reused += marker.rows - computed
            self._rejects.add_reasons(marker.rejects)

    def compute(self) -> None:
        """Run the shards that are left. A few are done here, unless Ray was asked for."""
        plan = Plan(self._codes, self._shards, self._rejects.count, time.time())
        plan.write(self._work)
        if not self._pending:
            return
        copies, sizes = Counter(name for name, _ in self._shards), dict(self._shards)
        done = sum(rows for name, rows in self._shards if name not in self._pending)
        with (
            closing(self._finished_tasks()) as tasks,
            Progress(f"Checking {self._title}", plan.rows, "claims", done) as progress,
        ):
            for task in tasks:
                name = task.shard.folder.name
                for _ in range(copies[name]):
                    self._count(task.markers)
                    progress.advance(sizes[name])
                self._rejects.check(self.rows)
        self._note_load()

    def _finished_tasks(self) -> Generator[Any]:
        if (note := self._work / _COMPUTING).exists() and (
            name := note.read_json()
        ) in self._pending:
            self._pending[name] = replace(self._pending[name], deaths=SUSPECT_DEATHS)
        tasks = list(self._pending.values())
        rows = sum(rows for name, rows in dict(self._shards).items() if name in self._pending)
        stages, settings, started = self._stages, self._settings, time.monotonic()
        with ray_session(settings) as session:
            if session.is_optional and rows <= SMALL_JOB_ROWS:
                yield from self._here(tasks)
                seconds = time.monotonic() - started
                self._usage = {_DRIVER: Usage(1, seconds, seconds)}
                return
            needed = [place for stage in stages for place in stage.locations()]
            require_visible([self._work / "plan.json", *needed], settings)
            pools = plan_pools(stages, self._job, self._codes, self._gpus, settings)
            actors = self.actors.enter_context(closing(actors_of(pools, settings)))
            # Small shards come first, for an early estimate, and last, so that actors end together.
            yield from actors.results(tasks[::2] + tasks[1::2][::-1], ShardTask.after_death)
            self._usage, self._map = actors.usage, actors.results

    def _here(self, tasks: Sequence[ShardTask]) -> Iterator[Any]:
        runner = JobRunner(self._stages, self._settings, self._gpus > 0, is_driver=True)
        worker = copy.deepcopy(ShardWorker(runner, self._job, self._codes))
        note, self._map = self._work / _COMPUTING, partial(map_here, worker)

        def noted(tasks: Sequence[ShardTask]) -> Iterator[ShardTask]:
            for task in tasks:
                note.write_json(task.shard.folder.name)
                yield task

        try:
            yield from map_here(worker, noted(tasks))
        finally:
            note.remove()

    def with_stages(
        self, function: Callable[..., Any], names: Sequence[str], items: Iterable[Any]
    ) -> Iterator[Any]:
        """`function(*the stages of those names, item)`, where `compute` has loaded their models."""
        return self._map([Chore(function, tuple(names), item) for item in items])

    def _note_load(self) -> None:
        seconds: dict[str, dict[str, float]] = {pool: {} for pool in self._usage}
        for stage in self._stages:
            pool = GPU if stage.wants_gpu and GPU in seconds else next(iter(seconds))
            seconds[pool][stage.name] = self.stages[stage.name].seconds
        self.notes |= load_notes(self._usage, seconds)
        if self.notes["bottleneck"] and _DRIVER not in seconds:
            logger.info("%s", describe(self.notes))

    def tables(self) -> Iterator[pa.Table]:
        """The input's rows, in order, with every stage's columns."""
        if not self._shards:
            return
        self._spool.seek(0)
        outputs = overlapped(self._outputs, self.shards, self._work)
        for batch, stored in zip(pa.ipc.open_stream(self._spool), outputs, strict=True):
            yield reduce(with_output, stored, pa.Table.from_batches([batch]))

    def _outputs(self, shard: Shard) -> list[pa.Table]:
        if not (markers := shard.finished(self._pipeline)):
            raise DreamError(f"{shard.folder} changed while the job ran; run it again")
        return [
            shard.read(marker).cast(output_schema(stage))
            for stage, marker in zip(self._stages, markers, strict=True)
        ]


@contextmanager
def planned_stages(
    stages: Sequence[Stage],
    tables: Iterable[pa.Table],
    work: Location,
    settings: EngineSettings,
    reuse: Sequence[Location] = (),
    title: str = "claims",
) -> Iterator[Outcome]:
    """A job whose input has been read and found usable, and which has yet to `compute`."""
    with tempfile.TemporaryFile() as spool, ray_session(settings):
        outcome = Outcome(stages, work, settings, spool, title)
        outcome.read(tables, reuse)
        with outcome.actors:
            yield outcome


@contextmanager
def run_stages(
    stages: Sequence[Stage],
    tables: Iterable[pa.Table],
    work: Location,
    settings: EngineSettings,
    reuse: Sequence[Location] = (),
    title: str = "claims",
) -> Iterator[Outcome]:
    """A finished job. Rows found in `work`, or in the `work` folders `reuse`, are not redone."""
    with planned_stages(stages, tables, work, settings, reuse, title) as outcome:
        outcome.compute()
        outcome.actors.close()
        yield outcome
