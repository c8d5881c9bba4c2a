"""How far a running, dead or finished job got, from its folder alone."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from dream.errors import InputError
from dream.retrieval.generation import GENERATIONS, Generation
from dream.runtime.location import Location
from dream.store.lock import holder
from dream.store.plan import Plan, pipeline_fingerprint, shard_named
from dream.store.run import RunFolder


def status(folder: str | Location) -> dict[str, Any]:
    """`state` is running, finished or stopped; `stages` counts each stage's committed rows."""
    if _is_index(folder := Location.of(folder)):
        return _index_status(folder)
    run = RunFolder.open(folder)
    job, plan = holder(run.location), Plan.read(run.work)
    state = _state(job, run.is_finished)
    found: dict[str, Any] = {"state": state, "held_by": job, "claims": None, "stages": {}}
    if plan:
        found |= {
            "claims": plan.rows + plan.rejected_on_reading,
            "rejected_on_reading": plan.rejected_on_reading,
            "stages": plan.rows_committed(run.work),
            "seconds_left": None if run.is_finished else _seconds_left(plan, run.work, bool(job)),
        }
    summary = run.summary() if run.is_finished else {}
    found["changed_indexes"] = list(_changed_indexes(summary))
    found["sample_of"] = summary.get("estimate", {}).get("rows")
    found["training"] = {
        work.name.removeprefix("train-"): progress["step"]
        for work in run.work.children()
        if work.name.startswith("train-")
        for file in work.files()
        if file.name == "progress.json" and (progress := file.read_json())
    }
    return found


def _seconds_left(plan: Plan, work: Location, is_running: bool) -> float | None:
    """At the pace of the latest job, once that has finished a shard."""
    left, done, last = 0, 0, plan.started
    for name, rows in plan.shards:
        if (
            ended := shard_named(work, name).finished_at(pipeline_fingerprint(plan.stages))
        ) is None:
            left += rows
        elif ended > plan.started:
            done, last = done + rows, max(last, ended)
    waited = (time.time() - last) * is_running
    return max(0, left * (last - plan.started) / done - waited) if done else None


def searched_indexes(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each one's `path` and `identity`, as far as the summary knows them."""
    found = summary.get("indexes") or [summary.get("job", {}).get("index") or {}]
    return [index for index in found if "identity" in index]


def _changed_indexes(summary: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """`generation` is null for one that is gone."""
    for index in searched_indexes(summary):
        current = None
        with suppress(InputError):
            current = Generation.current(Location.of(index["path"]))
        if not current or current.identity != index["identity"]:
            yield {"path": index["path"], "generation": current and current.number}


def _is_index(folder: Location) -> bool:
    return (folder / "shards").is_dir() or (folder / GENERATIONS).is_dir()


def _index_status(index: Location) -> dict[str, Any]:
    job, current = holder(index), Generation.current(index)
    return {
        "state": _state(job, current is not None),
        "held_by": job,
        "generation": current and current.number,
        "pages": current and current.pages,
        "shards": sum(file.name.endswith(".json") for file in (index / "shards").children()),
    }


def _state(job: str | None, is_finished: bool) -> str:
    return "running" if job else "finished" if is_finished else "stopped"
