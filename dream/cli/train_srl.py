"""`dream train srl`."""

import argparse

from dream.cli.options import Commands, add_command, add_setting, settings_from
from dream.cli.printing import print_table


def register(models: Commands) -> None:
    parser = add_command(models, "srl", run, "train the semantic-role tagger", ray=True)
    parser.add_argument(
        "--train", required=True, metavar="FILE", help="JSONL: words, verbs[{tags}] in BIO"
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="folder for the model")
    parser.add_argument("--archive", metavar="FILE", help="also write an AllenNLP .tar.gz")
    add_setting(parser, "--encoder", "srl.encoder", help="the BERT to start from")


def run(arguments: argparse.Namespace) -> None:
    settings = settings_from(arguments)
    from dream.location import Location
    from dream.progress import duration
    from dream.workflows.train_srl import train_srl

    out = Location.of(arguments.out)
    archive = Location.of(arguments.archive) if arguments.archive else None
    result = train_srl(arguments.train, out, settings, archive)
    print_table(
        [
            (f"validation {result['metric_name']}", f"{result['best_metric']:.3f}"),
            ("trained", f"{result['steps']:,} steps in {duration(result['seconds'])}"),
            ("model", out),
            *([("archive", archive)] if archive else []),
            ("use it with", f"--set srl.engine=bert --set srl.model={out}"),
        ]
    )
