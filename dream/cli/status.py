"""`dream status`."""

import argparse
import json

from dream.cli.options import Commands, add_command
from dream.cli.printing import print_table


def register(commands: Commands) -> None:
    parser = add_command(commands, "status", _run, "tell how far a running or dead job got")
    parser.add_argument("folder", metavar="DIR", help="a run folder")
    parser.add_argument("--json", action="store_true", help="print the status as JSON")


def _run(arguments: argparse.Namespace) -> None:
    from dream.workflows.status import status

    found = status(arguments.folder)
    if arguments.json:
        print(json.dumps(found))
        return
    state = {
        "running": f"running, as {found['held_by']}",
        "stopped": "stopped before the end; the same command resumes it",
        "finished": "finished",
    }
    rows = [("State", state[found["state"]])]
    rows += [(f"Training the {part}", f"step {step:,}") for part, step in found["training"].items()]
    if found["claims"] is not None:
        total = found["claims"] - found["rejected_on_reading"]
        rows.append(("Claims", f"{found['claims']:,} ({found['rejected_on_reading']:,} rejected)"))
        for stage, done in found["stages"].items():
            rows.append((f"  {stage}", f"{done:,} of {total:,} ({done / total:.0%})"))
    print_table(rows)
