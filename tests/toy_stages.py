"""Stages with no models, for tests and benchmarks of the engine and the store.

They write the real columns. Words in a claim make them misbehave: RAISE, KILL and DISK.
"""

import errno
import os
import signal
import time
import zlib

import pyarrow as pa

from dream import tables
from dream.config import load_settings
from dream.labels import LABELS
from dream.pipeline.intake import ClaimRows
from dream.stage import Stage
from dream.store.run import RunFolder
from dream.workflows.backfill import check_into
from dream.workflows.runs import open_run


class ToyStage(Stage):
    def __init__(self, variant=0, seconds_a_row=0.0):
        self.variant, self.seconds_a_row = variant, seconds_a_row

    def identity(self):
        return {"variant": self.variant}

    def __call__(self, table):
        time.sleep(self.seconds_a_row * len(table))
        return pa.Table.from_pylist([self.row(**row) for row in table.to_pylist()], self.writes)


class ToySelect(ToyStage):
    name = "select"
    reads = ("claim",)
    writes = pa.schema([("pages", tables.STRINGS), ("evidence", tables.EVIDENCE)])

    def row(self, claim):
        if "RAISE" in claim:
            raise ValueError("cannot read this")
        if "KILL" in claim:
            os.kill(os.getpid(), signal.SIGKILL)
        if "DISK" in claim:
            raise OSError(errno.ENOSPC, "No space left on device")
        page = claim.split()[0]
        sentence = {"page": page, "title": page, "text": f"About {claim}", "hop": False}
        evidence = [{**sentence, "line": line, "score": -line} for line in range(5)]
        return {"pages": [page], "evidence": evidence}


class ToyGraph(ToyStage):
    name = "graph"
    reads = ("claim",)
    writes = pa.schema([("graph", tables.GRAPH)])

    def row(self, claim):
        empty = {"nodes": [], "edges": []}
        return {"graph": {"claim": empty, "evidence": empty, "order": list(range(5))}}


class ToyVerify(ToyStage):
    name = "verify"
    reads = ("claim", "evidence")
    writes = tables.VERDICT

    def row(self, claim, evidence):
        best = (zlib.crc32(claim.encode()) + self.variant) % 3
        probabilities = [0.8 if label == best else 0.1 for label in range(3)]
        return {
            "verdict": LABELS[best],
            "confidence": 0.8,
            **dict(zip(tables.PROBABILITY_COLUMNS, probabilities, strict=True)),
            "logits": probabilities,
            "evidence_read": [0],
            "verify_flags": [],
        }


def toy_stages(verifier=0, seconds_a_row=0.0):
    return [ToySelect(), ToyGraph(), ToyVerify(verifier, seconds_a_row)]


def toy_backfill(claims, out, *, overrides=(), reuse=(), **stage_options):
    """The real backfill from reading to publishing, with the toy stages. Returns the summary."""
    settings = load_settings(None, ["tracking.enabled=false", "report.stances=0", *overrides])
    earlier = [RunFolder.open(str(folder)) for folder in reuse]
    rows = ClaimRows.of_file(str(claims), settings)
    with open_run(str(out), settings, reads=[rows.source], checks=True) as run:
        check_into(run, rows, toy_stages(**stage_options), earlier)
    return run.folder.summary()


class TakesAll(Stage):
    """A selector with no model, and with scores on a scale of its own."""

    name, reads = "select", ("candidates",)
    writes = pa.schema([("evidence", tables.EVIDENCE)])

    def identity(self):
        return {}

    def __call__(self, table):
        found = [[s | {"score": 1000.0} for s in own] for own in table["candidates"].to_pylist()]
        return pa.table([found], schema=self.writes)
