"""Puts rows of `grounded/` through the pipeline, and keeps their evidence and the encoder's states.

So another word head, calibration or roll-up runs no large model. No rule has a say here.
"""

import functools
import pickle
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch

from benchmarks.accuracy.grounded_sets import Row, resumed
from dream import tables
from dream.config import Settings, load_settings, with_overrides
from dream.judges.loading import load_judge
from dream.judges.stage import Verify
from dream.pipeline.in_process import InProcess
from dream.pipeline.intake import ClaimRows
from dream.pipeline.steps import build_stages, with_kind
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.verdicts import answers
from dream.verdicts.stage import Calibrate
from dream.verification.encoder import Encoder, shared_encoder
from dream.verification.pieces import Pieces
from dream.verification.word_states import WordStates

_GIVEN = ("id", "claim", "document", "question", "context")
_KEPT = ("claim", "start", "end", "statement", "evidence", "graph", "flags")
_WARM_UP = {"id": 0, "claim": "Yes.", "question": "Is it warm?", "document": "It is warm."}
_ROWS_A_CALL = 64


class KeptEncoder:
    """Stands in for an `Encoder`. `saved` counts the CPU seconds that the kept states stand for."""

    def __init__(self, encoder: Encoder, folder: Path) -> None:
        self.encoder, self.folder, self.saved = encoder, folder, 0.0
        folder.mkdir(parents=True, exist_ok=True)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.encoder, name)

    def __call__(self, batch: Sequence[Pieces]) -> torch.Tensor:
        return torch.stack([states.logits for states in self.word_states(batch)])

    def word_states(self, batch: Sequence[Pieces]) -> list[WordStates]:
        entered = time.process_time()
        files = [self.folder / fingerprint(pieces.ids) for pieces in batch]
        if new := {f: pieces for f, pieces in zip(files, batch, strict=True) if not f.exists()}:
            found = self.encoder.word_states(list(new.values()))
            seconds = (time.process_time() - entered) / len(new)
            for file, states in zip(new, found, strict=True):
                Location.of(file).write_bytes(pickle.dumps((states.stored(), seconds)))
        kept = [pickle.loads(file.read_bytes()) for file in files]
        states = [
            WordStates.from_stored(pieces.case, stored)
            for pieces, (stored, _) in zip(batch, kept, strict=True)
        ]
        self.saved += sum(seconds for _, seconds in kept) - (time.process_time() - entered)
        return states


@functools.cache
def _finder(settings_json: str, index: str | None) -> InProcess:
    settings = Settings.model_validate_json(settings_json)
    return InProcess(build_stages(settings, Location.of(index) if index else None, "graph"))


class Runner:
    def __init__(
        self,
        out: Path,
        overrides: Sequence[str] = (),
        *,
        split: bool = False,
        config: str | None = None,
        index: str | None = None,
    ) -> None:
        """With an `index`, evidence is searched for, and rows need no `document`."""
        changes = ["retrieval.conflict_sources=0", *overrides]
        changes += ["claims.evidence_column=document"] * (not index)
        place = Location.of(index) if index else None
        settings = with_kind(with_overrides(load_settings(config), changes), place)
        finding = build_stages(settings, place, "graph")
        self.verify = Verify(load_judge(settings), settings)
        self.calibrate = Calibrate(self.verify, settings)
        alike = settings.model_copy(update={"verifier": Settings().verifier})
        alike = with_overrides(alike, {"verifier.passage_words": settings.verifier.passage_words})
        self._finder = _finder(alike.model_dump_json(), index)
        self._folder = out / fingerprint([stage.fingerprint for stage in finding])[:12]
        self.settings = with_overrides(settings, {"claims.split": "sentences" if split else "none"})

        judge = self.verify.judge
        model, own = judge.model, judge.settings
        self.verify.setup()
        states = out / "states" / fingerprint(model.encoder.identity, own.precision, own.int8)[:12]
        self._encoder = judge.encoder = KeptEncoder(shared_encoder(model.encoder, own), states)

    def results(self, name: str, rows: Sequence[Row]) -> list[Row]:
        """For each row its `sentences`, one unless rows are split, and its `seconds`."""
        results = resumed(self._folder / f"{name}.jsonl", rows, self._find, 24)
        sentences = [sentence for result in results for sentence in result["sentences"]]
        schema = pa.schema({n: tables.STAGE_COLUMNS.get(n, pa.string()) for n in self.verify.reads})
        started = time.process_time() + self._encoder.saved
        for start in range(0, len(sentences), _ROWS_A_CALL):
            some = sentences[start : start + _ROWS_A_CALL]
            judged = self.verify(pa.Table.from_pylist(some, schema)).to_pylist()
            for sentence, own in zip(some, judged, strict=True):
                sentence |= own | {"flags": sentence["flags"] + own["verify_flags"]}
        seconds = (time.process_time() + self._encoder.saved - started) / len(rows)
        return [result | {"seconds": result["seconds"] + seconds} for result in results]

    def _find(self, rows: Sequence[Row]) -> list[Row]:
        def find(rows: Sequence[Row]) -> list[Row]:
            given = [{key: row.get(key) for key in _GIVEN} for row in rows]
            claims = ClaimRows.in_memory(given, self.settings)
            return self._finder.check(claims, self.settings).to_pylist()

        find([_WARM_UP])
        started = time.process_time()
        found = find(rows)
        seconds = (time.process_time() - started) / len(rows)
        assert not (rejects := [row["reject"] for row in found if row["reject"]]), rejects
        return [
            {"sentences": [{key: s.get(key) for key in _KEPT} for s in group], "seconds": seconds}
            for group in answers.by_input_row(found)
        ]

    def calibrated(self, results: Sequence[Row]) -> list[list[Row]]:
        sentences = [sentence for result in results for sentence in result["sentences"]]
        read = [{name: s[name] for name in self.calibrate.reads} for s in sentences]
        verdicts = iter(self.calibrate(pa.Table.from_pylist(read)).to_pylist())
        return [[s | next(verdicts) for s in result["sentences"]] for result in results]

    def verdicts(self, results: Sequence[Row]) -> list[str]:
        groups = self.calibrated(results)
        return [answers.judged(group, self.settings).verdict for group in groups]
