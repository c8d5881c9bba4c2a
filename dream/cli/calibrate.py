"""`dream calibrate`."""

from collections.abc import Mapping
from typing import Any

from dream.cli.printing import print_table
from dream.config import Settings
from dream.config.judge import is_code_or_service
from dream.runtime.places import lasting
from dream.store.run import CALIBRATION
from dream.workflows.train import calibrate as workflow

_OF_A_CLIMB = {
    "balanced_accuracy": "Balanced accuracy",
    "label_accuracy": "Label accuracy",
    "caught": "Caught",
    "false_alarms": "False alarms",
}


def calibrate(
    claims: str,
    index: str | None,
    out: str,
    reuse: list[str],
    name: str | None,
    recall: float | None,
    false_alarms: float | None,
    settings: Settings,
) -> None:
    place = lasting(out)
    result = workflow.calibrate(
        claims,
        index,
        place,
        settings,
        reuse=reuse,
        name=name,
        recall=recall,
        false_alarms=false_alarms,
    )
    judges = [result, *result.get("later_judges", ())]
    for judge in judges:
        before, after = _cells(judge["before"]), _cells(judge["after"])
        title = f"{judge['judge']}, {judge['claims']:,} claims"
        head = (title, "Before", "After (cross-validated)")
        print_table([(), head, *((row, before[row], after[row]) for row in before)])
        if judge["kept"]:
            print(f"\nThe new calibration is worse on balance, so {place} keeps the old one.")
    if ladder := result.get("ladder"):
        rows = (_climb(each, settings.judge.doubt_below) for each in ladder)
        print_table([(), ("judge.doubt_below", "Goes up", *_OF_A_CLIMB.values()), *rows])
    if not all(judge["kept"] for judge in judges):
        is_left_out = any(is_code_or_service(rung.use) for rung in settings.judge.rungs)
        also = " and the same --judge" * is_left_out
        print(f"\nUse it with --models {place}{also}; the numbers are in {place / CALIBRATION}")


def _climb(climb: Mapping[str, Any], chosen: float) -> tuple[str, ...]:
    return (
        f"{climb['below']:g}" + " (as set)" * (climb["below"] == chosen),
        ", then ".join(f"{share:.0%}" for share in climb["goes_up"]),
        *("" if share is None else f"{share:.1%}" for share in map(climb.get, _OF_A_CLIMB)),
    )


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
