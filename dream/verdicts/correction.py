"""The stages `mend`, which asks the judge about a claim put right, and `correct`, which offers it.

As with conflicts, the asking knows nothing of verdicts, so a new calibration reruns no model.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pyarrow as pa

from dream import tables
from dream.figures.stage import Figures
from dream.judges.stage import Verify
from dream.runtime.location import Location
from dream.stage import Stage
from dream.tables import Row
from dream.verdicts.stage import Calibrate
from dream.verdicts.swaps import has_own_limit, with_swaps
from dream.verdicts.vetoes import OF_THE_ROW, copied_parts, missing_literals, overstatements

# What code has found comes before what the judge has marked.
_MARKS = ("figures_vetoes", "unsupported")
_MENDED = pa.struct(
    [
        *((name, pa.string()) for name in ("claim", "statement")),
        *((name, tables.STAGE_COLUMNS[name]) for name in ("working", "logits", "evidence_read")),
    ]
)
# A doubtful pass is not worth offering. Chosen with benchmarks/accuracy/replacements.py.
_LEAST_SUPPORT = 0.75


class Mend(Stage):
    """A row with nothing to swap costs it nothing, and it uses the model of `verify`."""

    name = "mend"
    writes = pa.schema([("mended", _MENDED)])

    def __init__(self, verify: Verify, figures: Figures | None, written: Collection[str]) -> None:
        self.verify, self.figures, self.wants_gpu = verify, figures, verify.wants_gpu
        optional = filter(written.__contains__, ("probe", "mention_vetoes", *_MARKS))
        reads = (*OF_THE_ROW, "evidence_read", *optional, *(figures.reads if figures else ()))
        self.reads = tuple(dict.fromkeys(reads))

    @property
    def users_code(self) -> object | None:
        return self.verify.users_code

    def identity(self) -> Mapping[str, Any]:
        return {"stages": [stage.fingerprint for stage in (self.verify, self.figures) if stage]}

    def locations(self) -> list[Location]:
        return self.verify.locations()

    def __call__(self, table: pa.Table) -> pa.Table:
        marked = table.select(list(filter(self.reads.__contains__, _MARKS))).to_pylist()
        mended = {
            number: row
            for number, marks in enumerate(map(_marks, marked))
            if marks and (row := self._mended(table.slice(number, 1), marks))
        }
        answers = self.verify.on_subsets([(row, row["evidence_read"]) for row in mended.values()])
        found = {
            number: row | answer
            for (number, row), answer in zip(mended.items(), answers, strict=True)
            if answer.get("evidence_read")
        }
        return pa.table([list(map(found.get, range(len(table))))], schema=self.writes)

    def _mended(self, one: pa.Table, marks: Sequence[Row]) -> dict[str, Any] | None:
        """The row as it would have reached the judge, unless a rule would fail it again."""
        [row] = one.to_pylist()
        if row.get("probe") or row.get("mention_vetoes"):
            return None
        for name in ("claim", "statement"):
            if (text := with_swaps(row[name], row, marks)) in ("", row[name]):
                return None
            one = one.drop_columns(name).append_column(name, [[text]])
        [row], [computed] = one.to_pylist(), self.figures(one).to_pylist() if self.figures else [{}]
        vetoes = [*missing_literals(row, copied_parts(row)), *overstatements(row)]
        is_sound = not (vetoes or computed.get("figures_vetoes") or has_own_limit(row))
        return row | computed if is_sound else None


def _marks(row: Row) -> Sequence[Row]:
    """None unless the evidence has a counterpart for each."""
    marks = next(filter(None, map(row.get, _MARKS)), ())
    return marks if all(mark["against"] for mark in marks) else ()


class Correct(Stage):
    """What is published is null unless the claim ends as REFUTES."""

    name = "correct"
    is_cheap = True
    writes = pa.schema([("correction", pa.string())])

    def __init__(self, calibrate: Calibrate) -> None:
        self.calibrate, self.reads = calibrate, (*calibrate.reads, "mended")

    def identity(self) -> Mapping[str, Any]:
        return {"calibrate": self.calibrate.fingerprint}

    def __call__(self, table: pa.Table) -> pa.Table:
        found = []
        for number, mended in enumerate(table["mended"].to_pylist()):
            rows = [row | mended for row in table.slice(number, 1).to_pylist()] if mended else []
            passes = rows and self.calibrate.verdicts(rows)[0]["p_supports"] >= _LEAST_SUPPORT
            found.append(mended["claim"] if passes else None)
        return pa.table([found], schema=self.writes)
