"""Runs stages over one shard: skips what is committed, reuses rows, computes the rest."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from dream.engine.resources import first_unseen
from dream.errors import InputError
from dream.hashing import checksum, fingerprint
from dream.isolation import call_isolating, healthy, output_schema, with_output, with_reject_column
from dream.runtime.loading import without_collecting
from dream.stage import Stage
from dream.store.shard import ROW_KEY, Marker, Shard, file_prefix, file_stem, to_parquet
from dream.tables import LATER_FIELDS, REJECT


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
    return [
        checksum(json.dumps(values, sort_keys=True, separators=(",", ":"), default=str).encode())
        for values in zip(*map(_key_values, table.columns), strict=True)
    ]


def _key_values(column: pa.ChunkedArray) -> list[Any]:
    values = column.to_pylist()
    items = column.type.value_type if pa.types.is_list(column.type) else column.type
    if items != column.type and pa.types.is_struct(items):
        later = LATER_FIELDS.intersection(items.names)
        for item in (item for row in values for item in row or () if item):
            for name in later:
                if item[name] is None:
                    del item[name]
    return values


def _stored_schema(stage: Stage) -> pa.Schema:
    """What an earlier release stored is cast to this, which adds the fields that it lacks."""
    return output_schema(stage).append(pa.field(ROW_KEY, pa.string()))


class ShardWorker:
    """One actor's stages. A stage is set up when it first has a row to compute."""

    def __init__(self, stages: Sequence[Stage], job: str, finishes: str | None) -> None:
        self.stages, self.job, self.finishes = stages, job, finishes
        self._codes = {stage.name: stage.fingerprint for stage in stages}
        self._former = {stage.name: stage.former_fingerprints() for stage in stages}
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
                return marker, committed.cast(_stored_schema(stage))

        known = self._reusable(stage, rows, keys, donors)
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

    def _reusable(
        self, stage: Stage, rows: pa.Table, keys: list[str], donors: list[Shard]
    ) -> pa.Table:
        schema = _stored_schema(stage)
        found, wanted = [schema.empty_table()], set(keys)

        def take(code: str) -> None:
            for donor in donors:
                if not wanted:
                    break
                for table in map(healthy, donor.outputs(stage.name, code)):
                    theirs = table[ROW_KEY].to_pylist()
                    found.append(table.filter(pa.array([k in wanted for k in theirs], pa.bool_())))
                    wanted.difference_update(theirs)

        take(self._codes[stage.name])
        former = [
            code
            for code in self._former[stage.name]
            if wanted and any(d.marker_stems(file_prefix(stage.name, code)) for d in donors)
        ]
        if former:
            pairs = zip(keys, rows.to_pylist(), strict=True)
            wanted.difference_update(key for key, row in pairs if not stage.still_holds(row))
        for code in former:
            take(code)
        return pa.concat_tables([table.select(schema.names).cast(schema) for table in found])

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
