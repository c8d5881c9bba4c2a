"""One call of a stage, in this process or in another, and what went wrong in it."""

import errno
import faulthandler
import pickle
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from dream.errors import DreamError, RowError
from dream.pipeline.isolation import as_declared
from dream.runtime.child import Child
from dream.runtime.devices import on_gpu
from dream.runtime.loading import without_collecting
from dream.runtime.progress import duration
from dream.runtime.redaction import masked, masking
from dream.stage import RowsFailed, Stage
from dream.tables import REJECT

_MACHINE_FAULTS = (DreamError, MemoryError, ImportError, FileNotFoundError, PermissionError)
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO)
# torch and the JVM report these as ordinary exceptions, so only their words tell them apart.
_MACHINE_FAULT_WORDS = re.compile(
    r"OutOfMemory|out of memory|not enough memory|allocate memory|bad_alloc|CUDA error|CUBLAS_"
    r"|IOException|EOFException|NoSuchFileException|CorruptIndex|InternalError"
)
# Not every client raises an OSError, and a witness may be a row that needs no call.
_SERVICE_FAULT_WORDS = re.compile(r"^\w*(Timeout|Connect|RateLimit|Unavailable)|\b(429|50[234])\b")
_BUGS = (NameError, TypeError, AttributeError, ArithmeticError)
_REASON_CHARACTERS = 300
_EXIT_SECONDS = 5


class Fault(NamedTuple):
    reason: str
    # Whose it is, as far as the exception says. Waiting does not mend that of "code".
    blame: Literal["row", "service", "code"] | None = None


class Answer(NamedTuple):
    """A call that failed as a whole has no `output`, and the same fault for each row."""

    output: pa.Table | None
    faults: dict[int, Fault]
    seconds: float
    counters: Counter[str]


class Here:
    """Calls a stage in this process. One that overruns its `limit` ends the process."""

    def __init__(self, stage: Stage, has_gpu: bool) -> None:
        self._stage, self._has_gpu = stage, has_gpu
        self.is_ready = False

    def set_up(self, limit: float | None) -> None:
        with masking(self._stage.users_code), self._running(limit), without_collecting():
            self._stage.setup()
        self.is_ready = True

    def call(self, limit: float | None, rows: pa.Table) -> Answer:
        stage = self._stage
        before, started = Counter(stage.counters()), time.perf_counter()
        try:
            with self._running(limit):
                output, faults = as_declared(stage, stage(rows), len(rows)), {}
        except RowsFailed as failed:
            output = as_declared(stage, failed.output, len(rows))
            reasons = output[REJECT].to_pylist()
            faults = {row: _fault(stage, e, reasons[row]) for row, e in failed.errors.items()}
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in a Rust library is no Exception
            output, faults = None, dict.fromkeys(range(len(rows)), _fault(stage, error))
        counters = Counter(stage.counters())
        counters.subtract(before)
        return Answer(output, faults, time.perf_counter() - started, counters)

    @contextmanager
    def _running(self, limit: float | None) -> Iterator[None]:
        if limit:  # unlike a thread of ours, this acts even if the stage holds the interpreter
            faulthandler.dump_traceback_later(limit, file=2, exit=True)
        try:
            with on_gpu(self._has_gpu):
                yield
        except SystemExit as leaving:
            if hasattr(leaving, "ray_terminate_msg"):  # the node is shutting down
                raise
            raise DreamError(
                f"the stage {self._stage.name} called sys.exit({leaving.code!r}); "
                "finished work is kept"
            ) from None
        finally:
            if limit:
                faulthandler.cancel_dump_traceback_later()


def _fault(stage: Stage, error: BaseException, reason: str | None = None) -> Fault:
    """Raises what no other attempt would mend."""
    if isinstance(error, _MACHINE_FAULTS) or getattr(error, "errno", None) in _DISK_FAULTS:
        with masking(stage.users_code):
            raise error
    said = f"{type(error).__name__}: {error}"
    is_explained = reason or (isinstance(error, RowError) and str(error))
    cause = masked(is_explained or said, stage.users_code)
    cause = " ".join(cause.split()).encode(errors="replace").decode()[:_REASON_CHARACTERS]
    reason = cause if is_explained else f"{stage.name} failed: {cause}"
    if isinstance(error, RowError):
        return Fault(reason, "row")
    is_remote = isinstance(error.__cause__, OSError) or _SERVICE_FAULT_WORDS.search(said)
    if isinstance(error, OSError) or (is_remote and stage.users_code is not None):
        return Fault(reason, "service")
    if _MACHINE_FAULT_WORDS.search(reason):
        raise DreamError(f"{reason}; finished work is kept") from error
    return Fault(reason, "code" if isinstance(error, _BUGS) else None)


class Apart:
    """Calls a stage in a process of its own, so that a crash or a hang is only a fault."""

    def __init__(self, name: str, pickled: bytes, has_gpu: bool) -> None:
        self._name, self._pickled, self._has_gpu = name, pickled, has_gpu
        self.is_ready = False

    def set_up(self, limit: float) -> None:
        self._child = Child(grace_seconds=_EXIT_SECONDS)
        try:
            self._ask(limit, _Unpickled, self._pickled, self._has_gpu)
            self._ask(limit, "set_up", limit)
        except EOFError as death:
            raise DreamError(f"the stage {self._name} could not set up: {death}") from None
        self.is_ready = True

    def call(self, limit: float, rows: pa.Table) -> Answer:
        try:
            # Pickling a slice would copy the whole table.
            return self._ask(limit, "call", limit, rows.take(pa.array(range(len(rows)))))
        except EOFError as death:
            fault = Fault(f"{self._name} failed: {death}")
            return Answer(None, dict.fromkeys(range(len(rows)), fault), 0.0, Counter())

    def _ask(self, limit: float, *message: Any) -> Any:
        started = time.monotonic()
        self._child.send(*message)
        try:
            return self._child.receive()
        except EOFError as death:
            self.is_ready = False
            raise EOFError(
                f"it gave no answer in {duration(limit)} (engine.hang_seconds sets the limit)"
                if time.monotonic() - started >= limit
                else f"it crashed its process ({death})"
            ) from None


class _Unpickled(Here):
    def __init__(self, pickled: bytes, has_gpu: bool) -> None:
        pa.array([])  # Arrow imports pandas at its first use, which is not the stage's time
        super().__init__(pickle.loads(pickled), has_gpu)
