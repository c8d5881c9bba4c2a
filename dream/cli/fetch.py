"""`dream fetch fever`."""

import argparse

from dream.cli.options import Commands, add_command
from dream.cli.printing import print_table


def register(commands: Commands) -> None:
    parser = add_command(commands, "fetch", run, "download a public data set")
    parser.add_argument("name", choices=["fever"], help="FEVER's pages and claims")
    parser.add_argument("--out", metavar="DIR", help="default: ~/.local/share/dream/fever")
    parser.add_argument("--url", help="a mirror to download from")


def run(arguments: argparse.Namespace) -> None:
    from dream.workflows.machine.fetch import FEVER_FILES, FEVER_URL, fetch_fever

    folder = fetch_fever(arguments.out, arguments.url or FEVER_URL)
    files = [folder / name for name in FEVER_FILES]
    print_table((file, f"{file.stat().st_size / 1e6:,.1f} MB") for file in files)
