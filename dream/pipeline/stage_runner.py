"""Runs a stage over a table: the one way, for a `Checker`, a small job and Ray's actors."""

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import cloudpickle
import pyarrow as pa

from dream.config.execution import EngineSettings
from dream.pipeline.calling import Answer, Apart, Here
from dream.pipeline.isolation import output_schema
from dream.pipeline.retrying import Attempts, Record, Work
from dream.runtime.devices import usable_gpus
from dream.runtime.progress import duration
from dream.stage import Stage

logger = logging.getLogger(__name__)

# A call is mentioned once it has taken this share of its limit.
_WARNING_SHARE = 1 / 20
# Setting up may mean a download, so it gets as long as this many rows.
_SET_UP_ROWS = 100
_LEAST_FOR_OURS = 300


class Computed(NamedTuple):
    # The stage's columns and `reject`.
    output: pa.Table
    seconds: float
    counters: Counter[str]
    # Why the stage was given up, if it was. Its rejects are then not the rows' fault.
    outage: str | None = None


class StageRunner:
    """A stage is set up when it first has a row, and stays so.

    The process belongs to the caller, so a stage that hangs is only reported.
    """

    def __init__(self, stages: Sequence[Stage], engine: EngineSettings | None = None) -> None:
        self.stages = {stage.name: stage for stage in stages}
        self._engine = engine or EngineSettings()
        self._callers: dict[str, Here | Apart] = {}
        self._records: dict[str, Record] = defaultdict(Record)
        self._seconds_a_row: dict[str, float] = defaultdict(float)

    def compute(self, stage: Stage, work: Work) -> Computed:
        if not len(work.rows):
            return Computed(output_schema(stage).empty_table(), 0.0, Counter())
        caller, seconds, counters = self._caller(stage, work), 0.0, Counter[str]()

        def call(rows: pa.Table) -> Answer:
            nonlocal seconds
            if not caller.is_ready:
                with self._watching(stage, _SET_UP_ROWS, "setting up") as limit:
                    caller.set_up(limit)  # type: ignore[arg-type]
            with self._watching(stage, len(rows), f"at {work.title}") as limit:
                answer = caller.call(limit, rows)  # type: ignore[arg-type]
            if not answer.faults:
                self._seconds_a_row[stage.name] = answer.seconds / len(rows)
            seconds += answer.seconds
            counters.update(answer.counters)
            return answer

        attempts = Attempts(call, work, self._records[stage.name], self._engine.retry_seconds)
        attempts.run()
        outage = None
        if attempts.open:
            outage = (
                f"{attempts.fault.reason}; {len(attempts.open):,} of {work.title} still fail, and "
                "nothing shows that the fault is theirs (a stage says so by raising dream.RowError)"
            )
        return Computed(attempts.output(output_schema(stage)), seconds, counters, outage)

    def _caller(self, stage: Stage, work: Work) -> Here | Apart:
        if stage.name not in self._callers:
            has_gpu = stage.wants_gpu and self._engine.gpus != 0 and usable_gpus() > 0
            self._callers[stage.name] = Here(stage, has_gpu)
        return self._callers[stage.name]

    def _limit(self, seconds: float) -> float | None:
        return None

    @contextmanager
    def _watching(self, stage: Stage, rows: int, doing: str) -> Iterator[float | None]:
        seconds = self._engine.hang_seconds
        if stage.users_code is None:  # its hang costs a worker, or even the driver
            seconds = max(seconds, _LEAST_FOR_OURS)
        least = seconds * (1 + rows / 10) * _WARNING_SHARE
        long = max(least, 3 * rows * self._seconds_a_row[stage.name])
        limit = self._limit(long / _WARNING_SHARE)
        message = f"The stage {stage.name} has been {doing} for {duration(long)}"
        more = f"; it is given up after {duration(limit)}" if limit else ""
        warning = threading.Timer(long, logger.warning, ["%s%s", message, more])
        warning.daemon = True
        warning.start()
        try:
            yield limit
        finally:
            warning.cancel()


class JobRunner(StageRunner):
    """For a job, which has decided where its models run, and outlives the process of a stage.

    Rows that a process died over go to a process of their own. So does a user's code if this is
    the driver, whose death nobody would see to.
    """

    def __init__(
        self, stages: Sequence[Stage], engine: EngineSettings, has_gpu: bool, is_driver: bool
    ) -> None:
        super().__init__(stages, engine)
        self._has_gpu, self._is_driver = has_gpu, is_driver
        self._pickled = {stage.name: cloudpickle.dumps(stage) for stage in stages}

    def _caller(self, stage: Stage, work: Work) -> Here | Apart:
        has_gpu = stage.wants_gpu and self._has_gpu
        apart = Apart(stage.name, self._pickled[stage.name], has_gpu)
        if self._is_driver and stage.users_code is not None:
            return self._callers.setdefault(stage.name, apart)
        return (
            apart if work.is_suspect else self._callers.setdefault(stage.name, Here(stage, has_gpu))
        )

    def _limit(self, seconds: float) -> float:
        return seconds
