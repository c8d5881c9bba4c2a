"""The `verify` stage: it builds each claim's passage, and has a judge score it."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from dream import tables
from dream.config import Settings
from dream.errors import DreamError, RowError
from dream.judge import Judge, Judgement
from dream.judges.passage import Reading, Window, published_marks
from dream.judges.windows import read
from dream.labels import LABELS
from dream.runtime import users_code
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.stage import RowsFailed, Stage
from dream.tables import REJECT, Row

# Chosen by judgement.
_LOW_TRUST = 0.5
_READING_SETTINGS = {"passage_words", "sentences", "score_margin", "brief", "titles", "graph_order"}
# Read wherever a stage has written them.
_HELPS = ("probe", "working")

# Values of the stage's columns.
Columns = dict[str, Any]


class Verify(Stage):
    name = "verify"
    version = 8
    writes = tables.JUDGEMENT
    _is_loaded = False

    def __init__(self, judge: Judge, settings: Settings, written: Collection[str] = ()) -> None:
        """`written` are the columns of the stages before it."""
        self.judge, self.settings, self.wants_gpu = judge, settings.reader, judge.wants_gpu
        # What `judged_by` calls it.
        self.judge_name = judge.name or type(judge).__name__
        self.reads = ("statement", "evidence", *judge.needs, *filter(written.__contains__, _HELPS))
        if judge.marks_words:
            self.reads += ("claim",)
            self.writes = self.writes.append(pa.field("unsupported", tables.UNSUPPORTED))

    @property
    def fingerprint(self) -> str:
        """The same on any rung of a ladder, so that a judge's rows serve it on another."""
        return fingerprint(Verify.name, self.version, dict(self.identity()))

    @property
    def users_code(self) -> Judge | None:
        return self.judge if users_code.is_theirs(self.judge) else None

    def identity(self) -> Mapping[str, Any]:
        judge = self.judge
        return {
            "judge": [judge.fingerprint, judge.max_tokens, judge.is_free, self.reads],
            **self.settings.model_dump(include=_READING_SETTINGS),
        }

    def locations(self) -> list[Location]:
        return list(map(Location.of, self.judge.locations()))

    def revisions(self) -> Mapping[str, str]:
        return self.judge.revisions()

    def counters(self) -> Mapping[str, int]:
        return self.judge.counters()

    def notes(self) -> Mapping[str, Any]:
        judge = self.judge
        notes = {"judge": self.judge_name, "is_free": judge.is_free, "trained_parts": []}
        notes["marks_words"] = judge.marks_words
        if users_code.is_theirs(judge):
            notes |= {"class": type(judge).__qualname__, "parameters": dict(judge.identity())}
        return {**notes, **judge.notes()}

    def setup(self) -> None:
        if not self._is_loaded:  # `weigh` shares it
            users_code.set_up(self.judge, f"the judge {self.judge_name}")
        self._is_loaded = True

    def __call__(self, table: pa.Table) -> pa.Table:
        judged = self._judged(table.select(self.reads).to_pylist())
        output = pa.Table.from_pylist(judged, self.writes.append(pa.field(REJECT, pa.string())))
        if errors := {row: found["error"] for row, found in enumerate(judged) if REJECT in found}:
            raise RowsFailed(output, errors)
        return output

    def on_subsets(self, asked: Sequence[tuple[Row, Sequence[int]]]) -> list[Columns]:
        """What each row would get if the sentences at those positions were all its evidence."""
        if not asked:
            return []
        self.setup()
        rows = [
            {name: row.get(name) for name in self.reads} | {"evidence": _only(own, row["evidence"])}
            for row, own in asked
        ]
        return [row | columns for row, columns in zip(rows, self._judged(rows), strict=True)]

    def _judged(self, rows: Sequence[Row]) -> list[Columns]:
        """Each round of windows goes to the judge as one batch."""
        rows = [{**row, "statement": row.get("probe") or row["statement"]} for row in rows]
        readers = [read(row, self.settings, self.judge) for row in rows]
        found: dict[int, Columns] = {}
        readings: dict[int, Any] = dict.fromkeys(range(len(rows)))
        while readings:
            windows: dict[int, list[Window]] = {}
            for number, own in readings.items():
                try:
                    windows[number] = readers[number].send(own)
                except StopIteration as finished:
                    found[number] = _columns(rows[number], finished.value)
            answers, readings = iter(self._ask(list(chain(*windows.values())))), {}
            for number, asked in windows.items():
                own = list(islice(answers, len(asked)))
                if errors := [answer for answer in own if isinstance(answer, Exception)]:
                    reason = f"the judge {self.judge_name} failed: {errors[0]}"
                    found[number] = {REJECT: reason, "error": errors[0]}
                elif None in own:
                    found[number] = _unread(tables.NOT_JUDGED)
                else:
                    readings[number] = own
        return [found[number] for number in range(len(rows))]

    def _ask(self, windows: Sequence[Window]) -> list[Reading | Exception | None]:
        answers = list(self.judge([window.case for window in windows])) if windows else []
        if len(answers) != len(windows) or not all(
            isinstance(answer, Judgement | Exception | None) for answer in answers
        ):
            raise DreamError(
                f"the judge {self.judge_name} must return a dream.Judgement, or None, for each case"
            )
        return list(map(_reading, windows, answers))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"judge": users_code.dumps(self.judge, f"the judge {self.judge_name}")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, judge=users_code.loads(state["judge"]))


def _only(positions: Sequence[int], evidence: Sequence[Row]) -> list[Row]:
    """A blank sentence is not read, and the others keep their places in the graph."""
    return [
        {**sentence, "text": sentence["text"] * (p in positions), "score": sentence["score"] or 0.0}
        for p, sentence in enumerate(evidence)
    ]


def _reading(window: Window, answer: Judgement | Exception | None) -> Reading | Exception | None:
    try:
        return window.reading(answer) if isinstance(answer, Judgement) else answer
    except (TypeError, ValueError) as error:
        return RowError(error)


def _unread(*flags: str) -> Columns:
    logits = [0.0] * len(LABELS)
    return {"logits": logits, "evidence_read": [], "unsupported": [], "verify_flags": list(flags)}


def _columns(row: Row, reading: Reading | None) -> Columns:
    if reading is None:
        return _unread(tables.NO_EVIDENCE) if row["statement"] else _unread()
    trusts = (row["evidence"][position].get("trust") or 1 for position in reading.evidence_read)
    flags = ["truncated"] * reading.truncated + ["low_trust"] * (
        max(trusts, default=1) < _LOW_TRUST
    )
    marks = list(published_marks(reading.marks, row)) if "claim" in row else None
    return reading._asdict() | {"verify_flags": flags, "unsupported": marks}
