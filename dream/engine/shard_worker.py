"""Runs stages over one shard: skips what is committed, reuses rows, computes the rest."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from dream.engine.resources import first_unseen
from dream.errors import InputError
from dream.hashing import checksum, fingerprint
from dream.isolation import call_isolating, healthy, output_schema, with_output, with_reject_column
from dream.runtime.loading import without_collecting
from dream.stage import Stage
from dream.store.shard import ROW_KEY, Marker, Shard, file_stem, to_parquet
from dream.tables import REJECT


@dataclass(frozen=True)
class ShardTask:
    shard: Shard
    number: int
    first_row: int
    last_row: int
    # Those of the stages that have run so far.
    markers: tuple[Marker, ...] = ()

    def __str__(self) -> str:
        rows = f"rows {self.first_row:,} to {self.last_row:,}"
        return f"shard {self.number} ({rows}, {self.shard.folder})"


def row_keys(table: pa.Table) -> list[str]:
    columns = [column.to_pylist() for column in table.columns]
    return [fingerprint(*values) for values in zip(*columns, strict=True)]


class ShardWorker:
    """One actor's stages. A stage is set up when it first has a row to compute."""

    def __init__(self, stages: Sequence[Stage], job: str, finishes: str | None) -> None:
        self.stages, self.job, self.finishes = stages, job, finishes
        self._codes = {stage.name: stage.fingerprint for stage in stages}
        self._ready: set[str] = set()

    def __call__(self, task: ShardTask) -> ShardTask:
        shard, markers = task.shard, list(task.markers)
        if not self._ready and (problem := first_unseen([shard.folder])):
            raise InputError(f"a node that joined the job cannot see {problem}")
        table = with_reject_column(shard.read_input())
        for marker in markers:
            table = with_output(table, shard.read(marker))
        donors = [shard, *shard.donors()]
        for stage in self.stages:
            marker, output = self._run(stage, healthy(table).select(stage.reads), donors)
            markers.append(marker)
            table = with_output(table, output.drop_columns(ROW_KEY))
        if self.finishes:
            shard.finish(self.finishes, markers)
        return replace(task, markers=tuple(markers))

    def _run(self, stage: Stage, rows: pa.Table, donors: list[Shard]) -> tuple[Marker, pa.Table]:
        shard = donors[0]
        keys = row_keys(rows)
        stem = file_stem(stage.name, self._codes[stage.name], fingerprint(keys))
        # A later job tries rejected rows again: what made the stage raise may have been mended.
        if (marker := shard.marker(stem)) and (marker.job == self.job or not marker.rejects):
            committed = shard.read_if_intact(marker)
            if committed is not None:
                return marker, committed

        known = self._reusable(stage, keys, donors)
        reused = set(known[ROW_KEY].to_pylist())
        missing = {key: position for position, key in enumerate(keys) if key not in reused}
        seconds, counters = 0.0, dict[str, int]()
        if missing:
            computed, seconds, counters = self._compute(stage, rows.take(list(missing.values())))
            known = pa.concat_tables([known, computed.append_column(ROW_KEY, [list(missing)])])
        position_of = {key: position for position, key in enumerate(known[ROW_KEY].to_pylist())}
        output = known.take(pa.array([position_of[key] for key in keys], pa.int32()))

        data = to_parquet(output)
        marker = Marker(
            stage=stage.name,
            file=stem,
            checksum=checksum(data),
            job=self.job,
            rows=len(keys),
            rows_computed=sum(key in missing for key in keys),
            seconds=seconds,
            rejects=output[REJECT].drop_null().to_pylist(),
            counters=counters,
        )
        shard.commit(data, marker)
        return marker, output

    def _reusable(self, stage: Stage, keys: list[str], donors: list[Shard]) -> pa.Table:
        schema = output_schema(stage).append(pa.field(ROW_KEY, pa.string()))
        found, wanted = [schema.empty_table()], set(keys)
        for donor in donors:
            if not wanted:
                break
            for table in map(healthy, donor.outputs(stage.name, self._codes[stage.name])):
                theirs = table[ROW_KEY].to_pylist()
                found.append(table.filter(pa.array([k in wanted for k in theirs], pa.bool_())))
                wanted.difference_update(theirs)
        return pa.concat_tables([table.cast(schema) for table in found])

    def _compute(self, stage: Stage, rows: pa.Table) -> tuple[pa.Table, float, dict[str, int]]:
        if stage.name not in self._ready:
            with without_collecting():
                stage.setup()
            self._ready.add(stage.name)
        before, started = dict(stage.counters()), time.perf_counter()
        output = call_isolating(stage, rows)
        seconds = time.perf_counter() - started
        counters = {name: count - before.get(name, 0) for name, count in stage.counters().items()}
        return output, seconds, counters
