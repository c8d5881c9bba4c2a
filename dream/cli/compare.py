"""`dream compare`."""

from __future__ import annotations

import argparse
import json
import sys
from typing import TYPE_CHECKING, Any

from dream.cli.comparison import conclusion, print_changes, print_comparison
from dream.cli.options import Commands, add_command, settings_from
from dream.cli.printing import printable
from dream.errors import DreamError, InputError

if TYPE_CHECKING:
    from dream.workflows.review.compare import Column
    from dream.workflows.review.figures import Figures


def register(commands: Commands) -> None:
    summary = "print runs side by side, and say whether each is better or worse than the first"
    parser = add_command(commands, "compare", _run, summary)
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a finished run folder, or runs:/ID")
    parser.add_argument("--by", metavar="COLUMN", help="break the figures down by this column")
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
    if arguments.json:
        print(json.dumps(list(map(_as_json, columns)), indent=2))
    else:
        print_comparison(columns, by=arguments.by)
        for column in others:
            print_changes(column, arguments.show)
    sys.stdout.flush()
    conclusions = {column.name: conclusion(column, first) for column in others}
    for name, place in log_comparison(columns, runs, conclusions, settings).items():
        print(printable(f"MLflow lists what {name} changed in {place}"), file=sys.stderr)
    if arguments.fail_if_worse:
        for error, outcome in ((DreamError, "worse"), (InputError, None)):
            if failed := [column.name for column in others if column.outcome == outcome]:
                raise error(conclusions[failed[0]])


def _as_json(column: Column) -> dict[str, Any]:
    fields = _figures_as_json(column)
    changes = fields.pop("changes")
    for kind in ("fixed", "broken", "changed"):
        fields[kind] = [row for row in changes if row["change"] == kind]
    groups = {value: _figures_as_json(figures) for value, figures in column.groups.items()}
    return {"name": column.name, **fields, "groups": groups}


def _figures_as_json(figures: Figures) -> dict[str, Any]:
    return {
        name: {k: d._asdict() for k, d in value.items()} if name.endswith("differences") else value
        for name, value in vars(figures).items()
        if name != "runs"
    }
