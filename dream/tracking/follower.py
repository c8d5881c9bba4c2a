"""The process that tells MLflow how jobs go. Each message from a `Link` calls one of its methods.

MLflow takes seconds to import and a server may hang, and the job waits for neither. And only
another process can tell that a job was killed: its pipe closes.
"""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from filelock import FileLock, Timeout

from dream.errors import DreamError
from dream.runtime.cache import cache_root
from dream.runtime.loading import tune_process
from dream.runtime.redaction import in_a_line
from dream.tracking.client import AWAY_SECONDS, load_mlflow
from dream.tracking.entry import KILLED
from dream.tracking.live import LiveRun, place_of

# Chosen by judgement.
_UPDATE_SECONDS = 3
_HANDOVER_SECONDS = 30


class Follower:
    def __init__(self) -> None:
        self._messages: SimpleQueue[tuple[Any, ...]] = SimpleQueue()
        self._runs: dict[str, LiveRun] = {}
        self._locks: dict[str, FileLock] = {}
        self._due = 0.0
        # Whatever a library prints must not pass for an answer.
        self._answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb", 0)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def serve(self) -> None:
        # `ray job stop` signals all of a job's processes, and kills them three seconds later.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: self._messages.put(("stop", time.time())))
        threading.Thread(target=self._read, daemon=True).start()
        load_mlflow()
        while True:
            method, *arguments = self._next()
            getattr(self, method)(*arguments)

    def _read(self) -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._messages.put(pickle.load(sys.stdin.buffer))
        self._messages.put(("stop", time.time()))

    def _next(self) -> tuple[Any, ...]:
        """While there is no message, updates go out as they fall due."""
        while True:
            with suppress(Empty):
                wait = max(0, self._due - time.monotonic()) if self._runs else None
                return self._messages.get(timeout=wait)
            pause = AWAY_SECONDS
            with suppress(Exception):  # if it lasts, the job is told at its end
                for live in self._runs.values():
                    if not live.is_over:
                        live.update(time.time())
                pause = _UPDATE_SECONDS
            self._due = time.monotonic() + pause

    def begin(self, job: str, live: LiveRun, parent: str, directory: str, variables: Any) -> None:
        os.environ.clear()
        os.environ.update(variables)
        self._runs[job], live.parent, self._due = live, self._runs.get(parent), 0
        # The follower of an attempt that was killed a moment ago may not have said so yet.
        with suppress(OSError, Timeout):
            os.chdir(directory)
            self._locks[job] = FileLock(cache_root() / "followers" / place_of(live.folder))
            self._locks[job].acquire(_HANDOVER_SECONDS)

    def hear(self, job: str, *announcement: Any) -> None:
        self._runs[job].hear(*announcement)

    def answer(self, job: str, ending: Callable[[LiveRun], Any]) -> None:
        try:
            answer = ending(self._runs.pop(job))
        except Exception as error:
            answer = DreamError(in_a_line(error))
        if lock := self._locks.pop(job, None):
            lock.release()
        with suppress(BrokenPipeError):
            pickle.dump((job, answer), self._answers)

    def stop(self, at: float) -> None:
        for live in reversed(self._runs.values()):
            with suppress(Exception):
                live.end(at, KILLED)
        os._exit(0)  # unloading MLflow would take a second, and a call may still hang


if __name__ == "__main__":
    tune_process()
    Follower().serve()
