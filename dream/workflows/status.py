"""How far a running, dead or finished job got, from its folder alone."""

from typing import Any

from dream.location import Location
from dream.store.lock import holder
from dream.store.plan import Plan
from dream.store.run import RunFolder


def status(folder: str | Location) -> dict[str, Any]:
    """`state` is running, finished or stopped; `stages` counts each stage's committed rows."""
    run = RunFolder.open(folder)
    job, plan = holder(run.location), Plan.read(run.work)
    state = "running" if job else "finished" if run.is_finished else "stopped"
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
