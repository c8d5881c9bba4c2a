"""The stages `verify`, which runs a judge, and `calibrate`, which makes verdicts of its logits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from dream import tables
from dream.config import Settings
from dream.config.verifier import Calibration
from dream.labels import LABELS, NOT_ENOUGH_INFO, SUPPORTS
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.stage import Stage
from dream.verification.calibration import best_score, outside_fever, probabilities, word_signs
from dream.verification.judge import Judge, Judgement
from dream.verification.marks import published_marks
from dream.verification.model_folder import portable_name
from dream.verification.passage import Row, passage_identity, reading_settings
from dream.verification.windows import first_window, read_passages

# Chosen by judgement.
_LOW_TRUST = 0.5
_NO_EVIDENCE = {
    "logits": [0.0] * len(LABELS),
    "evidence_read": [],
    "unsupported": [],
    "verify_flags": [tables.NO_EVIDENCE],
}
_NO_CLAIM = _NO_EVIDENCE | {"verify_flags": []}
_CALIBRATION_NUMBERS = {
    *("weights", "bias", "score_weights", "score_center", "score_scale", "shift_outside_fever")
}


class Verify(Stage):
    name = "verify"
    version = 4
    writes = tables.JUDGEMENT
    _is_loaded = False

    def __init__(self, judge: Judge, settings: Settings) -> None:
        self.judge, self.settings = judge, reading_settings(settings)
        self.reads, self.wants_gpu = ("statement", "evidence", judge.structure), judge.wants_gpu
        if judge.model.marks_words:
            self.reads += ("claim",)
            self.writes = self.writes.append(pa.field("unsupported", tables.UNSUPPORTED))

    def identity(self) -> Mapping[str, Any]:
        return {
            "model": [part.identity for part in self.judge.model.parts],
            "precision": self.settings.precision,
            "int8": self.settings.int8,
            "passage": passage_identity(self.settings),
            **({"passage_words": words} if (words := self.settings.passage_words) else {}),
            **self.judge.identity(),
        }

    def locations(self) -> list[Location]:
        return [location for part in self.judge.model.parts for location in part.locations()]

    def revisions(self) -> Mapping[str, str]:
        return self.judge.revisions()

    def notes(self) -> Mapping[str, Any]:
        return {"trained_parts": list(self.judge.model.trained), **self.judge.notes()}

    def setup(self) -> None:
        if not self._is_loaded:  # `weigh` shares it
            self.judge.load()
        self._is_loaded = True

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = table.select(self.reads).to_pylist()
        if self.settings.passage_words:
            judgements = read_passages(self.judge, rows, self.settings)
        else:
            cases = [first_window(row, self.settings) for row in rows]
            readable = list(filter(None, cases))
            judged = iter(self.judge(readable) if readable else ())
            judgements = [next(judged) if case else None for case in cases]
        return pa.Table.from_pylist(list(map(_columns, rows, judgements)), self.writes)


def _columns(row: Row, judgement: Judgement | None) -> dict[str, Any]:
    if judgement is None:
        return _NO_EVIDENCE if row["statement"] else _NO_CLAIM
    read = [row["evidence"][position] for position in judgement.evidence_read]
    is_doubtful = max((s.get("trust") or 1 for s in read), default=1) < _LOW_TRUST
    flags = ["truncated"] * judgement.truncated + ["low_trust"] * is_doubtful
    marks = list(published_marks(judgement.marks, row))
    return judgement._asdict() | {"verify_flags": flags, "unsupported": marks}


class Calibrate(Stage):
    name = "calibrate"
    is_cheap = True
    reads = ("logits", "evidence", "evidence_read", "statement")
    writes = tables.PROBABILITIES

    def __init__(self, model: str, own: Calibration | None, settings: Settings) -> None:
        """`model` is how a calibration names the verifier, and `own` is the one that it brings."""
        self.model, self.is_fever = model, settings.claims.kind != "other"
        self.calibration = calibration_for(model, own, settings)
        is_default = settings.verifier.calibration == Settings().verifier.calibration
        if (
            settings.passage_words
            and is_default
            and settings.verifier.passage_calibration.model == model
        ):
            self.calibration = settings.verifier.passage_calibration
        elif self.calibration and not self.is_fever:
            self.calibration = outside_fever(self.calibration)

    def identity(self) -> Mapping[str, Any]:
        words = self.calibration and self.calibration.word_weights
        return {
            "calibration": _numbers(self.calibration),
            "words": words,
            "is_fever": self.is_fever,
        }

    def notes(self) -> Mapping[str, Any]:
        return {"calibrated_on": self.calibration and self.calibration.fitted_on}

    def __call__(self, table: pa.Table) -> pa.Table:
        logits = np.array(table["logits"].to_pylist()).reshape(len(table), len(LABELS))
        rows = table.select(self.reads).to_pylist()
        scores = np.array([best_score(row["evidence"]) for row in rows], dtype=float)
        has_words = self.calibration and np.any(self.calibration.word_weights)
        signs = np.array(list(map(word_signs, rows))).reshape(-1, 3) if has_words else None
        chances = probabilities(logits, scores, self.calibration, signs)
        verdicts = np.array(LABELS, object)[chances.argmax(axis=1)]
        for number, row in enumerate(rows):
            if row["statement"] == "" or row["evidence_read"] == []:
                verdicts[number] = verdict = NOT_ENOUGH_INFO if row["statement"] else SUPPORTS
                # Finding nothing is itself FEVER's NOT ENOUGH INFO. Elsewhere it leaves all open.
                is_open = row["statement"] and not self.is_fever
                chances[number] = 1 / len(LABELS) if is_open else [v == verdict for v in LABELS]
        return pa.table([verdicts.tolist(), chances.max(axis=1), *chances.T], schema=self.writes)


def selector_name(settings: Settings) -> str:
    return portable_name(Checkpoint.resolve(settings.selector.model))


def calibration_for(model: str, own: Calibration | None, settings: Settings) -> Calibration | None:
    """The one in the settings, else the model's `own`, provided that it is for this `model`."""
    for calibration in (settings.verifier.calibration, own):
        if calibration and calibration.model == model:
            if any(calibration.score_weights) and calibration.selector != selector_name(settings):
                return calibration.model_copy(update={"score_weights": (0.0, 0.0, 0.0)})
            return calibration
    return None


def _numbers(calibration: Calibration | None) -> dict[str, Any] | None:
    return calibration.model_dump(include=_CALIBRATION_NUMBERS) if calibration else None
