"""Accuracy on claims and answers that come with their documents, with one setting for all.

    python -m benchmarks.accuracy.grounded DATA/grounded/dev --out OUT
        [--config PRESET] [--set KEY=VALUE]

It runs the pipeline in this process, and the same command resumes. Times are CPU seconds, less
loading; set OMP_NUM_THREADS=1. If `grounded_yardstick.py` has written to OUT, the two are compared.
"""

import argparse
import json
from pathlib import Path
from statistics import mean

from benchmarks.accuracy.grounded_runs import Runner
from benchmarks.accuracy.grounded_scores import (
    absent_words,
    every_word,
    f1,
    published,
    summary_error,
    two_way_error,
    word_counts,
)
from benchmarks.accuracy.grounded_sets import TWO_WAY_SETS, Row, balanced_sample, read_set, recalls

ANSWERS = "ragtruth-answers"
SETS = (*TWO_WAY_SETS, ANSWERS, "contracts", "vitaminc", "wice-words")
MARKED_SETS = ("ragtruth", "wice-words")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--each", type=int, help="a sample of so many rows of each label")
    parser.add_argument("--config")
    parser.add_argument("--set", action="append", default=[], dest="overrides")
    arguments = parser.parse_args()
    scores, checked = {}, {}
    for name in arguments.sets:
        rows = read_set(arguments.data, name)
        rows = balanced_sample(rows, arguments.each) if arguments.each else rows
        runner = Runner(
            arguments.out, arguments.overrides, split=name == ANSWERS, config=arguments.config
        )
        results = runner.results(name, rows)
        verdicts = runner.verdicts(results)
        found = recalls([row["label"] for row in rows], verdicts)
        scores[name] = mean(found.values())
        cut = sum("truncated" in s["flags"] for result in results for s in result["sentences"])
        print(
            f"{name:<17} {len(rows)} rows  balanced {scores[name]:.1%}  "
            + "  ".join(f"{label} {recall:.1%}" for label, recall in found.items())
            + f"  truncated {cut}  {mean(r['seconds'] for r in results):.2f} s a row",
            flush=True,
        )
        firsts = [group[0] for group in runner.calibrated(results)]
        if name in TWO_WAY_SETS:
            errors = summary_error(rows, firsts), two_way_error(rows, firsts)
            print("{:<17} calibration error {:.3f}, of p_supports {:.3f}".format("", *errors))
        if name in MARKED_SETS:
            markers = (published, every_word, absent_words)
            found = {m.__name__: f1(word_counts(rows, firsts, m)) for m in markers}
            print(f"{'':<17} word F1:", ", ".join(f"{n} {v:.1%}" for n, v in found.items()))
        checked[name] = {
            row["id"]: row | {"verdict": verdict, "seconds": result["seconds"]}
            for row, verdict, result in zip(rows, verdicts, results, strict=True)
        }
    if scores.keys() >= set(TWO_WAY_SETS):
        print(f"Mean of {', '.join(TWO_WAY_SETS)}: {mean(map(scores.get, TWO_WAY_SETS)):.1%}")
        if (arguments.out / "yardstick").is_dir():
            compare(checked, arguments.out / "yardstick")


def compare(checked: dict[str, dict[str, Row]], folder: Path) -> None:
    """Accuracy on the yardstick's rows. Our time is each set's mean: rows are batched."""
    pairs = [
        (checked[name][key], theirs)
        for name in TWO_WAY_SETS
        for key, theirs in map(json.loads, (folder / f"{name}.jsonl").read_text().splitlines())
    ]
    labels = [ours["label"] for ours, _ in pairs]
    plain = ["SUPPORTS" if theirs["p_supports"] > 0.5 else "REFUTES" for _, theirs in pairs]
    ours = mean(mean(row["seconds"] for row in checked[name].values()) for name in TWO_WAY_SETS)
    slow = mean(theirs["seconds"] for _, theirs in pairs)
    for title, verdicts, seconds in (
        ("yardstick", plain, slow),
        ("dream", [row["verdict"] for row, _ in pairs], ours),
    ):
        accuracy = mean(recalls(labels, verdicts).values())
        print(f"{title:<10} balanced {accuracy:.1%} on {len(pairs)} rows, {seconds:.2f} s a claim")
    print(f"dream checks {slow / ours:.1f} times as many claims a second")


if __name__ == "__main__":
    main()
