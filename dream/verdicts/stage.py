"""The `calibrate` stage, which makes verdicts of a judge's logits."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dream import tables
from dream.config import Settings
from dream.config.verifier import Calibration
from dream.judges.stage import Verify
from dream.labels import LABELS, NO_CLAIM, NOT_ENOUGH_INFO
from dream.runtime.checkpoints import Checkpoint
from dream.stage import Stage
from dream.tables import Row
from dream.text.language import is_foreign
from dream.verdicts.calibration import best_score, probabilities, word_signs

logger = logging.getLogger(__name__)

# Of its confidence beyond a half, what a judge that knows only English keeps in other languages.
# Halves of the rows of `python -m benchmarks.fitting.languages` want 0.35 and 0.85.
KEPT_ABROAD = 0.6


class Calibrate(Stage):
    name = "calibrate"
    version = 4
    is_cheap = True
    reads: tuple[str, ...] = ("logits", "evidence", "evidence_read", "statement")
    writes = tables.PROBABILITIES

    def __init__(self, scorer: Stage, settings: Settings, knows_scores: bool = True) -> None:
        """`scorer` wrote the logits. A calibration names it, or its judge, by `key`.

        Only `dream calibrate` can tell the scale of scores that a user's stage gave the evidence.
        """
        self.judge, self.key, own = scorer.name, scorer.fingerprint, None
        self.english_only = isinstance(scorer, Verify) and scorer.judge.english_only
        if isinstance(scorer, Verify):
            self.judge, self.key = scorer.judge_name, scorer.judge.calibration_key
            own = scorer.judge.calibration(settings.reading)
            own = own if knows_scores or not own else _without_scores(own)
        self.reads += ("working",) * ("working" in scorer.reads)
        self.calibration = calibration_for(self.key, own, settings, self.judge)
        self.nothing_found_is_sure = settings.kind.nothing_found_is_sure
        is_fitted_abroad = self.calibration and not self.calibration.for_english
        self.kept_abroad = KEPT_ABROAD if self.english_only and not is_fitted_abroad else 1.0

    def identity(self) -> Mapping[str, Any]:
        numbers = self.calibration and self.calibration.model_dump()
        own = {"sure": self.nothing_found_is_sure, "abroad": self.kept_abroad}
        return {"judge": self.judge, "calibration": numbers, **own}

    def notes(self) -> Mapping[str, Any]:
        return {"calibrated_on": self.calibration and self.calibration.fitted_on}

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = table.select(self.reads).to_pylist()
        return pa.Table.from_pylist(self.verdicts(rows), self.writes)

    def verdicts(self, rows: Sequence[Row]) -> list[dict[str, Any]]:
        logits = np.array([row["logits"] for row in rows], float).reshape(len(rows), len(LABELS))
        scores = np.array([best_score(row["evidence"]) for row in rows], float)
        has_words = self.calibration and np.any(self.calibration.word_weights)
        signs = np.array(list(map(word_signs, rows))).reshape(-1, 3) if has_words else None
        chances = probabilities(logits, scores, self.calibration, signs).tolist()
        return list(map(self._verdict, rows, chances))

    def _verdict(self, row: Row, chances: list[float]) -> dict[str, Any]:
        verdict, judged_by = LABELS[int(np.argmax(chances))], self.judge
        if row["statement"] == "":
            return {"verdict": NO_CLAIM, "confidence": 1.0, "judged_by": "screen"}
        if row["evidence_read"] == []:
            is_empty = not any(sentence["text"].strip() for sentence in row["evidence"])
            chances = [0, 0, 1] if is_empty and self.nothing_found_is_sure else [1 / 3] * 3
            judged_by = tables.NO_EVIDENCE if is_empty else tables.NOT_JUDGED
            verdict = NOT_ENOUGH_INFO
        elif self.kept_abroad < 1 and is_foreign(row):
            chances = tempered(chances, self.kept_abroad)
        found = dict(zip(tables.PROBABILITY_COLUMNS, chances, strict=True))
        return found | {"verdict": verdict, "confidence": max(chances), "judged_by": judged_by}


def tempered(chances: list[float], kept: float) -> list[float]:
    """The likeliest verdict stays so, and the others share what it loses as they share the rest."""
    if (top := max(chances)) <= 0.5:
        return chances
    confidence = 0.5 + kept * (top - 0.5)
    if top == 1:
        return [confidence if p == top else (1 - confidence) / 2 for p in chances]
    rest = sum(p for p in chances if p != top)
    return [confidence if p == top else (1 - confidence) * p / rest for p in chances]


def selector_name(settings: Settings) -> str:
    return Checkpoint.resolve(settings.selector.model).portable_name


def calibration_for(
    key: str, own: Calibration | None, settings: Settings, judge: str
) -> Calibration | None:
    """The one in the settings, if it was fitted for this judge and reading; else its own."""
    named, reads_passages = settings.verifier.calibration, bool(settings.reader.passage_words)
    if named:
        alone = named.model_copy(update={"others": ()})
        named = next((each for each in (alone, *named.others) if each.model == key), alone)
    if named and (named.model, named.for_passages) != (key, reads_passages):
        other = "another judge" if named.model != key else "another kind of claims or passages"
        logger.warning(
            "verifier.calibration was fitted for %s, so it is not applied to %s", other, judge
        )
        named = None
    chosen = named or own
    if chosen and any(chosen.score_weights) and chosen.selector != selector_name(settings):
        return _without_scores(chosen)
    return chosen


def _without_scores(calibration: Calibration) -> Calibration:
    return calibration.model_copy(update={"score_weights": (0.0, 0.0, 0.0)})
