"""Fits the verifier's calibration to labelled claims."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import yaml

from dream.config import Settings, with_overrides
from dream.errors import InputError
from dream.evaluation.calibration import confidence_summary
from dream.formats.claim import Claim
from dream.labels import LABELS
from dream.location import Location
from dream.pipeline.intake import ClaimRows
from dream.pipeline.steps import build_stages, evidence_source
from dream.store.run import CALIBRATION, RunFolder
from dream.tables import PROBABILITY_COLUMNS
from dream.verification.calibration import MIN_CLAIMS, best_score, fit_calibration, probabilities
from dream.verification.stages import Calibrate, selector_name
from dream.workflows.backfill import backfill
from dream.workflows.runs import open_run
from dream.workflows.train.examples import unsplit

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
    index, settings = evidence_source(index, settings), unsplit(settings)
    stage = next((s for s in build_stages(settings, index) if isinstance(s, Calibrate)), None)
    if not stage:
        raise InputError("a stage of your own gives the verdicts, so there is nothing to calibrate")
    rows = list(ClaimRows.of_file(claims, settings).rows)
    _require_enough(sum(isinstance(row, Claim) and bool(row.label) for row in rows), claims, "")
    with open_run(out, settings, reads=[claims], trains=["calibration"]) as run:
        checked = run.folder / "checked"
        plain = with_overrides(settings, {"tracking.enabled": False, "report.stances": 0})
        backfill(ClaimRows(claims, rows), index, checked, plain, reuse=reuse)
        data = _labelled(RunFolder(checked))
        _require_enough(len(data.labels), claims, " and evidence")
        calibration = fit_calibration(
            data.logits,
            data.scores,
            data.labels.tolist(),
            model=stage.model,
            selector=selector_name(settings),
            fitted_on=name or f"{len(data.labels):,} claims of {Location.of(claims).name}",
        )
        changes = {"verifier": {"calibration": calibration.model_dump(mode="json")}}
        text = yaml.safe_dump(changes, sort_keys=False, default_flow_style=None, allow_unicode=True)
        (run.folder / CALIBRATION).write_bytes(text.encode())
        run.settings = with_overrides(settings, changes)
        run.trained["calibration"] = result = {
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
        if row["gold_label"] and row["evidence_read"] != []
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
