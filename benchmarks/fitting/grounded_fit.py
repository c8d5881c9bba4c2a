"""Fits the bare encoder's calibration for `passages` in bare.json, and the default's roll-up.

    python -m benchmarks.fitting.grounded_fit DATA/grounded/train --out OUT

Every set weighs the same, and within it the supported rows as much as the others, or in a three-way
set each label as much as another. The same command resumes.
"""

import argparse
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path
from statistics import mean

import numpy as np
import yaml

from benchmarks.accuracy.grounded_sets import Row, balanced_sample, read_set, recalls
from benchmarks.fitting.kept_results import Runner
from dream.config import with_overrides
from dream.config.verifier import DEFAULT_MODEL, Calibration
from dream.labels import read_gold_label
from dream.verdicts.calibration import fit_calibration, word_signs

BARE = ["verifier.word_head=false"]
# Rows of each label.
SAMPLES = {"ragtruth": 90, "factcheck-gpt": 110, "synthetic": 50, "vitaminc": 80}
# Answers of each label: for the calibration, and for the roll-up.
ANSWERS = (35, 110)
MEAN_WEIGHTS = (0, 0.25, 0.5)
LENIENCIES = (0, 0.1, 0.2, 0.3, 0.4, 0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    whole, splitter = answers(arguments.data, ANSWERS[0]), Runner(arguments.out, BARE, split=True)
    results = splitter.results("answers", whole)
    sets = {
        "ragtruth": [
            sentence | {"label": "supported"}
            for answer, result in zip(whole, results, strict=True)
            for sentence in result["sentences"]
            if answer["label"] == "supported"
        ]
    }
    for name, each in SAMPLES.items():
        rows = balanced_sample(read_set(arguments.data, name), each)
        if name in sets:  # the faithful answers have given it enough supported sentences
            rows = [row for row in rows if row["label"] != "supported"]
        found = Runner(arguments.out, BARE).results(name, rows)
        sets[name] = sets.get(name, []) + [
            f["sentences"][0] | {"label": r["label"]} for r, f in zip(rows, found, strict=True)
        ]
    splitter.calibrate.calibration = calibration = fitted(sets)
    for name, rows in sets.items():
        groups = splitter.calibrated([{"sentences": rows}])
        report(name, rows, [sentence["verdict"] for sentence in groups[0]])

    whole, splitter = answers(arguments.data, ANSWERS[1]), Runner(arguments.out, split=True)
    results = splitter.results("answers", whole)

    def score(rule: dict[str, float]) -> float:
        splitter.settings = with_overrides(splitter.settings, {"verifier.roll_up": rule})
        return report(f"answers {rule}", whole, splitter.verdicts(results))

    rules = [{"mean_weight": w, "leniency": x} for w, x in product(MEAN_WEIGHTS, LENIENCIES)]
    numbers = calibration.model_dump(mode="json", exclude_defaults=True)
    best = {"passages": numbers, "roll_up": max(rules, key=score)}
    print(yaml.safe_dump(best, default_flow_style=None, sort_keys=False))


def fitted(sets: dict[str, list[Row]]) -> Calibration:
    rows, weights = [], []
    for own in sets.values():
        read = [row for row in own if row["evidence_read"]]
        counts = Counter(row["label"] for row in read)
        rows += read
        weights += [1 / len(counts) / counts[row["label"]] for row in read]
    return fit_calibration(
        np.array([row["logits"] for row in rows]),
        np.full(len(rows), np.nan),
        [read_gold_label(row["label"]) for row in rows],
        signs=np.array(list(map(word_signs, rows))),
        weights=np.array(weights) * len(rows) / len(sets),
        model=DEFAULT_MODEL,
        fitted_on=f"{len(rows):,} claims of RAGTruth, Factcheck-GPT, FactCG and VitaminC",
    ).model_copy(update={"for_passages": True})


def report(name: str, rows: list[Row], verdicts: list[str]) -> float:
    found = recalls([row["label"] for row in rows], verdicts)
    shares = ", ".join(f"{label} {recall:.0%}" for label, recall in found.items())
    print(f"# {name}: {mean(found.values()):.1%} on the rows that were fitted ({shares})")
    return mean(found.values())


def answers(folder: Path, each: int) -> list[Row]:
    """RAGTruth's sentences put together again, a paragraph each."""
    grouped = defaultdict(list)
    for row in read_set(folder, "ragtruth"):
        grouped[row["id"].rpartition(".")[0]].append(row)
    whole = []
    for name, rows in grouped.items():
        text = "\n\n".join(row["claim"] for row in rows)
        label = "supported" if all(r["label"] == "supported" for r in rows) else "unsupported"
        whole.append(rows[0] | {"id": name, "claim": text, "label": label})
    return balanced_sample(whole, each)


if __name__ == "__main__":
    main()
