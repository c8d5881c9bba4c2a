"""Runs stages over one shard: skips what is committed, reuses rows, computes the rest."""

from __future__ import annotations

import json
import resource
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from dream.engine.actor import Onward
from dream.engine.resources import first_unseen
from dream.errors import InputError
from dream.pipeline.isolation import (
    call_isolating,
    healthy,
    output_schema,
    with_output,
    with_reject_column,
)
from dream.runtime.hashing import checksum, fingerprint
from dream.runtime.loading import without_collecting
from dream.stage import Stage
from dream.store.shard import ROW_KEY, Marker, Shard, file_stem, to_parquet
from dream.tables import REJECT

# The pools.
CPU, GPU = "cpu", "gpu"


class _Computed(NamedTuple):
    output: pa.Table
    seconds: float
    counters: dict[str, int]


@dataclass(frozen=True)
class _Step:
    """A stage's work on a shard, once it is known which rows can be reused."""

    stage: str
    stem: str
    keys: list[str]
    known: pa.Table
    # The others, each once, and their keys.
    rows: pa.Table
    missing: list[str]
    computed: _Computed | None = None


@dataclass(frozen=True)
class ShardTask:
    shard: Shard
    number: int
    first_row: int
    last_row: int
    # Those of the stages that have run so far.
    markers: tuple[Marker, ...] = ()
    # On the way to a GPU actor and back: the columns so far, where rows may be found, the work.
    table: pa.Table | None = None
    donors: tuple[Shard, ...] = ()
    step: _Step | None = None

    def __str__(self) -> str:
        rows = f"rows {self.first_row:,} to {self.last_row:,}"
        return f"shard {self.number} ({rows}, {self.shard.folder})"


def row_keys(table: pa.Table) -> list[str]:
    return [
        checksum(json.dumps(values, sort_keys=True, separators=(",", ":"), default=str).encode())
        for values in zip(*(column.to_pylist() for column in table.columns), strict=True)
    ]


def _stored_schema(stage: Stage) -> pa.Schema:
    return output_schema(stage).append(pa.field(ROW_KEY, pa.string()))


class _Stages:
    """A stage is set up when it first has a row to compute."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self.stages = {stage.name: stage for stage in stages}
        self._ready: set[str] = set()

    def _compute(self, step: _Step) -> _Step:
        stage = self.stages[step.stage]
        if stage.name not in self._ready:
            with without_collecting():
                stage.setup()
            self._ready.add(stage.name)
        before, started = dict(stage.counters()), time.perf_counter()
        output = call_isolating(stage, step.rows)
        seconds = time.perf_counter() - started
        counters = {name: count - before.get(name, 0) for name, count in stage.counters().items()}
        return replace(step, rows=None, computed=_Computed(output, seconds, counters))


class GpuWorker(_Stages):
    """Only computes. The CPU pool finds the rows and stores the result."""

    def __call__(self, task: ShardTask) -> Onward:
        assert task.step
        return Onward(CPU, replace(task, step=self._compute(task.step)))


class ShardWorker(_Stages):
    """Takes a shard to its end, or to the next rows that a stage `elsewhere` has to compute."""

    def __init__(
        self, stages: Sequence[Stage], job: str, pipeline: str, elsewhere: Sequence[Stage] = ()
    ) -> None:
        super().__init__(stages)
        self.job, self.pipeline = job, pipeline
        self._elsewhere = {stage.name for stage in elsewhere}
        self._codes = {stage.name: stage.fingerprint for stage in stages}
        self._sees_shards = False
        self._warm: set[str] = set()

    def __call__(self, task: ShardTask) -> ShardTask | Onward:
        shard = task.shard
        if not self._sees_shards and (problem := first_unseen([shard.folder])):
            raise InputError(f"a node that joined the job cannot see {problem}")
        self._sees_shards = True
        if task.step:
            task = _after(task, *self._commit(shard, task.step))
        else:
            # A shard that no stage has written to need not be asked again and again.
            own = [shard] if shard.marker_stems() else []
            table = with_reject_column(shard.read_input())
            task = replace(task, table=table, donors=(*own, *shard.donors()))
        for stage in list(self.stages.values())[len(task.markers) :]:
            step = self._look_up(stage, task)
            if isinstance(step, _Step) and step.missing:
                if stage.name in self._elsewhere:
                    return Onward(GPU, replace(task, step=step))
                step = self._compute(step)
            task = _after(task, *(self._commit(shard, step) if isinstance(step, _Step) else step))
        shard.finish(self.pipeline, task.markers)
        return replace(task, table=None, donors=())

    def _look_up(self, stage: Stage, task: ShardTask) -> _Step | tuple[Marker, pa.Table]:
        """What the stage has committed for these very rows, or else what is left to do."""
        shard, rows = task.shard, healthy(task.table).select(stage.reads)
        keys = row_keys(rows)
        stem = file_stem(stage.name, self._codes[stage.name], fingerprint(keys))
        marker = shard.marker(stem) if shard in task.donors else None
        # A later job tries rejected rows again: what made the stage raise may have been mended.
        if marker and (marker.job == self.job or not marker.rejects):
            committed = shard.read_if_intact(marker)
            if committed is not None:
                return marker, committed.cast(_stored_schema(stage))
        known = self._reusable(stage, keys, task.donors)
        reused = set(known[ROW_KEY].to_pylist())
        missing = {key: position for position, key in enumerate(keys) if key not in reused}
        rows = rows.take(pa.array(missing.values(), pa.int32()))
        return _Step(stage.name, stem, keys, known, rows, list(missing))

    def _commit(self, shard: Shard, step: _Step) -> tuple[Marker, pa.Table]:
        known, seconds, counters = step.known, 0.0, dict[str, int]()
        if step.computed:
            computed, seconds, counters = step.computed
            known = pa.concat_tables([known, computed.append_column(ROW_KEY, [step.missing])])
        position_of = {key: position for position, key in enumerate(known[ROW_KEY].to_pylist())}
        output = known.take(pa.array([position_of[key] for key in step.keys], pa.int32()))
        data, missing = to_parquet(output), set(step.missing)
        marker = Marker(
            stage=step.stage,
            file=step.stem,
            checksum=checksum(data),
            job=self.job,
            is_first=step.stage not in self._warm,
            on_gpu=bool(step.computed) and step.stage in self._elsewhere,
            peak_memory=1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
            rows=len(step.keys),
            rows_computed=sum(key in missing for key in step.keys),
            seconds=seconds,
            rejects=output[REJECT].drop_null().to_pylist(),
            counters=counters,
        )
        shard.commit(data, marker)
        if step.computed:
            self._warm.add(step.stage)
        return marker, output

    def _reusable(self, stage: Stage, keys: list[str], donors: Sequence[Shard]) -> pa.Table:
        schema = _stored_schema(stage)
        found, wanted = [schema.empty_table()], set(keys)
        for donor in donors:
            if not wanted:
                break
            for table in map(healthy, donor.outputs(stage.name, self._codes[stage.name])):
                theirs = table[ROW_KEY].to_pylist()
                found.append(table.filter(pa.array([k in wanted for k in theirs], pa.bool_())))
                wanted.difference_update(theirs)
        return pa.concat_tables([table.select(schema.names).cast(schema) for table in found])


def _after(task: ShardTask, marker: Marker, output: pa.Table) -> ShardTask:
    table = with_output(task.table, output.drop_columns(ROW_KEY))
    return replace(task, markers=(*task.markers, marker), table=table, step=None)
