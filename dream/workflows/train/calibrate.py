"""Fits the verifier's calibration to labelled claims."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import yaml

from dream.baselines.stages import verify_stage
from dream.config import Settings, with_overrides
from dream.errors import InputError
from dream.evaluation.calibration import confidence_summary
from dream.formats.claim import Claim
from dream.labels import LABELS
from dream.location import Location
from dream.store.run import RunFolder
from dream.tables import PROBABILITY_COLUMNS
from dream.verification.calibration import MIN_CLAIMS, best_score, fit_calibration, probabilities
from dream.workflows.backfill import ClaimRows, backfill
from dream.workflows.models import training_run
from dream.pipeline.steps import evidence_source

CALIBRATION_FILE = "calibration.yaml"
_FOLDS = 5


class _Labelled(NamedTuple):
    labels: np.ndarray
    scores: np.ndarray
    # (claims, 3) each
    logits: np.ndarray
    probabilities: np.ndarray


def calibrate(
    claims: str,
    index: str | Location | None,
    out: str | Location,
    settings: Settings,
    *,
    reuse: Sequence[str | Location] = (),
    name: str | None = None,
) -> dict[str, Any]:
    """Leave in `out` a run folder for `--models`, and the same numbers as a file for `--config`.

    The result compares the probabilities `before` with those `after`, which are cross-validated.
    `name` is what summaries will call these claims.
    """
    evidence_source(index, settings)
    rows = list(ClaimRows.of_file(claims, settings).rows)
    _require_enough(sum(isinstance(row, Claim) and bool(row.label) for row in rows), claims, "")
    with training_run(out, settings) as training:
        checked = training.run / "checked"
        plain = with_overrides(settings, {"tracking.enabled": False, "report.stances": 0})
        backfill(ClaimRows(claims, rows), index, checked, plain, reuse=reuse)
        data = _labelled(RunFolder(checked))
        _require_enough(len(data.labels), claims, " and evidence")
        stage = verify_stage(settings)
        calibration = fit_calibration(
            data.logits,
            data.scores,
            data.labels.tolist(),
            model=stage.model.name,
            selector=stage.selector_name,
            fitted_on=name or f"{len(data.labels):,} claims of {Location.of(claims).name}",
        )
        changes = {"verifier": {"calibration": calibration.model_dump(mode="json")}}
        text = yaml.safe_dump(changes, sort_keys=False, default_flow_style=None, allow_unicode=True)
        (training.run / CALIBRATION_FILE).write_bytes(text.encode())
        training.settings = with_overrides(settings, changes)
        training.results["calibration"] = result = {
            "claims": len(data.labels),
            "fitted": changes["verifier"]["calibration"],
            "before": _quality(data.probabilities, data.labels),
            "after": _quality(_cross_validated(data), data.labels),
        }
    return result


def _require_enough(count: int, claims: str, also: str) -> None:
    if count < MIN_CLAIMS:
        raise InputError(
            f"{claims}: {count} claims have a label{also}; calibration needs at least "
            f"{MIN_CLAIMS}, and does best with a few hundred"
        )


def _labelled(run: RunFolder) -> _Labelled:
    """Claims with no evidence are left out: they never reach the verifier."""
    columns = ["gold_label", "evidence", "evidence_read", "logits", *PROBABILITY_COLUMNS]
    rows = [
        row
        for table in run.verdict_tables(columns)
        for row in table.to_pylist()
        if row["gold_label"] and row["evidence_read"]
    ]
    return _Labelled(
        np.array([row["gold_label"] for row in rows]),
        np.array([best_score(row["evidence"]) for row in rows]),
        np.array([row["logits"] for row in rows]),
        np.array([[row[name] for name in PROBABILITY_COLUMNS] for row in rows]),
    )


def _cross_validated(data: _Labelled) -> np.ndarray:
    """Each claim's probabilities under a calibration that has not seen it."""
    folds = np.random.default_rng(0).permutation(len(data.labels)) % _FOLDS
    predicted = np.empty_like(data.logits)
    for fold in range(_FOLDS):
        seen, unseen = folds != fold, folds == fold
        fitted = fit_calibration(data.logits[seen], data.scores[seen], data.labels[seen].tolist())
        predicted[unseen] = probabilities(data.logits[unseen], data.scores[unseen], fitted)
    return predicted


def _quality(predicted: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    correct = np.array(LABELS)[predicted.argmax(axis=1)] == labels
    return {
        "label_accuracy": float(correct.mean()),
        **confidence_summary(predicted.max(axis=1), correct),
    }
