"""`dream train srl`."""

import argparse

from dream.cli.options import Commands, add_command, add_setting, settings_from
from dream.cli.printing import print_table


def register(models: Commands) -> None:
    parser = add_command(models, "srl", run, "train the semantic-role tagger", ray=True)
    parser.add_argument(
        "--train", required=True, metavar="FILE", help="JSONL: words, verbs[{tags}] in BIO"
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="run folder for the model")
    parser.add_argument("--archive", metavar="FILE", help="also write an AllenNLP .tar.gz")
    add_setting(parser, "--encoder", "srl.encoder", help="the BERT to start from")


def run(arguments: argparse.Namespace) -> None:
    settings = settings_from(arguments)
    from dream.runtime.places import lasting
    from dream.runtime.progress import duration
    from dream.workflows.train.srl import train_srl

    out = lasting(arguments.out)
    archive = lasting(arguments.archive) if arguments.archive else None
    result = train_srl(arguments.train, out, settings, archive)
    print_table(
        [
            (f"validation {result['metric_name']}", f"{result['best_metric']:.3f}"),
            ("trained", f"{result['steps']:,} steps in {duration(result['seconds'])}"),
            *([("archive", archive)] if archive else []),
            ("use it with", f"--models {out}"),
        ]
    )
