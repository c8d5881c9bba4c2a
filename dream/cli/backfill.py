"""`dream backfill`."""

import argparse

from dream.cli.options import (
    Commands,
    add_command,
    add_reuse,
    add_setting,
    add_trust,
    settings_from,
)


def register(commands: Commands) -> None:
    summary = "check a file of claims; the same command resumes"
    parser = add_command(commands, "backfill", _run, summary, ray=True, models=True)
    parser.add_argument("claims", metavar="CLAIMS", help="a file, folder, glob or s3:// URI")
    parser.add_argument("--index", metavar="DIR", help="an index made by `dream index`")
    parser.add_argument("--out", metavar="DIR", required=True, help="the run folder")
    add_reuse(parser)
    parser.add_argument(
        "--until",
        metavar="STAGE",
        default="verify",
        help="stop after retrieve, select, parse or graph",
    )
    parser.add_argument("--export", metavar="FILE", help="also write a .csv, .xlsx or .jsonl")
    add_trust(parser)
    columns = parser.add_argument_group("reading the claims")
    for name, meaning in (
        ("claim", "the claim"),
        ("id", "the id"),
        ("label", "the gold label"),
        ("context", "a topic, or the preceding sentence"),
        ("evidence", "each claim's own evidence; no index is needed"),
    ):
        flag, key = f"--{name}-column", f"claims.{name}_column"
        add_setting(columns, flag, key, metavar="NAME", help=f"the column with {meaning}")
    add_setting(
        columns,
        "--split",
        "claims.split",
        choices=["none", "sentences"],
        help="check paragraphs sentence by sentence",
    )
    add_setting(columns, "--limit", "claims.limit", metavar="N", help="only the first N rows")


def _run(arguments: argparse.Namespace) -> None:
    from dream.cli.results import print_results
    from dream.runtime.places import lasting
    from dream.store.run import RunFolder
    from dream.workflows.backfill import backfill

    settings = settings_from(arguments)
    backfill(
        arguments.claims,
        arguments.index,
        arguments.out,
        settings,
        reuse=arguments.reuse,
        until=arguments.until,
        export_to=arguments.export,
    )
    exported = [("Export", lasting(arguments.export))] if arguments.export else []
    print_results(RunFolder(lasting(arguments.out)), settings, exported)
