"""`dream status`."""

import argparse
import json
from collections.abc import Iterator
from typing import Any

from dream.cli.options import Commands, add_command
from dream.cli.printing import print_table


def register(commands: Commands) -> None:
    parser = add_command(commands, "status", _run, "tell how far a running or dead job got")
    parser.add_argument("folder", metavar="DIR", help="a run folder or an index")
    parser.add_argument("--json", action="store_true", help="print the status as JSON")


def _run(arguments: argparse.Namespace) -> None:
    from dream.workflows.review.status import status

    found = status(arguments.folder)
    if arguments.json:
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
    from dream.runtime.progress import duration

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
