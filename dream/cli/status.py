"""`dream status`."""

import json
from collections.abc import Iterator
from typing import Any

from dream.cli.printing import print_table
from dream.runtime.progress import duration
from dream.workflows.review import status as workflow


def status(folder: str, as_json: bool) -> None:
    found = workflow.status(folder)
    if as_json:
        print(json.dumps(found))
        return
    state = {
        "running": f"running, as {found['held_by']}",
        "stopped": "stopped before the end; the same command resumes it",
        "finished": "finished",
    }
    details = _index_rows(found) if "generation" in found else _run_rows(found)
    print_table([("State", state[found["state"]]), *details])


def _index_rows(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Shards committed", f"{found['shards']:,}"
    if found["generation"]:
        yield "In use", f"generation {found['generation']}, with {found['pages']:,} pages"


def _run_rows(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for part, step in found["training"].items():
        yield f"Training the {part}", f"step {step:,}"
    if found["claims"] is not None:
        total = found["claims"] - found["rejected_on_reading"]
        yield "Claims", f"{found['claims']:,} ({found['rejected_on_reading']:,} rejected)"
        for stage, done in found["stages"].items():
            yield f"  {stage}", f"{done:,} of {total:,} ({done / total:.0%})"
    if found.get("seconds_left") is not None:
        yield "Time left", f"about {duration(found['seconds_left'])}, at the latest job's pace"
    if found["sample_of"]:
        yield "Sample", f"of an input of {found['sample_of']:,} rows"
    for index in found["changed_indexes"]:
        now = f"is now at generation {index['generation']}" if index["generation"] else "is gone"
        yield "Index", f"{index['path']} has changed since the run, and {now}"
