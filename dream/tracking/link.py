"""A job's line to the process that tells MLflow about it. It loads nothing of MLflow itself."""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dream.config.tracking import TrackingSettings
from dream.errors import DreamError
from dream.tracking.client import tracking_uri
from dream.tracking.entry import FINISHED, Table
from dream.tracking.job import Job

# Only work that is left to do is counted in these. Reading and publishing happen in every job.
_UNITS_OF_WORK = ("claims", "steps")


class _Process:
    """One serves all the jobs of a program, so that MLflow is imported once."""

    _current: _Process | None = None

    @classmethod
    def running(cls) -> _Process:
        if not (cls._current and cls._current.is_ours_and_alive):
            cls._current = cls()
        return cls._current

    def __init__(self) -> None:
        self._owner, self._writing, self._asking = os.getpid(), threading.Lock(), threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "dream.tracking.follower"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # so that it outlives a signal to the job's group
        )
        atexit.register(self._close)

    @property
    def is_ours_and_alive(self) -> bool:
        return self._owner == os.getpid() and self._process.poll() is None

    def send(self, message: Mapping[str, Any]) -> None:
        assert self._process.stdin
        with self._writing, suppress(OSError):
            self._process.stdin.write(json.dumps(message, default=str).encode() + b"\n")
            self._process.stdin.flush()

    def ask(self, message: Mapping[str, Any]) -> Any:
        assert self._process.stdout
        with self._asking:
            self.send(message)
            # An earlier job may have been interrupted while it waited for its answer.
            for answer in map(json.loads, self._process.stdout):
                if answer["job"] == message["job"]:
                    if "error" in answer:
                        raise DreamError(answer["error"])
                    return answer["result"]
        raise DreamError(f"the process that tracks it ended with status {self._process.wait()}")

    def _close(self) -> None:
        assert self._process.stdin
        if self.is_ours_and_alive:
            with suppress(OSError, subprocess.TimeoutExpired):
                self._process.stdin.close()
                self._process.wait(2)


class Link:
    """Nothing starts before `begin`, which any sign of real work implies."""

    def __init__(self, job: Job, settings: TrackingSettings, parent: Link | None = None) -> None:
        self._job, self._parent, self._id = job, parent, uuid.uuid4().hex
        self._settings = settings.model_dump() | {"uri": tracking_uri(settings)}
        self._process: _Process | None = None
        # The latest message of each kind, for a process that starts later.
        self._heard: dict[str, dict[str, Any]] = {}

    @property
    def has_begun(self) -> bool:
        return self._process is not None

    def begin(self, *, is_over: bool = False) -> _Process:
        """Also after the process was lost: the next one takes up the same run."""
        if (process := _Process.running()) is not self._process:
            if self._parent:
                self._parent.begin()
            process.send(
                {
                    "do": "begin",
                    "job": self._id,
                    "is_over": is_over,
                    "parent": self._parent and self._parent._id,
                    "description": asdict(self._job),
                    "settings": self._settings,
                    "environment": dict(os.environ),
                    "directory": Path.cwd(),
                }
            )
            for message in self._heard.values():
                process.send(message)
            self._process = process
        return process

    def hear(self, kind: str, facts: Mapping[str, Any]) -> None:
        """A listener for `dream.progress`."""
        is_open_ended = kind == "count" and not facts["total"] and facts["done"]
        if is_open_ended or facts == self._heard.get(kind, {}).get("facts"):
            return
        message = {"do": "hear", "job": self._id, "kind": kind, "facts": facts, "at": time.time()}
        self._heard[kind] = message
        if self._process:
            self._process.send(message)
        elif kind == "training" or facts.get("unit") in _UNITS_OF_WORK:
            with suppress(OSError):
                self.begin()

    def finish(self, tables: Mapping[str, Table] = {}) -> Any:
        """Returns what `mirror` does. An ablation has no summary, and gives `tables` instead."""
        return self._end("end", status=FINISHED, tables=tables, may_be_there=not self.has_begun)

    def abort(self, status: str, error: str | None) -> None:
        self._end("end", status=status, error=error)

    def discard(self) -> None:
        if self.has_begun:
            self._end("discard")

    def _end(self, do: str, **more: Any) -> Any:
        message = {"do": do, "job": self._id, "at": time.time(), **more}
        return self.begin(is_over=True).ask(message)
