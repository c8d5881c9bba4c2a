"""The default verifier, a second judge, and ladders of the two, from one pass of each.

    python -m benchmarks.accuracy.ladder DATA --out OUT --each 30

Figures are balanced accuracies on a sample of `grounded/dev`. The same command resumes.
"""

import argparse
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import mean

import dream
from benchmarks.accuracy.grounded_sets import (
    TWO_WAY_SETS,
    Row,
    balanced_sample,
    read_set,
    recalls,
    resumed,
)
from dream.pipeline.in_process import InProcess
from dream.verdicts.ladder import is_in_doubt

LARGE = "dream:MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
THRESHOLDS = (0, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 1)
_GIVEN = ("claim", "document", "question", "context")


class Timed(InProcess):
    def __init__(self, stages):
        super().__init__(stages)
        self.seconds = Counter()

    def compute(self, stage, work):
        if not (caller := self._caller(stage, work)).is_ready:
            caller.set_up(None)
        started = time.process_time()
        computed = super().compute(stage, work)
        is_first = stage.name in ("verify", "mention", "mend", "weigh")
        part = "second" if stage.name.endswith("-2") else "first" if is_first else "rest"
        self.seconds[part] += time.process_time() - started
        return computed


def checked(checker: dream.Checker, rows: Sequence[Row]) -> list[Row]:
    """Each row has its share of the batch's CPU seconds."""
    checker.runner.seconds.clear()
    results = checker.check([{key: row[key] for key in _GIVEN if row.get(key)} for row in rows])
    seconds = {part: checker.runner.seconds[part] / len(rows) for part in ("first", "rest")}
    asked = sum(len(result["rungs"] or ()) > 1 for result in results)
    seconds["second"] = checker.runner.seconds["second"] / max(asked, 1)
    return [{"verdict": r["verdict"], "rungs": r["rungs"] or [], **seconds} for r in results]


def goes_up(result: Row, below: float) -> bool:
    rungs = result["rungs"]
    return len(rungs) > 1 and is_in_doubt(rungs[0]["confidence"] or 0, below)


def verdict(result: Row, below: float) -> str:
    stays = len(result["rungs"]) > 1 and not goes_up(result, below)
    return result["rungs"][0]["verdict"] if stays else result["verdict"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--each", type=int, default=30, help="rows of each label")
    parser.add_argument("--sets", nargs="+", default=[*TWO_WAY_SETS, "contracts"])
    parser.add_argument("--judge", default=LARGE)
    given = parser.parse_args()
    checker = dream.Checker(judge=["dream", given.judge], overrides={"judge.doubt_below": 1})
    checker.runner, sets = Timed(checker.stages), {}
    for name in given.sets:
        rows = balanced_sample(read_set(given.data / "grounded" / "dev", name), given.each)
        results = resumed(given.out / f"{name}.jsonl", rows, partial(checked, checker), 20)
        sets[name] = [row["label"] for row in rows], results
    every = [result for _, results in sets.values() for result in results]
    print("| Below | Goes up |", " | ".join(sets), "| Mean | CPU-s a claim |")
    for below in THRESHOLDS:
        scores = [
            100 * mean(recalls(labels, [verdict(result, below) for result in results]).values())
            for labels, results in sets.values()
        ]
        # With 1, the second judge is taken to be alone.
        seconds = mean(
            r["rest"] + r["first"] * (below < 1) + r["second"] * goes_up(r, below) for r in every
        )
        title = {0: "the first alone", 1: "the second alone"}.get(below, below)
        share = mean(goes_up(result, below) for result in every)
        cells = " | ".join(f"{score:.1f}" for score in (*scores, mean(scores)))
        print(f"| {title} | {share:.0%} | {cells} | {seconds:.2f} |")


if __name__ == "__main__":
    main()
