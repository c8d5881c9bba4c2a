"""`dream evaluate`."""

import argparse
import json

from dream.cli.options import Commands, add_command, settings_from
from dream.cli.printing import metric_rows, print_table


def register(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", _run, "score predictions with FEVER's metrics")
    parser.add_argument("predictions", metavar="PREDICTIONS", help="a submission or a run folder")
    parser.add_argument("gold", metavar="GOLD", help="labelled claims in FEVER's format")
    parser.add_argument("--json", action="store_true", help="print the metrics as JSON")


def _run(arguments: argparse.Namespace) -> None:
    from dream.workflows.review.evaluate import evaluate

    settings_from(arguments)
    metrics = evaluate(arguments.predictions, arguments.gold)
    if arguments.json:
        print(json.dumps(metrics))
    else:
        print_table(metric_rows(metrics))
