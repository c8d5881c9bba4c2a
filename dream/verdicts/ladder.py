"""The `ladder` stage, which follows each judge of a ladder and sends its doubts to the next one.

The next judge has the same stages as the first, and they write the same columns. So what stands so
far is set aside, and a row that is settled goes up with nothing to judge. That is all that they
learn of its confidence, which lets them reuse their rows under any calibration or threshold.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from dream import tables
from dream.stage import Stage
from dream.tables import NO_EVIDENCE, NOT_JUDGED, Row

_NOTHING_TO_JUDGE = {"statement": "", "probe": None}
_SET_ASIDE = (
    *_NOTHING_TO_JUDGE,
    *tables.VERDICT.names,
    *("unsupported", "decide_flags", "correction"),
)
_NOT_ASKED = ("screen", NO_EVIDENCE)


def is_in_doubt(confidence: Any, below: float) -> Any:
    """Of a number or an array. In float32, 0.9 is a little less than 0.9."""
    return (confidence < below - 1e-6) | (below == 1)


class Ladder(Stage):
    name = "ladder"

    def __init__(self, judge: str, written: Mapping[str, pa.Field], below: float | None) -> None:
        """`written` are the columns so far. `below` is None after the last judge."""
        self.judge, self.below = judge, below
        # A GPU actor must not go on to the next judge before its stored answers are looked up.
        self.is_cheap = below is None
        kept = [written[name] for name in _SET_ASIDE if name in written]
        self.reads = tuple(filter(written.__contains__, (*_SET_ASIDE, "standing", "rungs")))
        own = [("rungs", tables.RUNGS), ("ladder_flags", tables.STRINGS)]
        self.writes = pa.schema(kept + own + [("standing", pa.struct(kept))] * (below is not None))

    def identity(self) -> Mapping[str, Any]:
        return {"judge": self.judge, "below": self.below, "reads": self.reads}

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = table.select(self.reads).to_pylist()
        return pa.Table.from_pylist(list(map(self._columns, rows)), self.writes)

    def _columns(self, row: Row) -> dict[str, Any]:
        rungs, standing = row.get("rungs", []), row
        if row["judged_by"] not in _NOT_ASKED:
            answer = {} if row["judged_by"] == NOT_JUDGED else row
            rungs = [*rungs, {**answer, "judge": self.judge}]
        if row["judged_by"] in (*_NOT_ASKED, NOT_JUDGED):
            standing = row.get("standing", row)
        is_unconfirmed = standing["evidence_read"] and not rungs[-1].get("verdict")
        flags = [tables.UNCONFIRMED] if is_unconfirmed else []
        found = {**standing, "standing": standing, "rungs": rungs, "ladder_flags": flags}
        is_settled = self.below is not None and not _is_open(standing, self.below)
        return found | _NOTHING_TO_JUDGE if is_settled else found


def _is_open(row: Row, below: float) -> bool:
    """No judge can undo a veto, or has a say on text that was only copied."""
    if row["judged_by"] in (*_NOT_ASKED, "literal") or tables.VETOED in (row["decide_flags"] or ()):
        return False
    return row["judged_by"] == NOT_JUDGED or is_in_doubt(row["confidence"], below)


def rung_counts(judges: Sequence[str], verdicts: Iterable[pa.Table]) -> list[dict[str, Any]]:
    """Of a run's `rungs` and `judged_by`: the rows that each judge read, and that it decided."""
    asked, decided = Counter[str](), Counter[str]()
    for table in verdicts:
        asked.update(rung["judge"] for own in table["rungs"].to_pylist() for rung in own)
        decided.update(table["judged_by"].to_pylist())
    return [{"judge": name, "asked": asked[name], "decided": decided[name]} for name in judges]
