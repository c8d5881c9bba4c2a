"""Calibrates a trained word head for any subject and for FEVER, and copies it into the package.

    python -m benchmarks.fitting.word_head_ship DATA RUN CLAIMS --index INDEX --out OUT
        --to dream/models/NAME

RUN is that of `dream train verifier`. CLAIMS are FEVER's, and the encoder must not have met them.
"""

import argparse
import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.accuracy.grounded_sets import balanced_sample, read_set
from benchmarks.fitting.kept_results import Runner
from benchmarks.fitting.word_head_rows import SAMPLES
from dream.config.verifier import Calibration
from dream.labels import SUPPORTS, read_gold_label
from dream.runtime.location import Location
from dream.verdicts.calibration import fit_calibration
from dream.verdicts.stage import selector_name
from dream.verification.model_folder import ANY, GRAPH, VerifierModel
from dream.workflows.train.choosing import Labelled, Target, choose

# The most rows of each label. They follow those that were taught, as far as a set has more.
CALIBRATING = {
    "defacto": 200,
    "contracts": 100,
    "ragtruth": 130,
    "factcheck-gpt": 130,
    "synthetic": 100,
    "multi-sentence": 70,
    "vitaminc": 90,
    "infotabs": 70,
}
# Sets that were left out of training wanted log-odds of this share of what its own sets wanted.
UNSEEN_SHARPNESS = 0.8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("claims", type=Path)
    parser.add_argument("--index", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--to", type=Path, required=True)
    arguments = parser.parse_args()
    folder = str(arguments.run / "models" / "verifier")
    model = VerifierModel.resolve(folder)
    using = [f"verifier.model={folder}", "verifier.corrections=false"]
    runner = Runner(arguments.out, [*using, "graph.enabled=false"])
    calibrations = {ANY: for_any_subject(runner, arguments.data)}
    runner = Runner(arguments.out, using, index=arguments.index)
    claims = list(map(json.loads, arguments.claims.read_text().splitlines()))
    calibrations["fever"] = for_fever(runner, claims)
    (arguments.to / GRAPH).mkdir(parents=True, exist_ok=True)
    for name in ("config.json", "model.safetensors", "adapter.safetensors"):
        shutil.copyfile(model.graph.path() / name, arguments.to / GRAPH / name)
    model.calibrated(calibrations).write_manifest(Location.of(arguments.to))


def for_any_subject(runner: Runner, data: Path) -> Calibration:
    """Sets weigh alike, and half of each is supported. It is less sure than these rows allow."""
    logits, gold, weights = [], [], []
    for name, each in CALIBRATING.items():
        rows = read_set(data / "grounded" / "train", name)
        rows = balanced_sample(rows, each, after=sum(SAMPLES.get(name, ())))
        found = (result["sentences"][0] for result in runner.results(name, rows))
        read = [(row, own) for row, own in zip(rows, found, strict=True) if own["evidence_read"]]
        counts = Counter(labels := [read_gold_label(row["label"]) for row, _ in read])
        shares = dict.fromkeys(counts, 1 / (len(counts) - 1)) | {SUPPORTS: 1}
        logits += [own["logits"] for _, own in read]
        gold += labels
        weights += [shares[label] / counts[label] for label in labels]
    fitted = fit_calibration(
        np.array(logits),
        np.full(len(gold), np.nan),
        gold,
        weights=np.array(weights) / np.mean(weights),
        fitted_on=f"{len(gold):,} claims of {len(CALIBRATING)} public sets",
    )
    softer = {
        name: (np.array(getattr(fitted, name)) * UNSEEN_SHARPNESS).round(3).tolist()
        for name in ("weights", "bias")
    }
    return Calibration.model_validate(fitted.model_dump() | softer)


def for_fever(runner: Runner, rows: list[dict]) -> Calibration:
    """As `dream calibrate` would fit it, but from kept results."""
    results = runner.results("calibration", rows)
    labelled = [
        (row["label"], result["sentences"])
        for row, result in zip(rows, results, strict=True)
        if result["sentences"][0]["evidence_read"]
    ]
    fitted, _, after, _ = choose(Labelled.of(labelled, runner.settings), Calibration(), Target())
    print(f"Cross-validated accuracy on {len(labelled):,} claims: {after['label_accuracy']:.1%}")
    names = {
        "selector": selector_name(runner.settings),
        "fitted_on": f"{len(rows):,} claims of fever-mini's dev set",
    }
    return (fitted or Calibration()).model_copy(update=names)


if __name__ == "__main__":
    main()
