"""`dream doctor`: what would stop a job, and the fix."""

import argparse

from dream.cli import options
from dream.cli.printing import printable


def register(commands: options.Commands) -> None:
    summary = "examine Java, models, GPUs, storage and the cluster"
    parser = options.add_command(
        commands, "doctor", run, summary, ray=True, models=True, judge=True
    )
    parser.add_argument("--index", metavar="DIR", help="also check this index, from every node")
    parser.add_argument("--out", metavar="DIR", help="also check that results can go here")


def run(arguments: argparse.Namespace) -> int:
    from dream.workflows.machine.doctor import examine

    faults = 0
    for finding in examine(options.settings_from(arguments), arguments.index, arguments.out):
        state = "FAULT" if finding.fix else "ok"
        print(printable(f"{state:<6} {finding.topic:<9} {finding.detail}"), flush=True)
        if finding.fix:
            faults += 1
            print(printable(f"{'':<6} {'Fix:':<9} {finding.fix}"))
    print(f"{faults} to fix." if faults else "Nothing to fix.")
    return 1 if faults else 0
