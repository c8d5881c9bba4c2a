"""Puts rows of `grounded/` through the pipeline, and keeps what the models said of them.

Calibration and roll-up are applied afresh to the kept results, so changing them runs no model.
"""

import functools
import time
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from grounded_sets import Row, resumed

import dream
from dream.hashing import fingerprint
from dream.pipeline import paragraphs

_GIVEN = ("id", "claim", "document", "question", "context")
_KEPT = ("claim", "start", "end", "statement", "evidence", "evidence_read", "logits", "flags")
_WARM_UP = {"id": 0, "claim": "Yes.", "question": "Is it warm?", "document": "It is warm."}


@functools.cache
def _checker(overrides: tuple[str, ...]) -> dream.Checker:
    return dream.Checker(overrides=["claims.evidence_column=document", *overrides])


class Runner:
    def __init__(self, out: Path, overrides: Sequence[str] = (), *, split: bool = False) -> None:
        self.checker = _checker((*overrides, *["claims.split=sentences"] * split))
        *models, self.calibrate = self.checker.stages
        self._folder = out / fingerprint([stage.fingerprint for stage in models])[:12]
        self._split = split

    def results(self, name: str, rows: Sequence[Row]) -> list[Row]:
        """For each row its `sentences`, one unless rows are split, and its `seconds`."""
        return resumed(self._folder / f"{name}.jsonl", rows, self._check, 4 if self._split else 24)

    def _check(self, rows: Sequence[Row]) -> list[Row]:
        self.checker.check([_WARM_UP])
        started = time.process_time()
        found = self.checker.check([{key: row.get(key) for key in _GIVEN} for row in rows])
        seconds = (time.process_time() - started) / len(rows)
        assert not (rejects := [row["reject"] for row in found if row["reject"]]), rejects
        return [
            {"sentences": [{key: s.get(key) for key in _KEPT} for s in group], "seconds": seconds}
            for group in paragraphs.by_input_row(found)
        ]

    def calibrated(self, results: Sequence[Row]) -> list[list[Row]]:
        sentences = [sentence for result in results for sentence in result["sentences"]]
        verdicts = iter(self.calibrate(pa.Table.from_pylist(sentences)).to_pylist())
        return [[s | next(verdicts) for s in result["sentences"]] for result in results]

    def verdicts(self, results: Sequence[Row]) -> list[str]:
        settings = self.checker.settings
        return [paragraphs.judged(group, settings).verdict for group in self.calibrated(results)]
