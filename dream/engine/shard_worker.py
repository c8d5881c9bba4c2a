"""Runs stages over one shard: skips what is committed, reuses rows, computes the rest."""

from __future__ import annotations

import json
import resource
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from dream.engine.actor import Onward
from dream.engine.resources import first_unseen
from dream.errors import InputError, Outage
from dream.pipeline.isolation import (
    healthy,
    output_schema,
    with_output,
    with_reject_column,
)
from dream.pipeline.retrying import Work
from dream.pipeline.stage_runner import Computed, JobRunner
from dream.runtime.hashing import checksum, fingerprint
from dream.stage import Stage
from dream.store.plan import pipeline_fingerprint
from dream.store.shard import ROW_KEY, Marker, Shard, file_stem, to_parquet
from dream.tables import REJECT

# The pools.
CPU, GPU = "cpu", "gpu"
# One death in a stage of ours is more likely that of a machine.
SUSPECT_DEATHS = 2


@dataclass(frozen=True)
class _Step:
    """A stage's work on a shard, once it is known which rows can be reused."""

    stage: str
    stem: str
    keys: list[str]
    known: pa.Table
    # The others, each once, and by their keys where they stand among the healthy rows.
    work: Work
    missing: dict[str, int]
    computed: Computed | None = None


@dataclass(frozen=True)
class ShardTask:
    shard: Shard
    number: int
    first_row: int
    last_row: int
    # The processes that died over it. The first stage that has rows left to do may be to blame.
    deaths: int = 0
    # After a death each stage is committed before the next runs, so that the one to blame is found.
    is_wary: bool = False
    # Those of the stages that have run so far.
    markers: tuple[Marker, ...] = ()
    # On the way to a GPU actor and back: the columns so far, where rows may be found, the work.
    table: pa.Table | None = None
    donors: tuple[Shard, ...] = ()
    step: _Step | None = None
    # On the way back, by stage: what later ones read of the same rows, and what they made of it.
    ahead: Mapping[str, tuple[pa.Table, Computed]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"rows {self.first_row:,} to {self.last_row:,}"

    def after_death(self) -> ShardTask:
        return replace(self, deaths=self.deaths + 1, is_wary=True)

    def __str__(self) -> str:
        return f"shard {self.number} ({self.title}, {self.shard.folder})"


@dataclass(frozen=True)
class Chore:
    """Other work for the worker that has these stages loaded."""

    function: Callable[..., Any]
    stages: tuple[str, ...]
    item: Any

    def __call__(self, runner: JobRunner) -> Any:
        return self.function(*(runner.stages[name] for name in self.stages), self.item)

    def __str__(self) -> str:
        return f"a further call of {self.stages[0]}"


def row_keys(table: pa.Table) -> list[str]:
    return [
        checksum(json.dumps(values, sort_keys=True, separators=(",", ":"), default=str).encode())
        for values in zip(*(column.to_pylist() for column in table.columns), strict=True)
    ]


def _stored_schema(stage: Stage) -> pa.Schema:
    return output_schema(stage).append(pa.field(ROW_KEY, pa.string()))


def _computed(runner: JobRunner, step: _Step) -> _Step:
    computed = runner.compute(runner.stages[step.stage], step.work)
    return replace(step, work=Work(None), computed=computed)


class GpuWorker:
    """Only computes. The CPU pool finds the rows and stores the result.

    Rows that are new to a stage are new to those `following` it, so it runs these too.
    """

    def __init__(self, runner: JobRunner, following: Mapping[str, Sequence[str]]) -> None:
        self.runner, self._following = runner, following

    def __call__(self, task: ShardTask | Chore) -> Any:
        if isinstance(task, Chore):
            return task(self.runner)
        assert task.step
        step, ahead = _computed(self.runner, task.step), {}
        rows, last = healthy(task.table).take(list(step.missing.values())), step.computed
        for name in () if task.is_wary else self._following[step.stage]:
            if last and not last.outage:
                stage, rows = self.runner.stages[name], healthy(with_output(rows, last.output))
                read = rows.select(stage.reads)
                last = self.runner.compute(stage, Work(read, task.title))
                ahead[name] = read, last
        return Onward(CPU, replace(task, step=step, ahead=ahead))


class ShardWorker:
    """Takes a shard to its end, or to the next rows that a stage `elsewhere` has to compute."""

    def __init__(
        self, runner: JobRunner, job: str, codes: dict[str, str], elsewhere: Sequence[Stage] = ()
    ) -> None:
        self.runner, self.job, self._codes = runner, job, codes
        self._elsewhere = {stage.name for stage in elsewhere}
        self._sees_shards = False
        self._warm: set[str] = set()

    def __call__(self, task: ShardTask | Chore) -> Any:
        if isinstance(task, Chore):
            return Onward(GPU, task) if self._elsewhere & {*task.stages} else task(self.runner)
        shard = task.shard
        if not self._sees_shards and (problem := first_unseen([shard.folder])):
            raise InputError(f"a node that joined the job cannot see {problem}")
        self._sees_shards = True
        if task.step:
            task = self._after(task, task.step)
        else:
            # A shard that no stage has written to need not be asked again and again.
            own = [shard] if shard.marker_stems() else []
            table = with_reject_column(shard.read_input())
            task = replace(task, table=table, donors=(*own, *shard.donors()))
        for stage in list(self.runner.stages.values())[len(task.markers) :]:
            step = self._look_up(stage, task)
            if isinstance(step, _Step) and step.missing and not step.computed:
                if not step.work.blames_rows:  # else it had finished once
                    task = replace(task, deaths=0)
                if stage.name in self._elsewhere:
                    return Onward(GPU, replace(task, step=step, ahead={}))
                step = _computed(self.runner, step)
            task = self._after(task, step)
        shard.finish(pipeline_fingerprint(self._codes), task.markers)
        return replace(task, table=None, donors=(), ahead={})

    def _after(self, task: ShardTask, step: _Step | tuple[Marker, pa.Table]) -> ShardTask:
        marker, output = self._commit(task.shard, step) if isinstance(step, _Step) else step
        table = with_output(task.table, output.drop_columns(ROW_KEY))
        return replace(task, markers=(*task.markers, marker), table=table, step=None)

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
        work = Work(
            rows.take(pa.array(missing.values(), pa.int32())),
            task.title,
            witness=rows.take([keys.index(min(reused))]) if reused and missing else None,
            blames_rows=bool(marker and marker.rejects),
            is_suspect=task.deaths >= (SUSPECT_DEATHS if stage.users_code is None else 1),
        )
        done = _taken(list(missing), *task.ahead[stage.name]) if stage.name in task.ahead else None
        return _Step(stage.name, stem, keys, known, work, missing, done)

    def _commit(self, shard: Shard, step: _Step) -> tuple[Marker, pa.Table]:
        known, seconds, counters = step.known, 0.0, dict[str, int]()
        if step.computed:
            computed, seconds, counters, outage = step.computed
            known = pa.concat_tables([known, computed.append_column(ROW_KEY, [[*step.missing]])])
            if outage:
                self._keep(shard, step.stage, healthy(known))
                raise Outage(f"{outage}. The same command does the rows that are missing")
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
            counters=dict(counters),
        )
        shard.commit(data, marker)
        if step.computed:
            self._warm.add(step.stage)
        return marker, output

    def _keep(self, shard: Shard, stage: str, done: pa.Table) -> None:
        """Of a stage that did not finish, for the next job to reuse."""
        if keys := done[ROW_KEY].to_pylist():
            stem = file_stem(stage, self._codes[stage], fingerprint(keys))
            self._commit(shard, _Step(stage, stem, keys, done, Work(None), {}))

    def _reusable(self, stage: Stage, keys: list[str], donors: Sequence[Shard]) -> pa.Table:
        schema = _stored_schema(stage)
        found, wanted = [schema.empty_table()], set(keys)
        for donor in donors:
            if not wanted:
                break
            for table in map(healthy, donor.outputs(self._codes[stage.name])):
                theirs = table[ROW_KEY].to_pylist()
                found.append(table.filter(pa.array([k in wanted for k in theirs], pa.bool_())))
                wanted.difference_update(theirs)
        return pa.concat_tables([table.select(schema.names).cast(schema) for table in found])


def _taken(keys: list[str], read: pa.Table, computed: Computed) -> Computed | None:
    """Of what a GPU actor computed ahead, the rows with these keys, if it has them all."""
    position_of = {key: position for position, key in enumerate(row_keys(read))}
    if computed.outage or not keys or not position_of.keys() >= set(keys):
        return None
    return computed._replace(output=computed.output.take([position_of[key] for key in keys]))
