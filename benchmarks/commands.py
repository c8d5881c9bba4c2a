"""Times a whole command, and watches its process tree."""

import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    # Of the largest process, less the files that it maps.
    peak_bytes: int


def measure(*arguments, environment=None, cores=None):
    """Runs Python with `arguments`, if asked on the given `cores` alone."""
    pinning = ["taskset", "--cpu-list", ",".join(map(str, cores))] if cores else []
    command = [*pinning, sys.executable, *map(str, arguments)]
    started, processor, peak = time.monotonic(), {}, 0
    root = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            for process in (root, *root.children(recursive=True)):
                memory = process.memory_info()
                peak = max(peak, memory.rss - memory.shared)
                processor[process.pid] = sum(process.cpu_times()[:2])
        with suppress(psutil.TimeoutExpired):
            if root.wait(1):
                sys.exit(f"failed: {' '.join(command)}")
            return Cost(time.monotonic() - started, sum(processor.values()), peak)
