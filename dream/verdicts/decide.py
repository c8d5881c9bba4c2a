"""The `decide` stage: what code knows for sure overrules what the judge thinks."""

from collections.abc import Collection, Mapping
from typing import Any

import pyarrow as pa

from dream import tables
from dream.labels import LABELS, NO_CLAIM, NOT_ENOUGH_INFO, REFUTES
from dream.stage import Stage
from dream.tables import PROBABILITY_COLUMNS, Row

# A rule can misread a text too. Chosen by judgement.
_SURE = 0.95


class Decide(Stage):
    name = "decide"
    is_cheap = True
    writes = pa.schema(
        [
            *tables.PROBABILITIES,
            ("unsupported", tables.UNSUPPORTED),
            ("decide_flags", tables.STRINGS),
        ]
    )

    def __init__(self, written: Collection[str]) -> None:
        """`written` are the columns of the stages before it."""
        self._vetoes = sorted(name for name in written if name.endswith("_vetoes"))
        optional = [name for name in ("unsupported",) if name in written]
        self.reads = (*tables.PROBABILITIES.names, *optional, *self._vetoes)

    def identity(self) -> Mapping[str, Any]:
        return {}

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = table.select(self.reads).to_pylist()
        return pa.Table.from_pylist([row | self._changes(row) for row in rows], self.writes)

    def _changes(self, row: Row) -> dict[str, Any]:
        vetoes = [veto for name in self._vetoes for veto in row[name] or ()]
        return _vetoed(row, vetoes) if vetoes and row["verdict"] != NO_CLAIM else {}


def _vetoed(row: Row, vetoes: list[Row]) -> dict[str, Any]:
    """The judge's refutation stands. The vetoes' words are exact, so they replace its marks."""
    deciding = max(vetoes, key=lambda veto: veto["verdict"] == REFUTES)
    marks: list[Row] = []
    for veto in sorted(vetoes, key=lambda veto: veto["start"]):
        marks += [veto] * (not marks or marks[-1]["end"] <= veto["start"])
    found = {"unsupported": marks, "decide_flags": [tables.VETOED]}
    if row["verdict"] == REFUTES and row["p_supports"] <= 1 - _SURE:
        return found
    verdict = REFUTES if REFUTES in (row["verdict"], deciding["verdict"]) else NOT_ENOUGH_INFO
    return found | _ruled(verdict, deciding["rule"])


def _ruled(verdict: str, rule: str, confidence: float = _SURE) -> dict[str, Any]:
    chances = [confidence if label == verdict else (1 - confidence) / 2 for label in LABELS]
    found = {"verdict": verdict, "confidence": confidence, "judged_by": rule}
    return found | dict(zip(PROBABILITY_COLUMNS, chances, strict=True))
