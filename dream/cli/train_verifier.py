"""`dream train verifier`."""

import argparse

from dream.cli.options import (
    Commands,
    add_claim_columns,
    add_command,
    add_index,
    add_reuse,
    add_setting,
    settings_from,
)
from dream.cli.printing import print_table


def register(models: Commands) -> None:
    summary = "train the verifier's encoder, then its word head or graph network, and calibrate it"
    parser = add_command(models, "verifier", _run, summary, ray=True, models=True)
    parser.add_argument(
        "--train", required=True, metavar="CLAIMS", help="labelled; gold evidence is optional"
    )
    add_evidence_arguments(parser)
    parser.add_argument("--out", required=True, metavar="DIR", help="a run folder for --models")
    add_reuse(parser)
    add_setting(
        parser, "--backbone", "verifier.model", metavar="MODEL", help="the model to start from"
    )


def add_evidence_arguments(parser: argparse.ArgumentParser, *, split: bool = False) -> None:
    add_index(parser)
    add_claim_columns(parser, split=split)


def _run(arguments: argparse.Namespace) -> None:
    from dream.pipeline.steps import evidence_source
    from dream.store.run import RunFolder
    from dream.workflows.runs import open_run
    from dream.workflows.train.verifier import train_verifier

    settings = settings_from(arguments)
    index = evidence_source(arguments.index, settings)
    earlier = list(map(RunFolder.open, arguments.reuse))
    with open_run(
        arguments.out, settings, reads=[arguments.train], trains=["verifier"], index=index
    ) as run:
        result = run.train("verifier", train_verifier, arguments.train, index, reuse=earlier)
    rows = [
        (
            f"{step['name'].capitalize()} step",
            f"validation {step['metric_name']} {step['start_metric']:.3f} before, "
            + (f"{step['best_metric']:.3f} after" if step["helped"] else "and no better after"),
        )
        for name in ("encoder", "graph")
        if (step := result.get(name))
    ]
    print()
    print_table(
        [
            *rows,
            ("Trained parts", ", ".join(result["trained"]) or "none"),
            ("Calibrated on", result["calibrated_on"] or "nothing; see `dream calibrate`"),
            ("Use it with", f"--models {run.folder}"),
        ]
    )
