"""An object in a process of its own, whose crash is only an error here."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Collection, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any

import cloudpickle

from dream.errors import DreamError
from dream.runtime.loading import tune_process


class Child:
    """The first `send` names a class, and each later one a method of the instance that it made.

    Every `send` has one answer to `receive`. The process ends when this object or its parent does.
    """

    def __init__(self, environment: Mapping[str, str] = {}, grace_seconds: float = 0) -> None:
        self._line, theirs = Pipe()
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        # Not multiprocessing, which runs the user's script again. Unbuffered, as it ends by a kill.
        with theirs:
            code = f"import {__name__} as m; m.serve({theirs.fileno()}, {os.getpid()})"
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", code],
                pass_fds=[theirs.fileno()],
                env={**os.environ, **environment, "PYTHONPATH": path},
            )
        self.end = weakref.finalize(self, _end, self._line, self._process, grace_seconds)

    def send(self, what: type | str, *arguments: Any) -> None:
        with suppress(ConnectionError):  # `receive` tells of its death
            self._line.send_bytes(cloudpickle.dumps((what, arguments)))

    def receive(self) -> Any:
        """Raises what the call raised, or an EOFError that says how the process ended."""
        answering([self])
        try:
            if not self._line.poll():
                raise EOFError
            answer = self._line.recv()
        except (EOFError, OSError):
            self.end()
            code = self._process.returncode
            raise EOFError(signal.strsignal(-code) if code < 0 else f"exit status {code}") from None
        if isinstance(answer, Exception):
            raise answer
        return answer


def answering(children: Collection[Child]) -> list[Child]:
    """Waits until some have an answer or are dead. A dead one's children may keep its line open."""
    while True:
        lines = wait([child._line for child in children], 1)
        if ready := [c for c in children if c._line in lines or c._process.poll() is not None]:
            return ready


def _end(line: Connection, process: subprocess.Popen, grace_seconds: float) -> None:
    line.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(grace_seconds)
    process.kill()
    process.wait()


def serve(descriptor: int, parent: int) -> None:
    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    tune_process()
    threading.Thread(target=follow_parent, daemon=True).start()
    line, instance = Connection(descriptor), None
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        while True:
            message, answer = line.recv_bytes(), None
            try:
                what, arguments = pickle.loads(message)
                if isinstance(what, str):
                    answer = getattr(instance, what)(*arguments)
                else:
                    instance = what(*arguments)
            except Exception as error:
                answer = portable(error, "the worker")
            line.send_bytes(cloudpickle.dumps(answer))


def portable(error: Exception, doer: object) -> Exception:
    """An error that survives pickling and still says where it came from."""
    if isinstance(error, DreamError | OSError):
        with suppress(Exception):
            return pickle.loads(pickle.dumps(error))
    if isinstance(error, MemoryError):
        return DreamError(f"{doer}: out of memory; finished work is kept")
    return RuntimeError(f"{doer} failed:\n{''.join(traceback.format_exception(error))}")
