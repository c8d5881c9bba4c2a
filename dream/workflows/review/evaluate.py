"""Scores a submission against gold labels."""

import logging
import unicodedata

from dream.errors import InputError
from dream.evaluation.fever import MAX_EVIDENCE, FeverScore
from dream.evaluation.pairing import UNPAIRED, partners
from dream.formats.submissions import Gold, Prediction, read_gold, read_predictions
from dream.labels import NOT_ENOUGH_INFO, read_gold_label
from dream.runtime.location import Location
from dream.store.run import PREDICTIONS

logger = logging.getLogger(__name__)

_IDS_SHOWN = 5
_UNANSWERED = Prediction(0, None, NOT_ENOUGH_INFO, [])


def evaluate(
    predictions: str | Location, gold: str | Location, max_evidence: int | None = MAX_EVIDENCE
) -> dict[str, float]:
    """FEVER's official metrics. `predictions` is a submission or a run folder."""
    predictions, gold = Location.of(predictions), Location.of(gold)
    if predictions.is_dir():
        predictions /= PREDICTIONS
    predicted, expected = list(read_predictions(predictions)), list(read_gold(gold))
    if not expected:
        raise InputError(f"{gold} holds no claims")
    score = FeverScore(max_evidence)
    paired = _pair(predicted, expected, predictions, gold)
    for prediction, truth in zip(paired, expected, strict=True):
        label = read_gold_label(truth.label) or truth.label
        score.add(label, prediction.label, truth.evidence, prediction.evidence)
    return score.metrics()


def _pair(
    predicted: list[Prediction], expected: list[Gold], predictions: Location, gold: Location
) -> list[Prediction]:
    """The prediction for each gold row: by id where both files have ids, else by position."""
    gold_ids, predicted_ids = list(map(_id, expected)), list(map(_id, predicted))
    # Some published gold files blank their ids by giving every row the same one.
    blanked = len(expected) > 1 and len(set(gold_ids)) == 1
    rows: list[Prediction | Gold] = [*predicted, *expected]
    if blanked or gold_ids == predicted_ids or any(row.id is None for row in rows):
        if len(predicted) != len(expected):
            raise InputError(
                f"{predictions} has {len(predicted):,} rows and {gold} has {len(expected):,}; "
                "without ids to pair them by, they must have the same rows in the same order"
            )
        return predicted
    first_row: dict[str, int] = {}
    for name, (row, *_) in zip(predicted_ids, predicted, strict=True):
        if (first := first_row.setdefault(name, row)) != row:
            raise InputError(f"{predictions} row {row}: id {name} is already used in row {first}")
    if missing := [name for name in gold_ids if name not in first_row]:
        some = ", ".join(missing[:_IDS_SHOWN]) + ", ..." * (len(missing) > _IDS_SHOWN)
        raise InputError(f"{predictions} lacks {len(missing):,} ids of {gold}: {some}")
    if repeats := len(gold_ids) - len(set(gold_ids)):
        logger.warning(
            "%s repeats %d ids; as in a run, only the first has a verdict", gold, repeats
        )
    places = partners(zip(predicted_ids), zip(gold_ids))
    return [_UNANSWERED if place == UNPAIRED else predicted[place] for place in places]


def _id(row: Prediction | Gold) -> str:
    return unicodedata.normalize("NFC", str(row.id))
