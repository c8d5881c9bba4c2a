"""A job's line to the process that tells MLflow about it. It loads nothing of MLflow itself."""

from __future__ import annotations

import atexit
import functools
import os
import pickle
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dream.config.tracking import TrackingSettings
from dream.errors import DreamError
from dream.tracking.job import Job
from dream.tracking.live import LiveRun

# Only work that is left to do is counted in these. Reading and publishing happen in every job.
_UNITS_OF_WORK = ("claims", "steps")


class _Process:
    """One serves all the jobs of a program, so that MLflow is imported once."""

    _current: _Process | None = None

    @classmethod
    def running(cls) -> _Process:
        if not (cls._current and cls._current._is_ours_and_alive()):
            cls._current = cls()
        return cls._current

    def __init__(self) -> None:
        self._owner, self._writing, self._asking = os.getpid(), threading.Lock(), threading.Lock()
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "dream.tracking.follower"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # so that it outlives a signal to the job's group
        )
        atexit.register(self._close)

    def _is_ours_and_alive(self) -> bool:
        return self._owner == os.getpid() and self._process.poll() is None

    def send(self, *message: Any) -> None:
        with self._writing, suppress(OSError):
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def ask(self, job: str, ending: Callable[[LiveRun], Any]) -> Any:
        with self._asking, suppress(EOFError):
            self.send("answer", job, ending)
            # An earlier job may have been interrupted while it waited for its answer.
            while (answer := pickle.load(self._process.stdout))[0] != job:
                pass
            if isinstance(answer[1], DreamError):
                raise answer[1]
            return answer[1]
        raise DreamError(f"the process that tracks it ended with status {self._process.wait()}")

    def _close(self) -> None:
        if self._is_ours_and_alive():
            with suppress(OSError, subprocess.TimeoutExpired):
                self._process.stdin.close()
                self._process.wait(2)


class Link:
    """Nothing starts before `begin`, which any sign of real work implies."""

    def __init__(self, job: Job, settings: TrackingSettings, parent: Link | None = None) -> None:
        self._live, self._parent, self._id = LiveRun(job, settings), parent, uuid.uuid4().hex
        self._process: _Process | None = None

    @property
    def has_begun(self) -> bool:
        return self._process is not None

    def begin(self) -> _Process:
        """Also after the process was lost: the next one takes up the same run."""
        if (process := _Process.running()) is not self._process:
            parent = self._parent and self._parent.begin() and self._parent._id
            process.send("begin", self._id, self._live, parent, Path.cwd(), dict(os.environ))
            self._process = process
        return process

    def hear(self, kind: str, facts: Mapping[str, Any]) -> None:
        """A listener for `dream.runtime.progress`."""
        if kind == "count" and facts["done"] and not facts["total"]:
            return
        self._live.hear(kind, facts, at := time.time())
        if self._process:
            self._process.send("hear", self._id, kind, facts, at)
        elif kind == "training" or facts.get("unit") in _UNITS_OF_WORK:
            with suppress(OSError):
                self.begin()

    def close(self, ending: Callable[..., Any], **options: Any) -> Any:
        """What `ending(the job's LiveRun, now, **options)` returns in the other process."""
        self._live.is_over, at = True, time.time()
        return self.begin().ask(self._id, functools.partial(ending, at=at, **options))
