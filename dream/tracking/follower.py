"""The process that tells MLflow how jobs go. It reads their messages, a JSON object a line.

MLflow takes seconds to import and a server may hang, and the job waits for neither. And only
another process can tell that a job was killed: its pipe closes.
"""

import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from filelock import FileLock, Timeout

from dream.config.tracking import TrackingSettings
from dream.runtime.cache import cache_root
from dream.tracking.client import AWAY_SECONDS, load_mlflow
from dream.tracking.entry import FINISHED, KILLED
from dream.tracking.job import ABLATION, Job
from dream.tracking.live import LiveRun, place_of
from dream.tracking.mirror import complete
from dream.tracking.redaction import in_a_line

Message = dict[str, Any]

# Chosen by judgement.
_UPDATE_SECONDS = 3
_HANDOVER_SECONDS = 30


class Follower:
    def __init__(self) -> None:
        self._messages: SimpleQueue[Message] = SimpleQueue()
        self._runs: dict[str, LiveRun] = {}
        self._locks: dict[str, FileLock] = {}
        # Those whose end is on its way. They may turn out to need no run.
        self._over: set[str] = set()
        self._due = 0.0
        # Whatever a library prints must not pass for an answer.
        self._answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def serve(self) -> None:
        # `ray job stop` signals all of a job's processes, and kills them three seconds later.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: self._stop())
        threading.Thread(target=self._read, daemon=True).start()
        load_mlflow()
        while (message := self._next())["do"] != "stop":
            if message["do"] == "begin":
                self._begin(message)
            elif message["do"] == "hear":
                self._runs[message["job"]].hear(message["kind"], message["facts"], message["at"])
            else:
                self._answer(message)
        for live in reversed(self._runs.values()):
            with suppress(Exception):
                live.end(KILLED, message["at"])

    def _stop(self) -> None:
        self._messages.put({"do": "stop", "at": time.time()})

    def _read(self) -> None:
        with suppress(ValueError):  # a line that was cut short
            for line in sys.stdin.buffer:
                self._messages.put(json.loads(line))
        self._stop()

    def _next(self) -> Message:
        """While there is no message, updates go out as they fall due."""
        while True:
            wait = max(0, self._due - time.monotonic()) if self._runs else None
            with suppress(Empty):
                return self._messages.get(timeout=wait)
            pause = _UPDATE_SECONDS
            try:
                for job, live in self._runs.items():
                    if job not in self._over:
                        live.update(time.time())
            except Exception:  # if it lasts, the job is told at its end
                pause = AWAY_SECONDS
            self._due = time.monotonic() + pause

    def _begin(self, message: Message) -> None:
        os.environ.clear()
        os.environ.update(message["environment"])
        job, settings = Job(**message["description"]), TrackingSettings(**message["settings"])
        self._runs[message["job"]] = live = LiveRun(
            job, settings, self._runs.get(message["parent"])
        )
        self._due = 0
        if message["is_over"]:
            self._over.add(message["job"])
        # The follower of an attempt that was killed a moment ago may not have said so yet.
        with suppress(OSError, Timeout):
            os.chdir(message["directory"])
            lock = FileLock(cache_root() / "followers" / place_of(live.folder))
            self._locks[message["job"]] = lock
            lock.acquire(_HANDOVER_SECONDS)

    def _answer(self, message: Message) -> None:
        try:
            answer = {"result": _end(self._runs.pop(message["job"]), message)}
        except Exception as error:
            answer = {"error": in_a_line(error)}
        if lock := self._locks.pop(message["job"], None):
            lock.release()
        with suppress(BrokenPipeError):
            print(json.dumps({"job": message["job"], **answer}), file=self._answers, flush=True)


def _end(live: LiveRun, message: Message) -> Any:
    if message["do"] == "discard":
        live.discard()
    elif message["status"] != FINISHED:
        live.end(message["status"], message["at"], message["error"])
    elif live.job.kind == ABLATION:
        for file, rows in message["tables"].items():
            live.entry.log_table(file, rows)
        live.end(FINISHED, message["at"])
    else:
        return complete(live, message["at"], may_be_there=message["may_be_there"])
    return None


if __name__ == "__main__":
    Follower().serve()
    os._exit(0)  # unloading MLflow would take a second, and a call may still hang
