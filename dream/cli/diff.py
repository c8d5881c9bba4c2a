"""`dream diff`."""

import argparse
import json
from typing import Any

from dream.cli.options import Commands, add_command
from dream.cli.printing import printable


def register(commands: Commands) -> None:
    parser = add_command(commands, "diff", _run, "list the verdicts that flipped between two runs")
    parser.add_argument("before", metavar="RUN", help="the earlier run folder")
    parser.add_argument("after", metavar="RUN", help="the later run folder")
    parser.add_argument("--json", action="store_true", help="print a JSON object for each flip")


def _run(arguments: argparse.Namespace) -> None:
    from dream.workflows.review.diff import Diff

    diff = Diff(arguments.before, arguments.after)
    for flip in diff.flips():
        print(json.dumps(flip) if arguments.json else _describe(flip))
    if not arguments.json:
        print(
            f"{diff.flipped:,} of {diff.compared:,} verdicts flipped; {diff.only_before:,} claims "
            f"are only in the earlier run and {diff.only_after:,} only in the later"
        )


def _describe(flip: dict[str, Any]) -> str:
    lines = [f"{flip['id']}  {flip['after']['claim']}"]
    if flip["before"]["claim"] != flip["after"]["claim"]:
        lines.append(f"  was worded: {flip['before']['claim']}")
    for side in ("before", "after"):
        row = flip[side]
        lines.append(f"  {side:<6}  {row['verdict']} ({row['confidence']:.0%})")
        lines += [f"          [{e['page']}, {e['line']}] {e['text']}" for e in row["evidence"]]
    return "\n".join(map(printable, lines)) + "\n"
