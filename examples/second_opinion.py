"""Sends the doubtful verdicts, and only those, to a model behind an OpenAI-compatible endpoint.

    dream backfill claims.csv --index indexes/mine --out runs/mine --config second-opinion.yaml

    pipeline:
      stages:
        - use: examples/second_opinion.py:SecondOpinion
          arguments: {url: "http://localhost:8000/v1", model: my-model, below: 0.7}

The key is read from `OPENAI_API_KEY` on each worker.
"""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

import dream
from dream.config.judge import JudgeSettings
from dream.judges.endpoint import Endpoint
from dream.labels import LABELS
from dream.tables import PROBABILITY_COLUMNS, STRINGS
from dream.text.evidence import with_title


class SecondOpinion(dream.Stage):
    """`confidence` stays the verifier's own for the verdict, so an overruled row stands out."""

    name = "second_opinion"
    reads = ("statement", "evidence", "verdict", "confidence", *PROBABILITY_COLUMNS)
    writes = pa.schema(
        [
            ("verdict", pa.string()),
            ("confidence", pa.float32()),
            ("first_verdict", pa.string()),
            ("second_opinion_flags", STRINGS),
        ]
    )

    def __init__(self, model: str, url: str | None = None, below: float = 0.7, at_once: int = 4):
        self.judge, self.below = Endpoint(model, JudgeSettings(concurrency=at_once), url), below

    def identity(self) -> Mapping[str, Any]:
        return {"judge": self.judge.fingerprint, "below": self.below}

    def counters(self) -> Mapping[str, int]:
        return self.judge.counters()

    def setup(self) -> None:
        self.judge.setup()

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = [
            row | {"first_verdict": row["verdict"], "second_opinion_flags": []}
            for row in table.to_pylist()
        ]
        doubtful = [row for row in rows if row["evidence"] and row["confidence"] < self.below]
        for row, answer in zip(doubtful, self.judge(list(map(_case, doubtful))), strict=True):
            if not isinstance(answer, dream.Judgement):
                row["second_opinion_flags"] = ["no_second_opinion"]
                continue
            side = 0 if answer.supports > 0.5 else 1 if (answer.refutes or 0) > 0.5 else 2
            if LABELS[side] != row["verdict"]:
                row["verdict"], row["confidence"] = LABELS[side], row[PROBABILITY_COLUMNS[side]]
                row["second_opinion_flags"] = ["overruled"]
        return pa.Table.from_pylist(rows, self.writes)


def _case(row: dict[str, Any]) -> dream.Case:
    sentences = (with_title(sentence["title"], sentence["text"]) for sentence in row["evidence"])
    return dream.Case(row["statement"], " ".join(sentences))
