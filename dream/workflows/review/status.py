"""How far a running, dead or finished job got, from its folder alone."""

from typing import Any

from dream.retrieval import generation
from dream.runtime.location import Location
from dream.store.lock import holder
from dream.store.plan import Plan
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
        }
    found["training"] = {
        work.name.removeprefix("train-"): progress["step"]
        for work in run.work.children()
        if work.name.startswith("train-")
        for file in work.files()
        if file.name == "progress.json" and (progress := file.read_json())
    }
    return found


def _is_index(folder: Location) -> bool:
    return (folder / "shards").is_dir() or (folder / generation.GENERATIONS).is_dir()


def _index_status(index: Location) -> dict[str, Any]:
    job, current = holder(index), generation.Generation.current(index)
    return {
        "state": _state(job, current is not None),
        "held_by": job,
        "generation": current and current.number,
        "pages": current and current.pages,
        "shards": sum(file.name.endswith(".json") for file in (index / "shards").children()),
    }


def _state(job: str | None, is_finished: bool) -> str:
    return "running" if job else "finished" if is_finished else "stopped"
