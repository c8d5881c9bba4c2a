"""`dream calibrate`."""

import argparse
from collections.abc import Mapping
from typing import Any

from dream.cli.options import Commands, add_command, add_reuse, settings_from
from dream.cli.printing import print_table
from dream.cli.train_verifier import add_evidence_arguments


def register(commands: Commands) -> None:
    summary = "fit the verifier's confidence to a few hundred labelled claims"
    parser = add_command(commands, "calibrate", _run, summary, ray=True, models=True, judge=True)
    parser.add_argument("claims", metavar="CLAIMS", help="labelled claims like those to be checked")
    add_evidence_arguments(parser, split=True)
    parser.add_argument("--out", required=True, metavar="DIR", help="a run folder for --models")
    add_reuse(parser)
    parser.add_argument("--name", help="what summaries call these claims (default: their file)")
    for flag, meaning in (
        ("--recall", "catch this share of the unsupported claims, as 0.9 or 90%%"),
        ("--false-alarms", "fail at most this share of the supported claims"),
    ):
        parser.add_argument(flag, type=share, metavar="SHARE", help=meaning)


def share(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _run(arguments: argparse.Namespace) -> None:
    from dream.runtime.places import lasting
    from dream.store.run import CALIBRATION
    from dream.workflows.train.calibrate import calibrate

    settings, out = settings_from(arguments), lasting(arguments.out)
    result = calibrate(
        arguments.claims,
        arguments.index,
        out,
        settings,
        reuse=arguments.reuse,
        name=arguments.name,
        recall=arguments.recall,
        false_alarms=arguments.false_alarms,
    )
    before, after = _cells(result["before"]), _cells(result["after"])
    print()
    print_table(
        [
            (f"{result['claims']:,} claims", "Before", "After (cross-validated)"),
            *((name, before[name], after[name]) for name in before),
        ]
    )
    if result["kept"]:
        print(f"\nThe new calibration is worse on balance, so {out} keeps the old one.")
    else:
        print(f"\nUse it with --models {out}; the numbers are in {out / CALIBRATION}")


def _cells(quality: Mapping[str, Any]) -> dict[str, str]:
    return {
        **{
            f"Recall of {label}": _of(s["recall"], s["count"])
            for label, s in quality["by_label"].items()
        },
        **{
            title: f"{quality[key]:.1%}"
            for title, key in (("Unsupported, caught", "caught"), ("False alarms", "false_alarms"))
            if quality[key] is not None
        },
        "Balanced accuracy": f"{quality['balanced_accuracy']:.1%}",
        "Label accuracy": f"{quality['label_accuracy']:.1%}",
        "Calibration error": f"{quality['ece']:.3f}",
        **{
            f"{found['accuracy']:.0%} right": (
                f"from {found['confidence']:.3f}, {found['coverage']:.0%} of claims"
                if found["coverage"]
                else "never"
            )
            for found in quality["thresholds"]
        },
    }


def _of(share: float, count: int) -> str:
    return f"{share:.1%} ({share * count:,.0f} of {count:,})"
