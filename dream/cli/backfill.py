"""`dream backfill`."""

import argparse

from dream.cli.options import (
    Commands,
    add_claim_columns,
    add_command,
    add_index,
    add_reuse,
    add_trust,
    settings_from,
)


def register(commands: Commands) -> None:
    summary = "check a file of claims; the same command resumes"
    parser = add_command(commands, "backfill", _run, summary, ray=True, models=True, judge=True)
    parser.add_argument(
        "claims", metavar="CLAIMS", help="a file, folder, glob or s3:// URI; or a draft"
    )
    add_index(parser)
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
    add_claim_columns(parser)


def _run(arguments: argparse.Namespace) -> None:
    from dream.cli.results import print_results
    from dream.formats.export import parents_file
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
    files = [lasting(arguments.export)] if arguments.export else []
    files += [parents_file(file) for file in files if settings.claims.split != "none"]
    exported = [("Export", file) for file in dict.fromkeys(files)]
    print_results(RunFolder(lasting(arguments.out)), settings, exported)
