"""`dream compare`."""

import argparse
import json
import sys
from dataclasses import is_dataclass
from typing import Any

from dream.cli.options import Commands, add_command, settings_from
from dream.cli.printing import say
from dream.errors import DreamError, InputError

# More runs than this, without labels, are a series and not rivals.
_MOST_SIDE_BY_SIDE = 5


def register(commands: Commands) -> None:
    summary = "print runs side by side, and say whether each is better or worse than the first"
    parser = add_command(commands, "compare", _run, summary)
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a finished run folder, or runs:/ID")
    parser.add_argument(
        "--by",
        metavar="COLUMN",
        action="append",
        default=[],
        help="break the figures down by this column, or a date's day; may be repeated",
    )
    parser.add_argument(
        "--metric", metavar="NAME", help="the one that decides, such as label_accuracy or recall"
    )
    parser.add_argument(
        "--fail-if-worse",
        action="store_true",
        help="exit with 1 if a run is worse than the first, and with 2 if they cannot be compared",
    )
    parser.add_argument(
        "--show", type=int, default=5, metavar="N", help="list N fixed and N broken claims"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with metrics from 0 to 1")


def _run(arguments: argparse.Namespace) -> None:
    from dream.cli import comparison
    from dream.workflows.review.compare import compare
    from dream.workflows.review.mlflow_tables import log_comparison, named_run

    if arguments.show < 0:
        raise InputError("--show must be 0 or more")
    if arguments.fail_if_worse and len(set(arguments.runs)) < 2:
        raise InputError("--fail-if-worse needs two runs: the one to match, then the new one")
    settings = settings_from(arguments).tracking
    runs = {name: named_run(name, settings) for name in arguments.runs}
    groups = {name: [run.folder] for name, run in runs.items()}
    first, *others = columns = compare(groups, arguments.by, arguments.metric)
    conclusions = {column.name: comparison.conclusion(column, first) for column in others}
    if arguments.json:
        print(json.dumps(list(map(_as_json, columns)), indent=2), flush=True)
    else:
        if len(columns) > _MOST_SIDE_BY_SIDE and not any(c.labelled_claims for c in columns):
            say(conclusions[others[-1].name])
        else:
            comparison.print_comparison(columns)
            for column in others:
                comparison.print_changes(column, arguments.show)
        if arguments.by:
            comparison.print_groups(columns, arguments.by)
        comparison.print_trend(columns)
    say(*log_comparison(columns, runs, conclusions, settings), file=sys.stderr)
    if arguments.fail_if_worse:
        for error, outcome in ((DreamError, "worse"), (InputError, None)):
            if failed := [column.name for column in others if column.outcome == outcome]:
                raise error(conclusions[failed[0]])


def _as_json(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, dict):
        return {", ".join(k) if isinstance(k, tuple) else k: _as_json(v) for k, v in value.items()}
    if not is_dataclass(value):
        return value
    fields = _as_json({name: each for name, each in vars(value).items() if name != "runs"})
    if (changes := fields.pop("changes", None)) is not None:
        fields |= {
            kind: [row for row in changes if row["change"] == kind]
            for kind in ("fixed", "broken", "changed")
        }
    return fields
