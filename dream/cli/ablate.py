"""`dream ablate`."""

import argparse

from dream.cli.options import Commands, add_command, settings_from
from dream.cli.train_verifier import add_evidence_arguments
from dream.errors import InputError


def register(commands: Commands) -> None:
    summary = "run the paper's Table 2, or a grid of settings, and compare the variants"
    parser = add_command(commands, "ablate", _run, summary, ray=True, models=True, judge=True)
    parser.add_argument("--dev", required=True, metavar="CLAIMS", help="labelled claims to score")
    parser.add_argument("--train", metavar="CLAIMS", help="train each variant on these first")
    add_evidence_arguments(parser)
    parser.add_argument("--out", required=True, metavar="DIR", help="holds a run for each variant")
    parser.add_argument(
        "--grid",
        action="append",
        default=[],
        metavar="KEY=A,B",
        help="a setting's values; repeat it for every combination (default: Table 2's variants)",
    )
    parser.add_argument(
        "--seeds", type=int, default=1, metavar="N", help="average over N seeds of the graph step"
    )


def _run(arguments: argparse.Namespace) -> None:
    if not (arguments.grid or arguments.train):
        raise InputError("Table 2's variants must be trained: add --train, or name a --grid")
    if arguments.seeds < 1:
        raise InputError("--seeds must be 1 or more")
    from dream.cli.comparison import print_comparison
    from dream.workflows.review.compare import compare
    from dream.workflows.train.ablate import PUBLISHED_TABLE_2, TABLE_2, ablate, grid_variants

    runs = ablate(
        grid_variants(arguments.grid) if arguments.grid else TABLE_2,
        arguments.dev,
        arguments.train,
        arguments.index,
        arguments.out,
        settings_from(arguments),
        arguments.seeds,
    )
    rows = []
    if arguments.train:
        notes = (group[0].summary()["stages"]["verify"] for group in runs.values())
        rows.append(["Trained parts", *(", ".join(n["trained_parts"]) or "none" for n in notes)])
    if not arguments.grid:
        published = (f"{accuracy:.2%}" for accuracy in PUBLISHED_TABLE_2.values())
        rows.append(["Paper's accuracy, on its data", *published])
    # A grid's names are bare values, which would not read as names in a sentence.
    named = {f"({name})" if arguments.grid else name: group for name, group in runs.items()}
    print()
    print_comparison(compare(named), *rows)
    print(f"The runs are in {next(iter(runs.values()))[0].location.parent}")
