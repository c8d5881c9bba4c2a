"""`dream train nsmn`."""

import argparse

from dream.cli.options import Commands, add_command, settings_from
from dream.cli.train_selector import add_training_arguments, print_training


def register(models: Commands) -> None:
    parser = add_command(
        models, "nsmn", run, "train the ranker of pages that share a name", ray=True, models=True
    )
    add_training_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    settings = settings_from(arguments)
    from dream.runtime.location import Location
    from dream.workflows.runs import open_run
    from dream.workflows.train.nsmn import train_nsmn

    index = Location.of(arguments.index)
    with open_run(
        arguments.out, settings, reads=[arguments.train], trains=["nsmn"], index=index
    ) as run:
        result = run.train("nsmn", train_nsmn, arguments.train, index)
    print_training(result, run.folder)
