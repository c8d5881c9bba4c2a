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
    from dream.location import Location
    from dream.workflows.models import training_run
    from dream.workflows.train.nsmn import train_nsmn

    index = Location.of(arguments.index)
    with training_run(arguments.out, settings) as training:
        folder, work = training.folder("nsmn"), training.work("nsmn")
        result = train_nsmn(arguments.train, index, folder, work, settings)
        training.adopt("nsmn", result)
    print_training(result, training.run.models.parent)
