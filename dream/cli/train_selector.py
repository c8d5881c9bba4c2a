"""`dream train selector`."""

from __future__ import annotations

import argparse
import re
from typing import TYPE_CHECKING

from dream.cli.options import Commands, add_command, settings_from
from dream.cli.printing import print_table

if TYPE_CHECKING:
    from dream.training.job import TrainingResult


def register(models: Commands) -> None:
    parser = add_command(
        models, "selector", run, "train the sentence selector", ray=True, models=True
    )
    add_training_arguments(parser)
    parser.add_argument(
        "--backbone",
        action="append",
        metavar="MODEL",
        help="the model to start from; repeat it to train several, each in a folder below --out",
    )
    parser.add_argument(
        "--dev",
        metavar="CLAIMS",
        help="print the precision, recall and F1 of the evidence for these",
    )


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--train", required=True, metavar="CLAIMS", help="with gold evidence")
    parser.add_argument("--index", required=True, metavar="DIR", help="built by `dream index`")
    parser.add_argument("--out", required=True, metavar="DIR", help="a run folder for --models")


def run(arguments: argparse.Namespace) -> None:
    settings = settings_from(arguments)
    from dream.config import with_overrides
    from dream.engine.session import ray_session
    from dream.runtime.checkpoints import Checkpoint
    from dream.runtime.location import Location
    from dream.runtime.places import lasting
    from dream.workflows.runs import open_run
    from dream.workflows.train.mining import gold_claims
    from dream.workflows.train.selector import evidence_scores, train_selector

    index, out = Location.of(arguments.index), lasting(arguments.out)
    backbones = list(dict.fromkeys(arguments.backbone or [settings.selector.model]))
    for backbone in backbones:  # mistakes show before the long steps
        Checkpoint.resolve(backbone)
    if arguments.dev:
        gold_claims(arguments.dev, settings)
    rows: list[tuple[str, ...]] = [("Model", "Precision", "Recall", "F1")]
    with ray_session(settings.engine):
        for backbone in backbones:
            place = out / re.sub(r"[^\w-]+", "-", backbone).strip("-") if backbones[1:] else out
            chosen = with_overrides(settings, {"selector.model": backbone})
            reads = (arguments.train, arguments.dev)
            with open_run(place, chosen, reads=reads, trains=["selector"], index=index) as job:
                result = job.train("selector", train_selector, arguments.train, index)
                if arguments.dev:
                    work = job.work("selector") / "dev"
                    scores = evidence_scores(arguments.dev, index, work, job.settings)
                    job.trained["selector"] = {**result, "dev": scores}
                    rows.append((backbone, *(f"{100 * s:.2f}" for s in scores.values())))
            print_training(result, place)
    if arguments.dev:
        print()
        print_table(rows)


def print_training(result: TrainingResult, out: object) -> None:
    from dream.runtime.progress import duration

    change = f"{result['start_metric']:.3f} before, {result['best_metric']:.3f} after"
    kept = "" if result["helped"] else " (no gain, so the starting model was kept)"
    print_table(
        [
            (f"validation {result['metric_name']}", change + kept),
            ("trained", f"{result['steps']:,} steps in {duration(result['seconds'])}"),
            ("use it with", f"--models {out}"),
        ]
    )
