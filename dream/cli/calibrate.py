"""`dream calibrate`."""

from collections.abc import Mapping
from typing import Any

from dream.cli.printing import print_table
from dream.config import Settings
from dream.runtime.places import lasting
from dream.store.run import CALIBRATION
from dream.workflows.train import calibrate as workflow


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
    before, after = _cells(result["before"]), _cells(result["after"])
    head = (f"{result['claims']:,} claims", "Before", "After (cross-validated)")
    print_table([(), head, *((title, before[title], after[title]) for title in before)])
    if result["kept"]:
        print(f"\nThe new calibration is worse on balance, so {place} keeps the old one.")
    else:
        print(f"\nUse it with --models {place}; the numbers are in {place / CALIBRATION}")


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
