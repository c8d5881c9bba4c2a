"""Puts rows of `grounded/` through the pipeline, and keeps their evidence and the judge's output.

So another calibration or roll-up runs no large model. No rule has a say here.
"""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.accuracy.grounded_sets import GIVEN, Row, resumed
from dream.config import load_settings
from dream.pipeline.in_process import InProcess
from dream.pipeline.intake import ClaimRows
from dream.pipeline.steps import build_stages, with_kind
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.verdicts import answers

_KEPT = ("claim", "start", "end", "statement", "evidence", "flags", "logits", "evidence_read")


class Runner:
    def __init__(
        self,
        out: Path,
        overrides: Sequence[str] = (),
        *,
        split: bool = False,
        index: str | None = None,
    ) -> None:
        """With an `index`, evidence is searched for, and rows need no `document`."""
        changes = [*overrides, f"claims.split={'sentences' if split else 'none'}"]
        changes += ["claims.evidence_column=document"] * (not index)
        place = Location.of(index) if index else None
        self.settings = with_kind(load_settings(overrides=changes), place)
        stages = build_stages(self.settings, place)
        last = next(number for number, stage in enumerate(stages) if stage.name == "calibrate")
        self.calibrate, self._runner = stages[last], InProcess(stages[: last + 1])
        self._folder = out / fingerprint([stage.fingerprint for stage in stages[:last]])[:12]

    def results(self, name: str, rows: Sequence[Row]) -> list[Row]:
        """For each row its `sentences`, one unless rows are split."""
        return resumed(self._folder / f"{name}.jsonl", rows, self._judge, 60)

    def _judge(self, rows: Sequence[Row]) -> list[Row]:
        given = [{key: row.get(key) for key in GIVEN} for row in rows]
        claims = ClaimRows.in_memory(given, self.settings)
        found = self._runner.check(claims, self.settings).to_pylist()
        assert not (rejects := [row["reject"] for row in found if row["reject"]]), rejects
        keys = {*_KEPT, *self.calibrate.reads}
        return [
            {"sentences": [{key: sentence.get(key) for key in keys} for sentence in group]}
            for group in answers.by_input_row(found)
        ]

    def calibrated(self, results: Sequence[Row]) -> list[list[Row]]:
        verdicts = iter(self.calibrate.verdicts([s for r in results for s in r["sentences"]]))
        return [[s | next(verdicts) for s in result["sentences"]] for result in results]

    def verdicts(self, results: Sequence[Row]) -> list[str]:
        groups = self.calibrated(results)
        return [answers.judged(group, self.settings).verdict for group in groups]
