"""Times a whole command, and watches its process tree."""

import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    # Of the largest process, less the files that it maps.
    peak_bytes: int
    # `processor_seconds` by kind of process: "command", or the name that Ray gives it.
    by_kind: Counter


def measure(*arguments, environment=None, cores=None):
    """Runs Python with `arguments`, if asked on the given `cores` alone."""
    pinning = ["taskset", "--cpu-list", ",".join(map(str, cores))] if cores else []
    command = [*pinning, sys.executable, *map(str, arguments)]
    started, processor, peak = time.monotonic(), {}, 0
    kinds = {}
    root = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.Error):
                    memory = process.memory_info()
                    peak = max(peak, memory.rss - memory.shared)
                    processor[process.pid] = sum(process.cpu_times()[:2])
                    if kind := "command" if process is root else _kind(process.cmdline()):
                        kinds[process.pid] = kind
        with suppress(psutil.TimeoutExpired):
            if root.wait(0.5):
                sys.exit(f"failed: {' '.join(command)}")
            by_kind = Counter()
            for pid, seconds in processor.items():
                by_kind[kinds.get(pid, "other")] += seconds
            return Cost(time.monotonic() - started, by_kind.total(), peak, by_kind)


def _kind(command):
    script = next((word for word in command if word.endswith(".py")), "".join(command[:1]))
    return Path(script).name.partition(".")[0]
