"""Tells a bad row from a stage that has stopped working: one is rejected, the other waited for.

A batch that fails is done row by row, so its rows are computed, or paid for, at most once more.
A row is bad if it keeps failing while a witness, one row that has worked before, still works.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from dream.pipeline.calling import Answer, Fault
from dream.runtime.progress import duration
from dream.tables import REJECT

logger = logging.getLogger(__name__)

# How often a row must fail to be rejected, and how many rows in a row to put the stage in doubt.
_STRIKES = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 15.0


class Work(NamedTuple):
    rows: pa.Table
    # What messages call them.
    title: str = "the claims"
    # A row that the stage has computed in an earlier job.
    witness: pa.Table | None = None
    # Whether, with no witness, a failure counts as the row's.
    blames_rows: bool = False
    # Whether a process died over them, so that they are not tried together again.
    is_suspect: bool = False


@dataclass
class Record:
    """What a process has learnt about a stage."""

    witness: pa.Table | None = None
    # Failures that went away at another attempt, and so are no row's.
    passing: set[str] = field(default_factory=set)


class Attempts:
    """Takes `work` as far as it goes. What is still `open` then has met an outage."""

    def __init__(
        self, call: Callable[[pa.Table], Answer], work: Work, record: Record, patience: float
    ) -> None:
        self._call, self._work, self._record, self._patience = call, work, record, patience
        self._deadline = time.monotonic() + patience
        self._strikes = Counter[int]()
        self._batch: pa.Table | None = None
        self._alone: dict[int, pa.Table | str] = {}
        # Each with its latest fault, if one is known to be its own. The longest waiting is first.
        self.open: dict[int, Fault | None] = dict.fromkeys(range(len(work.rows)))
        record.witness = record.witness or work.witness

    def run(self) -> None:
        if not self._work.is_suspect:
            self._try_together()
        pause, is_up, goes_on = _FIRST_PAUSE, False, self._record.witness is None
        while self.open:
            is_in_doubt = self._sweep(is_up, goes_on)
            if not self.open:
                return
            if is_in_doubt or any(self._strikes[row] >= _STRIKES - 1 for row in self.open):
                if is_up := any(map(self._may_be_bad, self.open)) and self._stage_works():
                    pause, self._deadline = _FIRST_PAUSE, time.monotonic() + self._patience
                elif self._is_hopeless():
                    return
                elif pause > 1:
                    left = duration(self._deadline - time.monotonic())
                    logger.warning("%s; trying again for up to %s", self.fault.reason, left)
            time.sleep(pause)
            pause, goes_on = min(2 * pause, _LONGEST_PAUSE), is_up

    @property
    def fault(self) -> Fault:
        """The latest."""
        return next(filter(None, reversed(self.open.values())))

    def output(self, schema: pa.Schema) -> pa.Table:
        """Rows that are still open count as rejected."""
        if self._batch is not None and not (self._alone or self.open):
            return self._batch
        results = self._alone | dict.fromkeys(self.open, "not done")
        parts = []
        for row in range(len(self._work.rows)):
            part = results[row] if row in results else self._batch[row : row + 1]  # type: ignore[index]
            parts.append(
                pa.Table.from_pylist([{REJECT: part}], schema) if isinstance(part, str) else part
            )
        return pa.concat_tables(parts).combine_chunks()

    def _try_together(self) -> None:
        rows = self._work.rows
        answer = self._call(rows)
        self._deadline = time.monotonic() + self._patience
        if answer.output is None and len(rows) > 1:
            return
        self._batch, self.open = answer.output, {}
        for row, fault in answer.faults.items():
            self._failed(row, fault, is_up=False)
        if answer.output is not None and len(answer.faults) < len(rows):
            self._remember(max(set(range(len(rows))) - answer.faults.keys()))

    def _sweep(self, is_up: bool, goes_on: bool) -> bool:
        """Tries the open rows one by one. True if it breaks off because they all fail."""
        streak = 0
        for row in list(self.open):
            answer, before = self._call(self._work.rows[row : row + 1]), self.open.pop(row)
            if answer.faults:
                self._failed(row, answer.faults[0], is_up)
            else:
                self._alone[row] = answer.output
                self._remember(row)
                self._record.passing.update([before.reason] if before else [])
            if row not in self.open:
                streak, self._deadline = 0, time.monotonic() + self._patience
            elif (streak := streak + 1) >= _STRIKES and (not goes_on or self._is_overdue()):
                return True
        return False

    def _failed(self, row: int, fault: Fault, is_up: bool) -> None:
        self.open[row] = fault
        self._strikes[row] += 1
        is_proven = is_up and self._strikes[row] >= _STRIKES and self._may_be_bad(row)
        if fault.blame == "row" or is_proven:
            self._alone[row] = self.open.pop(row).reason  # type: ignore[union-attr]

    def _remember(self, row: int) -> None:
        self._record.witness = self._work.rows.take([row])

    def _may_be_bad(self, row: int) -> bool:
        fault = self.open[row]
        return bool(fault and fault.blame != "service" and fault.reason not in self._record.passing)

    def _stage_works(self) -> bool:
        if self._record.witness is None:
            return self._work.blames_rows or len(self._work.rows) == 1
        return not self._call(self._record.witness).faults

    def _is_overdue(self) -> bool:
        return time.monotonic() >= self._deadline

    def _is_hopeless(self) -> bool:
        return self._is_overdue() or (self._record.witness is None and self.fault.blame == "code")
