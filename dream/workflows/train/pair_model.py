"""Trains one of the SimpleLSTM paper's models into a run folder, with its test rows' verdicts."""

import time
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dream import tables
from dream.baselines.pair_files import read_pairs
from dream.baselines.training import Trained, checked_split, train_on_pairs
from dream.config import Settings, with_overrides
from dream.engine.trainer import fit
from dream.errors import InputError
from dream.hashing import fingerprint
from dream.location import Location
from dream.runtime.places import lasting
from dream.store.run import RunFolder
from dream.workflows.models import Training
from dream.workflows.track import track

# What `dream compare` pairs two runs by.
_TEST_ROWS = pa.schema(
    [
        *[(name, pa.string()) for name in ("id", "claim", "text", "verdict", "gold_label")],
        ("gold_evidence", tables.GOLD_EVIDENCE),
        ("pages", tables.STRINGS),
    ]
)


def train_pair_model(
    name: str, source: str, out: str | Location, settings: Settings
) -> dict[str, Any]:
    """Makes `out` a run folder for `--models` and `dream compare`, and returns its summary."""
    started = time.monotonic()
    split = checked_split(name, read_pairs(source, settings), settings)
    with RunFolder.claim(lasting(out)) as run:
        training = Training(run, with_overrides(settings, {"data.train": source}))
        folder, work = training.folder("verifier"), training.work("verifier")
        reopen_for_baseline(run)
        trained = train_on_pairs(name, split, folder, work, settings, fit)
        training.adopt("verifier", trained.result)
        training.record()
        _write_test_rows(run, trained)
        run.finish(
            {
                "baseline": name,
                "input": source,
                "labels": list(trained.labels),
                "pairs": {side: len(pairs) for side, pairs in split._asdict().items()},
                "metrics": trained.metrics,
                "training": training.results,
                "seconds": round(time.monotonic() - started, 2),
                "settings": training.settings.model_dump(mode="json"),
                "data_fingerprint": fingerprint(split),
                "fingerprint": fingerprint(training.results, split),
            }
        )
        track(run, settings.tracking)
        return run.summary()


def reopen_for_baseline(run: RunFolder) -> None:
    """A slip in `--out` must not cost another kind of run its results."""
    if run.is_finished and "baseline" not in run.summary():
        raise InputError(f"{run} holds another run; name a new folder, or a baseline's")
    run.reopen()


def _write_test_rows(run: RunFolder, trained: Trained) -> None:
    rows: list[dict[str, Any]] = [
        {
            "id": str(number),
            "claim": pair.claim,
            "text": pair.evidence,
            "verdict": verdict,
            "gold_label": pair.label,
            "pages": [],
        }
        for number, (pair, verdict) in enumerate(
            zip(trained.split.test, trained.verdicts, strict=True)
        )
    ]
    run.remove_results()
    with run.verdict_file(0).create() as stream:
        pq.write_table(pa.Table.from_pylist(rows, _TEST_ROWS), stream)
