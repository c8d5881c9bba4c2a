"""Runs stages over a stream of tables, in shards that are committed one by one."""

import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import IO, Any

import pyarrow as pa

from dream.config.execution import EngineSettings
from dream.engine.layout import plan_pools
from dream.engine.pool import map_here, run_pools
from dream.engine.rejects import RejectBudget
from dream.engine.resources import require_visible
from dream.engine.session import ray_session
from dream.engine.shard_worker import ShardTask, ShardWorker, row_keys
from dream.engine.sharding import input_columns, into_shards
from dream.errors import DreamError
from dream.hashing import fingerprint
from dream.isolation import healthy, output_schema, with_output, with_reject_column
from dream.location import Location
from dream.progress import Progress
from dream.stage import Stage
from dream.store.donors import Donors
from dream.store.plan import Plan, pipeline_fingerprint, shard_named, shards_in
from dream.store.shard import Marker, Shard

# By judgement: about where actors, which must start and each load the models, overtake one process.
SMALL_JOB_ROWS = 256


@dataclass
class StageTotals:
    """This job's work. `seconds` is summed over the workers and leaves out loading the model."""

    seconds: float = 0.0
    rows_computed: int = 0
    rows_reused: int = 0
    counters: Counter[str] = field(default_factory=Counter)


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
        self.notes: dict[str, Any] = {}
        self._stages, self._work, self._settings = stages, work, settings
        self._spool, self._title = spool, title
        self._job = uuid.uuid4().hex[:12]
        self._codes = {stage.name: stage.fingerprint for stage in stages}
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
        columns = input_columns(self._stages)
        earlier = [shard for work in (self._work, *reuse) for shard in shards_in(work)]
        writer = donors = None
        with ExitStack() as stack:
            progress = stack.enter_context(Progress(f"Reading {self._title}", None, "rows"))
            for table in into_shards(map(with_reject_column, tables), self._settings.shard_size):
                writer = writer or stack.enter_context(pa.ipc.new_stream(self._spool, table.schema))
                writer.write_table(table)
                self._rejects.add_rows(table)
                rows = healthy(table).select(columns)
                name = fingerprint(columns, row_keys(rows))
                self._shards.append((name, len(rows)))
                if name not in self._pending and not self._count_if_finished(name):
                    donors = donors or stack.enter_context(closing(Donors(earlier, columns[0])))
                    shard = shard_named(self._work, name)
                    shard.remove_partial_files()
                    shard.write_input(rows)
                    shard.write_donors([donor for donor in donors.of(rows) if donor != shard])
                    self._pending[name] = ShardTask(
                        shard, len(self._shards), self.rows + 1, self.rows + len(table)
                    )
                self.rows += len(table)
                progress.advance(len(table))
        self._rejects.check(self.rows)

    def _count_if_finished(self, name: str) -> bool:
        shard = shard_named(self._work, name)
        markers = shard.finished(self._pipeline)
        if not markers or any(marker.rejects for marker in markers) or not shard.is_intact(markers):
            return False
        self._count(markers)
        return True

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
        """Run the shards that are left. Ray starts only if it was asked for, or they are many."""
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

    def _finished_tasks(self) -> Generator[ShardTask]:
        tasks, sizes = list(self._pending.values()), dict(self._shards)
        with ray_session(self._settings) as session:
            if session.is_optional and sum(map(sizes.__getitem__, self._pending)) <= SMALL_JOB_ROWS:
                yield from map_here(self._worker(self._stages), tasks)
                return
            session.connect()
            needed = [place for stage in self._stages for place in stage.locations()]
            require_visible([self._work / "plan.json", *needed], self._settings)
            pools = plan_pools(self._stages, self._worker, self._settings)
            yield from run_pools(pools, tasks, self._settings, self._work)

    def _worker(self, stages: Sequence[Stage]) -> ShardWorker:
        is_last = stages[-1] is self._stages[-1]
        return ShardWorker(stages, self._job, finishes=self._pipeline if is_last else None)

    def tables(self) -> Iterator[pa.Table]:
        """The input's rows, in order, with every stage's columns."""
        if not self._shards:
            return
        self._spool.seek(0)
        for (name, _), batch in zip(self._shards, pa.ipc.open_stream(self._spool), strict=True):
            table, shard = pa.Table.from_batches([batch]), shard_named(self._work, name)
            if not (markers := shard.finished(self._pipeline)):
                raise DreamError(f"{shard.folder} changed while the job ran; run it again")
            for stage, marker in zip(self._stages, markers, strict=True):
                table = with_output(table, shard.read(marker).cast(output_schema(stage)))
            yield table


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
    with tempfile.TemporaryFile() as spool:
        outcome = Outcome(stages, work, settings, spool, title)
        outcome.read(tables, reuse)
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
        yield outcome
