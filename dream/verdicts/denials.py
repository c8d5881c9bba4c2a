"""Claims that the sources do not mention something. A judge reads the opposite: a probe.

A row that says nothing else has its `probe` judged in its place. The `mention` stage checks the
`other_probes`, which stand beside a claim or beside another such denial.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dream import tables
from dream.judges.stage import Verify
from dream.labels import REFUTES
from dream.retrieval.given import prepared
from dream.runtime.location import Location
from dream.stage import Stage
from dream.tables import Row
from dream.text.cover import terms
from dream.verdicts.calibration import probabilities

# These were chosen by judgement.
_SURELY_MENTIONED = 0.7
_CANDIDATES = 3
# A topic of so few terms is mentioned by any sentence that has them all.
_SHORT_TOPIC = 2


def chance_of_mention(probe: str, chances: Row) -> float:
    """A question is settled by either answer."""
    return chances["p_supports"] + chances["p_refutes"] * (not probe.startswith(tables.PROBE))


def is_mentioned(probe: str, evidence: Sequence[Row], chance: float) -> bool:
    topic = terms(probe) - terms(tables.PROBE)
    is_named = any(topic <= terms(sentence["text"]) for sentence in evidence)
    return chance >= _SURELY_MENTIONED or (is_named and len(topic) <= _SHORT_TOPIC)


class Mention(Stage):
    """A judge that may charge is not asked, so words alone decide."""

    name = "mention"
    reads = ("claim", "other_probes", "evidence", "given_evidence", "given_passages")
    writes = pa.schema([("mention_vetoes", tables.VETOES)])

    def __init__(self, verify: Verify) -> None:
        self._verify = verify if verify.judge.is_free else None
        self.wants_gpu = verify.judge.is_free and verify.wants_gpu

    @property
    def users_code(self) -> object | None:
        return self._verify and self._verify.users_code

    def identity(self) -> Mapping[str, Any]:
        return {"verify": self._verify and self._verify.fingerprint}

    def locations(self) -> list[Location]:
        return self._verify.locations() if self._verify else []

    def __call__(self, table: pa.Table) -> pa.Table:
        vetoes: list[list[Row]] = [[] for _ in range(len(table))]
        probes = [
            {"number": number, "statement": probe, "evidence": _evidence(probe, table, number)}
            for number, own in enumerate(table["other_probes"].to_pylist())
            for probe in own or ()
        ]
        for probe, chance in zip(probes, self._chances(probes), strict=True):
            if is_mentioned(probe["statement"], probe["evidence"], chance):
                claim = table["claim"][probe["number"]].as_py()
                vetoes[probe["number"]].append(_veto(probe["statement"], claim))
        return pa.table([vetoes], schema=self.writes)

    def _chances(self, probes: Sequence[Row]) -> list[float]:
        """Before calibration, so that a new one reruns no model."""
        if not (self._verify and probes):
            return [0.0] * len(probes)
        asked = [({**probe, "claim": ""}, range(len(probe["evidence"]))) for probe in probes]
        rows = self._verify.on_subsets(asked)
        if errors := [row["error"] for row in rows if "error" in row]:
            raise errors[0]
        logits = np.array([row["logits"] for row in rows])
        chances = probabilities(logits, np.full(len(rows), np.nan), calibration=None)
        named = (dict(zip(tables.PROBABILITY_COLUMNS, own, strict=True)) for own in chances)
        return list(map(chance_of_mention, (probe["statement"] for probe in probes), named))


def _evidence(probe: str, table: pa.Table, number: int) -> list[Row]:
    """The claim's own evidence was chosen for another subject, but an index offers no more."""
    text, passages = (table[name][number] for name in ("given_evidence", "given_passages"))
    if not text.is_valid:
        return table["evidence"][number].as_py() or []
    found = prepared(text, passages).candidates(probe.removeprefix(tables.PROBE), _CANDIDATES, None)
    return [sentence | {"score": 0.0} for sentence in found]


def _veto(probe: str, claim: str) -> dict[str, Any]:
    """It marks the topic, or the whole claim where markup or spelling hides that."""
    found = re.search(re.escape(probe.removeprefix(tables.PROBE).strip(" .")), claim, re.IGNORECASE)
    start, end = found.span() if found else (0, len(claim))
    place = {"start": start, "end": end, "text": claim[start:end]}
    return {"rule": "mention", "verdict": REFUTES, **place}
