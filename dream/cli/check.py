"""`dream check`: a few claims, in this process."""

import argparse
import json
import sys

from dream.cli import options
from dream.cli.printing import printable
from dream.errors import InputError


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "check", run, "check a few claims and show why each came out so", models=True
    )
    parser.add_argument("claims", nargs="*", metavar="CLAIM", help="default: standard input")
    parser.add_argument("--index", required=True, metavar="DIR", help="from `dream index`")
    parser.add_argument("--json", action="store_true", help="print one JSON object a claim")


def run(arguments: argparse.Namespace) -> None:
    from dream.workflows.checker import Checker

    claims = arguments.claims or [line.strip() for line in sys.stdin if line.strip()]
    if not claims:
        raise InputError("no claims: give them as arguments or on standard input, one a line")
    for row in Checker(arguments.index, settings=options.settings_from(arguments)).check(claims):
        if arguments.json:
            print(json.dumps(row))
        elif row["reject"]:
            print(printable(f"{row['claim']}  not checked: {row['reject']}"))
        else:
            print(printable(f"{row['claim']}  {row['verdict']} {row['confidence']:.0%}"))
            for sentence in row["evidence"]:
                print(printable(f"  {sentence['title']}: {sentence['text']}"))
