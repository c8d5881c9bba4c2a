"""Fits `dream.verdicts.stage.KEPT_ABROAD` on each half of MEMERAG, and reports on the other.

    python -m benchmarks.fitting.languages DATA/grounded/dev --out OUT [--set KEY=VALUE]

The same command resumes, and then runs no model.
"""

import argparse
import hashlib
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.accuracy.grounded_scores import summary_error
from benchmarks.accuracy.grounded_sets import Row, read_set, recalls
from benchmarks.fitting.kept_results import Runner
from dream.labels import FAILING
from dream.verdicts.ladder import is_in_doubt
from dream.verdicts.stage import KEPT_ABROAD


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--set", action="append", default=[], dest="overrides")
    arguments = parser.parse_args()
    runner = Runner(arguments.out, arguments.overrides)
    rows = read_set(arguments.data, "memerag")
    rows = [row | own for row, own in zip(rows, runner.results("memerag", rows), strict=True)]
    first, second = ([row for row in rows if half_of(row) == half] for half in (0, 1))

    def judged(rows: list[Row], kept: float) -> list[Row]:
        runner.calibrate.kept_abroad = kept
        return [sentence for [sentence] in runner.calibrated(rows)]

    def fitted(rows: list[Row]) -> float:
        return min(np.arange(1, 21) / 20, key=lambda kept: loss(rows, judged(rows, kept)))

    doubt_below = runner.settings.judge.doubt_below
    before, after = [], []
    for learnt, held_out in ((second, first), (first, second)):
        print(f"Fitted on {len(learnt)} rows: {(kept := fitted(learnt)):.2f}. On the others:")
        before += judged(held_out, 1)
        after += judged(held_out, kept)
        report(held_out, before[-len(held_out) :], after[-len(held_out) :], doubt_below)
    print("Both halves, each with the other's number:")
    report(first + second, before, after, doubt_below)
    print(f"Fitted on all: {fitted(rows):.2f}. KEPT_ABROAD is {KEPT_ABROAD}")


def half_of(row: Row) -> int:
    return hashlib.md5(row["group"].encode()).digest()[0] % 2


def report(rows: list[Row], before: list[Row], after: list[Row], doubt_below: float) -> None:
    for name, results in (("before", before), ("after", after)):
        found = recalls([row["label"] for row in rows], [r["verdict"] for r in results])
        confidences = np.array([result["confidence"] for result in results])
        print(
            f"  {name:<6}  balanced {mean(found.values()):.1%}  "
            f"confidence {confidences.mean():.1%}  "
            f"calibration error {summary_error(rows, results):.3f}  "
            f"in doubt {is_in_doubt(confidences, doubt_below).mean():.0%}"
        )


def loss(rows: list[Row], results: list[Row]) -> float:
    """Brier's score of `confidence`."""
    return mean(
        (((r["verdict"] in FAILING) != (row["label"] == "supported")) - r["confidence"]) ** 2
        for row, r in zip(rows, results, strict=True)
    )


if __name__ == "__main__":
    main()
