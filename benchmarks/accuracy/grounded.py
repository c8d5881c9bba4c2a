"""Accuracy on claims and answers that come with their documents, with one setting for all.

    python -m benchmarks.accuracy.grounded DATA/grounded/dev --out OUT
        [--config PRESET] [--set KEY=VALUE]

It runs the pipeline in this process, and the same command resumes. Times are CPU seconds, less
loading; set OMP_NUM_THREADS=1.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from statistics import mean

import dream
from benchmarks.accuracy.grounded_scores import (
    absent_words,
    every_word,
    f1,
    published,
    summary_error,
    two_way_error,
    word_counts,
)
from benchmarks.accuracy.grounded_sets import (
    GIVEN,
    TWO_WAY_SETS,
    Row,
    balanced_sample,
    read_set,
    recalls,
    resumed,
)
from dream.runtime.hashing import fingerprint

ANSWERS = "ragtruth-answers"
SETS = (*TWO_WAY_SETS, ANSWERS, "contracts", "vitaminc", "wice-words", "healthver", "defacto")
SETS += ("equate", "findver", "tabfact", "infotabs")
KEPT = ("claim", "verdict", "confidence", "p_supports", "unsupported", "evidence", "evidence_read")
MARKED_SETS = ("ragtruth", "wice-words", "defacto")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--each", type=int, help="a sample of so many rows of each label")
    parser.add_argument("--config")
    parser.add_argument("--set", action="append", default=[], dest="overrides")
    arguments = parser.parse_args()
    checker = dream.Checker(config=arguments.config, overrides=arguments.overrides)
    checker.check(["It is warm."], against="It is warm.")
    folder = arguments.out / fingerprint([stage.fingerprint for stage in checker.stages])[:12]
    scores = {}
    for name in arguments.sets:
        rows = read_set(arguments.data, name)
        rows = balanced_sample(rows, arguments.each) if arguments.each else rows
        check = checker.check_answers if name == ANSWERS else checker.check
        results = resumed(folder / f"{name}.jsonl", rows, partial(timed, check), 60)
        found = recalls([row["label"] for row in rows], [result["verdict"] for result in results])
        scores[name] = mean(found.values())
        print(
            f"{name:<17} {len(rows)} rows  balanced {scores[name]:.1%}  "
            + "  ".join(f"{label} {recall:.1%}" for label, recall in found.items())
            + f"  {mean(result['seconds'] for result in results):.2f} s a row",
            flush=True,
        )
        if "SUPPORTS" in found:
            two_way = ["supported" if r["label"] == "SUPPORTS" else "unsupported" for r in rows]
            print(f"{'':<17} supported or not: {balanced(two_way, results):.1%}")
        if name == "contracts":
            known = {row["claim"] for row in read_set(arguments.data.parent / "train", name)}
            pairs = zip(rows, results, strict=True)
            if new := [(row["label"], own) for row, own in pairs if row["claim"] not in known]:
                score = balanced(*zip(*new, strict=True))
                print(f"{'':<17} {len(new)} rows of unseen statements: {score:.1%}")
        if name in TWO_WAY_SETS:
            errors = summary_error(rows, results), two_way_error(rows, results)
            print("{:<17} calibration error {:.3f}, of p_supports {:.3f}".format("", *errors))
        if name in MARKED_SETS:
            markers = (published, every_word, absent_words)
            found = {m.__name__: f1(word_counts(rows, results, m)) for m in markers}
            print(f"{'':<17} word F1:", ", ".join(f"{n} {v:.1%}" for n, v in found.items()))
    if scores.keys() >= set(TWO_WAY_SETS):
        print(f"Mean of {', '.join(TWO_WAY_SETS)}: {mean(map(scores.get, TWO_WAY_SETS)):.1%}")


def balanced(labels, results) -> float:
    return mean(recalls(labels, [result["verdict"] for result in results]).values())


def timed(check, rows: list[Row]) -> list[Row]:
    started = time.process_time()
    results = check([{key: row.get(key) for key in GIVEN} for row in rows])
    seconds = (time.process_time() - started) / len(rows)
    return [{key: result.get(key) for key in KEPT} | {"seconds": seconds} for result in results]


if __name__ == "__main__":
    main()
