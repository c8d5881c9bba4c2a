"""`dream setup`: fetch ahead, for an image or for a machine with no network."""

import argparse

from dream.cli import options
from dream.cli.printing import printable


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "setup",
        run,
        "fetch Java and the models that the settings name",
        models=True,
        judge=True,
    )
    parser.add_argument(
        "--training", action="store_true", help="also what `dream train srl` starts from"
    )
    parser.add_argument(
        "--allennlp", action="store_true", help="also the environment for srl.engine=allennlp"
    )


def run(arguments: argparse.Namespace) -> None:
    from dream.workflows.machine.setup import cache_folders, fetch

    settings = options.settings_from(arguments)
    for name, place in fetch(settings, training=arguments.training, allennlp=arguments.allennlp):
        print(printable(f"{name:<14} {place}"), flush=True)
    folders = " and ".join(map(str, cache_folders()))
    print(printable(f"Ready. For a machine with no network, copy {folders}, keeping links."))
