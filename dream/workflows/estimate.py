"""A random sample of an input, and what its run says about the whole."""

import heapq
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import Any, NamedTuple

import pyarrow as pa

from dream.config import Settings, with_overrides
from dream.engine.runner import SMALL_JOB_ROWS
from dream.errors import InputError
from dream.evaluation.shares import has_verdicts, row_counts, share_of
from dream.formats.claim import Claim, Reject
from dream.pipeline.intake import ClaimRows
from dream.pipeline.splitting import Part
from dream.runtime.progress import Progress
from dream.store.plan import Plan, pipeline_fingerprint, shard_named
from dream.store.run import PREDICTIONS, RunFolder, seconds_per_claim
from dream.store.shard import Marker, Shard, to_parquet

# As the CPU workers of `ray_config.yaml` have.
CORES_A_MACHINE = 16
_DEADLINE_HOURS = (1, 8, 24)
PAID = ("calls", "input_tokens", "output_tokens")
_SHARDS_WEIGHED = 16


class Size(NamedTuple):
    rows: int
    # More than the rows, where those are split into sentences.
    claims: int


def sampled(claims: ClaimRows, size: int) -> tuple[ClaimRows, Size]:
    """Whole rows, in their order; and the size of the input.

    The seed is fixed, so the same command draws the same rows, and a larger sample holds them too.
    """
    if size < 1:
        raise InputError("a sample has at least one row")
    lottery, rows = random.Random(0), 0

    def tickets(progress: Progress) -> Iterator[tuple[float, int, list[Claim | Reject]]]:
        nonlocal rows
        for rows, (_, parts) in enumerate(groupby(claims.rows, _whole), 1):
            yield lottery.random(), rows, (sentences := list(parts))
            progress.advance(len(sentences))

    with Progress("Drawing a sample", None, "claims") as progress:
        drawn = sorted(heapq.nsmallest(size, tickets(progress)), key=lambda ticket: ticket[1])
    chosen = [claim for _, _, sentences in drawn for claim in sentences]
    return replace(claims, rows=chosen), Size(rows, progress.done)


def _whole(row: Claim | Reject) -> tuple[Any, ...]:
    """What the sentences of one row share."""
    return row.file, row.row, row.parent_id if isinstance(row, Part) else row.id


def as_in_a_large_job(settings: Settings, sample: ClaimRows) -> Settings:
    """A small job would run here on all cores, in a time that says little about an actor's."""
    is_small = sum(1 for _ in sample.rows) <= SMALL_JOB_ROWS and not settings.engine.workers
    return with_overrides(settings, {"engine.workers": 1}) if is_small else settings


def estimate(run: RunFolder, summary: Mapping[str, Any], whole: Size) -> dict[str, Any]:
    """For a job that computes every row. `summary` is the sample's."""
    plan, engine = Plan.read(run.work), summary["settings"]["engine"]
    assert plan
    shards = [shard_named(run.work, name) for name, _ in plan.shards]
    done = [shard.finished(pipeline_fingerprint(plan.stages)) or [] for shard in shards]
    times, timed = whole.claims / summary["claims"], seconds_per_claim(summary)
    found = dict.fromkeys(("core_hours", "gpu_hours"), 0.0)
    for name in plan.stages:
        markers = [marker for each in done for marker in each if marker.stage == name]
        rows = times * sum(marker.rows for marker in markers)
        warm = [m for m in markers if m.rows_computed and not m.is_first] or markers
        if computed := sum(marker.rows_computed for marker in warm):
            timed[name] = sum(marker.seconds for marker in warm) / computed
        if any(marker.on_gpu for marker in markers):
            found["gpu_hours"] += rows * timed.get(name, 0) / 3600
        else:
            found["core_hours"] += rows * timed.get(name, 0) * engine["cpus_per_worker"] / 3600
        for counter in PAID:
            if total := sum(marker.counters.get(counter, 0) for marker in markers):
                share = rows / sum(marker.rows_computed for marker in markers)
                found[counter] = found.get(counter, 0) + round(total * share)
    counts = row_counts(summary) if has_verdicts(summary) else {}
    return {
        **whole._asdict(),
        "shares": {name: share_of(n, sum(counts.values()))._asdict() for name, n in counts.items()},
        **found,
        "asked": {r["judge"]: round(times * r["asked"]) for r in summary.get("ladder", ())},
        "worker_memory_bytes": max(marker.peak_memory for each in done for marker in each),
        "disk_bytes": _disk(run, shards, done, summary["claims"], times),
        "machines": {
            hours: math.ceil(found["core_hours"] / CORES_A_MACHINE / hours)
            for hours in _DEADLINE_HOURS
        },
    }


def _disk(
    run: RunFolder, shards: Sequence[Shard], done: Sequence[list[Marker]], claims: int, times: float
) -> int:
    """Small shards are mostly headers, so their rows are weighed together, as large ones lie."""
    stored = [
        [shard.read_input(), *map(shard.read_if_intact, markers)]
        for shard, markers in islice(zip(shards, done, strict=True), _SHARDS_WEIGHED)
    ]
    tables = [*map(pa.concat_tables, zip(*stored, strict=True)), next(run.verdict_tables())]
    a_claim = sum(len(to_parquet(table.combine_chunks())) / max(len(table), 1) for table in tables)
    others = sum(file.size() for file in (run / PREDICTIONS, *run.parent_files()))
    return round(times * (claims * a_claim + others))
