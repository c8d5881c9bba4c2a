"""Holds a newly trained encoder against the working verifier that it would replace."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dream.config import Settings
from dream.config.verifier import Calibration
from dream.engine.runner import run_stages
from dream.labels import LABELS, agrees
from dream.runtime.location import Location
from dream.training.examples import Examples
from dream.training.gain import sure_gain
from dream.verdicts.calibration import class_weights, probabilities
from dream.verification.judge import Dream
from dream.verification.model_folder import VerifierModel
from dream.verification.tasks import Reread

logger = logging.getLogger(__name__)


def beats(
    outcomes: Sequence[Mapping[str, Any]],
    incumbent: VerifierModel,
    calibration: Calibration,
    validation: Examples,
    work: Location,
    settings: Settings,
) -> bool:
    """Whether the `outcomes` on the `validation` claims are right more often, beyond chance."""
    stages = [Reread(Dream(incumbent, settings.verifier))]
    tables = (validation.table(n).select(["passage"]) for n in range(len(validation.shards)))
    with run_stages(stages, tables, work / "before", settings.engine, title="passages") as read:
        logits = [row for table in read.tables() for row in table["logits"].to_pylist()]
    old = {example["id"]: row for example, row in zip(validation, logits, strict=True)}
    outcomes = [outcome for outcome in outcomes if old[outcome["id"]]]
    scores = np.array([outcome["score"] for outcome in outcomes], dtype=float)
    gold = [outcome["gold"] for outcome in outcomes]

    def is_right(chances: np.ndarray) -> np.ndarray:
        return np.array(list(map(agrees, gold, np.array(LABELS)[chances.argmax(axis=1)])), float)

    before = is_right(
        probabilities(np.array([old[o["id"]] for o in outcomes]), scores, calibration)
    )
    after = is_right(np.array([outcome["logits"] for outcome in outcomes]))
    weights = class_weights(gold) if settings.train.encoder.balance else 1
    is_better = sure_gain((after - before) * weights) > 0
    logger.info(
        "The new encoder gets %d of %d validation claims right, and the starting verifier %d: %s",
        after.sum(),
        len(after),
        before.sum(),
        "it is kept" if is_better else "that is no sure gain, so it is left out",
    )
    return is_better
