"""`dream report`: a run's page again, with other claims or with every sentence's stance."""

import argparse

from dream.cli import options
from dream.cli.printing import printable
from dream.errors import InputError


def register(commands: options.Commands) -> None:
    parser = options.add_command(commands, "report", run, "write a run's HTML report again")
    parser.add_argument("folder", metavar="DIR", help="a finished run")
    parser.add_argument(
        "--where",
        metavar="SQL",
        help="show those that meet a condition, like \"verdict = 'REFUTES' AND confidence > 0.9\"",
    )
    parser.add_argument(
        "--id",
        dest="ids",
        action="extend",
        nargs="+",
        default=[],
        metavar="ID",
        help="show these claims",
    )
    parser.add_argument("--out", metavar="FILE", help="default: report.html in the run")
    parser.add_argument(
        "--stances",
        type=int,
        metavar="N",
        help="work out at most N sentences' own stances (default: all; 0 loads no model)",
    )


def run(arguments: argparse.Namespace) -> None:
    from dream.workflows.review.report import rewrite_report

    if (arguments.stances or 0) < 0:
        raise InputError("--stances cannot be negative")
    file = rewrite_report(
        arguments.folder,
        options.settings_from(arguments),
        where=arguments.where,
        ids=arguments.ids,
        out=arguments.out,
        most_stances=arguments.stances,
    )
    print(printable(file))
