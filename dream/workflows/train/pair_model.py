"""Trains one of the SimpleLSTM paper's models into a run folder, with its test rows' verdicts."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dream import tables
from dream.baselines.pair_files import read_pairs
from dream.baselines.training import Trained, checked_split, train_on_pairs
from dream.config import Settings, with_overrides
from dream.engine.trainer import fit
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.store.run import RunFolder
from dream.workflows.runs import open_run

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
    split = checked_split(name, read_pairs(source, settings), settings)
    settings = with_overrides(settings, {"data.train": source})
    with open_run(out, settings, reads=[source], trains=["verifier"], baseline=name) as run:
        run.withdraw()
        folder, work = run.model("verifier"), run.work("verifier")
        trained = train_on_pairs(name, split, folder, work, settings, fit)
        run.adopt("verifier", trained.result)
        _write_test_rows(run.folder, trained)
        run.summary = {
            "input": source,
            "labels": list(trained.labels),
            "pairs": {side: len(pairs) for side, pairs in split._asdict().items()},
            "metrics": trained.metrics,
            "data_fingerprint": fingerprint(split),
            "fingerprint": fingerprint(run.trained, split),
        }
    return run.folder.summary()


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
