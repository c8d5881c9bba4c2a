"""Calibrates a trained word head for FEVER's claims, and copies it into the package.

    python -m benchmarks.fitting.word_head_ship RUN CLAIMS --index INDEX --out OUT
        --to dream/models/NAME

RUN is that of `dream train verifier`. CLAIMS are FEVER's, and the encoder must not have met them.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np

from benchmarks.fitting.kept_results import Runner
from dream.config.verifier import Calibration
from dream.labels import SUPPORTS
from dream.runtime.location import Location
from dream.training.job import OUTCOMES
from dream.verdicts.calibration import class_weights, fit_calibration
from dream.verdicts.stage import selector_name
from dream.verification.model_folder import ANY, GRAPH, VerifierModel
from dream.workflows.train.choosing import Labelled, Target, choose

# Sets that were left out of training wanted log-odds of this share of what its own sets wanted.
UNSEEN_SHARPNESS = 0.8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("claims", type=Path)
    parser.add_argument("--index", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--to", type=Path, required=True)
    arguments = parser.parse_args()
    folder = str(arguments.run / "models" / "verifier")
    model = VerifierModel.resolve(folder)
    calibrations = {ANY: for_any_subject((model.graph.folder / OUTCOMES).read_json())}
    runner = Runner(arguments.out, [f"verifier.model={folder}"], index=arguments.index)
    claims = list(map(json.loads, arguments.claims.read_text().splitlines()))
    calibrations["fever"] = for_fever(runner, claims)
    (arguments.to / GRAPH).mkdir(parents=True, exist_ok=True)
    for name in ("config.json", "model.safetensors", "adapter.safetensors"):
        shutil.copyfile(model.graph.path() / name, arguments.to / GRAPH / name)
    model.calibrated(calibrations).write_manifest(Location.of(arguments.to))


def for_any_subject(outcomes: list[dict]) -> Calibration:
    """Supported claims weigh as much as the others, and it is less sure than these rows allow."""
    gold = [outcome["gold"] for outcome in outcomes]
    fitted = fit_calibration(
        np.array([outcome["logits"] for outcome in outcomes]),
        np.full(len(gold), np.nan),
        gold,
        weights=class_weights([label == SUPPORTS for label in gold]),
        fitted_on=f"{len(gold):,} claims held out from the word head's training sets",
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
