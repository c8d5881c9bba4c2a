"""`dream run`."""

import argparse

from dream.cli.options import Commands, add_command, add_index, add_setting, settings_from


def register(commands: Commands) -> None:
    summary = "index, train, score and submit, in one job"
    parser = add_command(commands, "run", _run, summary, ray=True, models=True, judge=True)
    add_setting(parser, "--corpus", "data.corpus", help="FEVER's wiki-pages, or documents")
    add_setting(parser, "--train", "data.train", help="labelled claims to train on")
    add_setting(parser, "--dev", "data.dev", help="labelled claims to score")
    add_setting(parser, "--test", "data.test", help="claims to write a submission for")
    add_index(parser, "default: in indexes/", "data.index")
    parser.add_argument("--out", metavar="DIR", help="the run folder (default: in runs/)")


def _run(arguments: argparse.Namespace) -> None:
    from dream.cli.results import print_results
    from dream.workflows.full_pipeline import full_pipeline

    settings = settings_from(arguments)
    print_results(full_pipeline(settings, arguments.out), settings)
