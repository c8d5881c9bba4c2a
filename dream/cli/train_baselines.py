"""`dream train BASELINE`, for each of the models that the papers compare theirs with."""

import argparse
from collections.abc import Iterator, Mapping
from typing import Any

from dream.baselines.names import HEADS, PAIR_MODELS
from dream.cli.options import Commands, add_command, add_reuse, add_setting, settings_from
from dream.cli.printing import metric_rows, print_table
from dream.cli.train_verifier import add_evidence_arguments


def register(models: Commands) -> None:
    for name, description in PAIR_MODELS.items():
        verb = "score" if name == "nli" else "train"
        summary = f"baseline: {verb} {description}"
        parser = add_command(models, name, _train_on_pairs, summary, ray=True, models=True)
        _add_pair_arguments(parser, name)
    for name, description in HEADS.items():
        summary = f"baseline: train {description}"
        parser = add_command(models, name, _train_head, summary, ray=True, models=True)
        _add_head_arguments(parser, name)


def _add_pair_arguments(parser: argparse.ArgumentParser, name: str) -> None:
    parser.set_defaults(baseline=name)
    parser.add_argument(
        "--train",
        required=True,
        metavar="PAIRS",
        help="labelled claims with evidence text; a tenth is held out to score the model",
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="a run folder for --models")
    add_setting(
        parser,
        "--split",
        "baselines.split",
        choices=["random", "disjoint"],
        help="disjoint puts no claim on two sides",
    )
    add_setting(parser, "--labels", "baselines.labels", help="what 0, 1, 2 mean: NEI,SUPPORTS")
    if name == "nli":
        add_setting(parser, "--backbone", "baselines.nli_model", metavar="MODEL", help="its name")
    else:
        add_setting(parser, "--vectors", "baselines.vectors", metavar="FILE", help="word2vec's")
    for column in ("claim", "evidence", "label"):
        flag, key = f"--{column}-column", f"claims.{column}_column"
        add_setting(parser, flag, key, metavar="NAME", help=f"the column with the {column}")


def _add_head_arguments(parser: argparse.ArgumentParser, name: str) -> None:
    parser.set_defaults(baseline=name)
    parser.add_argument(
        "--train", required=True, metavar="CLAIMS", help="labelled; gold evidence is optional"
    )
    add_evidence_arguments(parser)
    parser.add_argument("--out", required=True, metavar="DIR", help="a run folder for --models")
    parser.add_argument("--dev", metavar="CLAIMS", help="check these into the same folder")
    add_reuse(parser)
    add_setting(parser, "--backbone", "verifier.model", metavar="MODEL", help="the frozen encoder")


def _train_on_pairs(arguments: argparse.Namespace) -> None:
    from dream.runtime.places import lasting
    from dream.workflows.train.pair_model import train_pair_model

    settings, out = settings_from(arguments), lasting(arguments.out)
    summary = train_pair_model(arguments.baseline, arguments.train, out, settings)
    sizes = ", ".join(f"{count:,} {side}" for side, count in summary["pairs"].items())
    is_two_way = len(summary["labels"]) == 2
    print()
    print_table(
        [
            ("Pairs", f"{sizes} ({settings.baselines.split} split)"),
            *_training_rows(summary["training"]["verifier"]),
            *metric_rows(summary["metrics"]),
            ("Use it with", f"dream compare {out}" if is_two_way else f"--models {out}"),
        ]
    )


def _train_head(arguments: argparse.Namespace) -> None:
    from dream.cli.results import print_results
    from dream.runtime.places import lasting
    from dream.store.run import RunFolder
    from dream.workflows.train.head import train_head

    settings, out = settings_from(arguments), lasting(arguments.out)
    summary = train_head(
        arguments.baseline,
        arguments.train,
        arguments.index,
        out,
        settings,
        dev=arguments.dev,
        reuse=arguments.reuse,
    )
    print()
    print_table(
        [*_training_rows(summary["training"]["verifier"]), ("Use it with", f"--models {out}")]
    )
    if arguments.dev:
        print_results(RunFolder(out), settings)


def _training_rows(result: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if "parameters" in result:
        yield "Chosen", ", ".join(f"{key}={value}" for key, value in result["parameters"].items())
    if "best_metric" in result:
        after = f"{result['best_metric']:.3f} after" if result["helped"] else "and no better after"
        yield f"Validation {result['metric_name']}", f"{result['start_metric']:.3f} before, {after}"
