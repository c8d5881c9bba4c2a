"""One call of a stage, in this process or in another, and what went wrong in it."""

import errno
import faulthandler
import os
import pickle
import re
import signal
import subprocess
import sys
import time
import traceback
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from dream.errors import DreamError, RowError
from dream.pipeline.isolation import as_declared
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
        self._line, theirs = Pipe()
        with theirs:  # multiprocessing would run the user's script again
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__} as m; m.serve({theirs.fileno()})"],
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            )
        self._end = weakref.finalize(self, _end, self._line, self._process)
        try:
            self._ask(limit, self._pickled, self._has_gpu)
        except EOFError as death:
            raise DreamError(f"the stage {self._name} could not set up: {death}") from None
        self.is_ready = True

    def call(self, limit: float, rows: pa.Table) -> Answer:
        try:
            # Pickling a slice would copy the whole table.
            return self._ask(limit, rows.take(pa.array(range(len(rows)))))
        except EOFError as death:
            fault = Fault(f"{self._name} failed: {death}")
            return Answer(None, dict.fromkeys(range(len(rows)), fault), 0.0, Counter())

    def _ask(self, limit: float, *more: Any) -> Any:
        started = time.monotonic()
        try:
            self._line.send((limit, *more))
            while not self._line.poll(1):
                if self._process.poll() is not None:  # its own children may keep the line open
                    raise EOFError
            answer = self._line.recv()
        except (EOFError, ConnectionError):
            has_hung, self.is_ready = time.monotonic() - started >= limit, False
            self._end()
            code = self._process.returncode
            how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            raise EOFError(
                f"it gave no answer in {duration(limit)} (engine.hang_seconds sets the limit)"
                if has_hung
                else f"it crashed its process ({how})"
            ) from None
        if isinstance(answer, Exception):
            raise answer
        return answer


def _end(line: Connection, process: subprocess.Popen) -> None:
    line.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_EXIT_SECONDS)
    process.kill()
    process.wait()


def serve(descriptor: int) -> None:
    """The other end of an `Apart`."""
    line, here = Connection(descriptor), None
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        pa.array([])  # Arrow imports pandas at its first use, which is not the stage's time
        while True:
            limit, *more = line.recv()
            answer: Answer | Exception | None = None
            try:
                if here:
                    answer = here.call(limit, *more)
                else:
                    here = Here(pickle.loads(more[0]), more[1])
                    here.set_up(limit)
            except Exception as error:
                answer = portable(error, "the stage")
            line.send(answer)


def portable(error: Exception, doer: object) -> Exception:
    """An error that survives pickling and still says where it came from."""
    if isinstance(error, DreamError | OSError):
        with suppress(Exception):
            return pickle.loads(pickle.dumps(error))
    if isinstance(error, MemoryError):
        return DreamError(f"{doer}: out of memory; finished work is kept")
    return RuntimeError(f"{doer} failed:\n{''.join(traceback.format_exception(error))}")
