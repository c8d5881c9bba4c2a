"""`dream parse`."""

import argparse

from dream.cli.options import Commands, add_command, add_setting, settings_from
from dream.cli.printing import print_table


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "parse", run, "find the semantic roles of sentences", models=True
    )
    parser.add_argument(
        "sentences", metavar="SENTENCES", help="text, a sentence a line, or JSONL with `sentence`"
    )
    parser.add_argument("--out", required=True, metavar="FILE", help="JSONL: words, verbs")
    add_setting(parser, "--engine", "srl.engine", help="dependency, bert or allennlp")
    add_setting(parser, "--tagger", "srl.model", help="a trained folder, an archive or its URL")


def run(arguments: argparse.Namespace) -> None:
    settings = settings_from(arguments)
    from dream.runtime.places import lasting
    from dream.workflows.parse import parse_file

    out = lasting(arguments.out)
    count = parse_file(arguments.sentences, out, settings)
    print_table([("sentences", f"{count:,}"), ("engine", settings.srl.engine), ("roles", out)])
