"""What runs inside a pool's actor."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dream.runtime.child import portable
from dream.runtime.devices import on_gpu
from dream.runtime.loading import tune_process


@dataclass(frozen=True)
class Onward:
    """A worker's answer when the pool named `pool` has to go on with `item`."""

    pool: str
    item: Any


@dataclass(frozen=True)
class Reply:
    """What the driver learns. An item that goes on to `pool` travels apart, from node to node."""

    seconds: float
    pool: str | None = None
    result: Any = None
    error: Exception | None = None


def threads_for(cpus: float) -> dict[str, str]:
    counts = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(max(1, math.floor(cpus))))
    return counts | {"TOKENIZERS_PARALLELISM": "false"}


class Actor:
    def __init__(self, cpus: float, gpus: float) -> None:
        os.environ.update(threads_for(cpus))
        tune_process()
        self._has_gpu = gpus > 0
        if not gpus:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""

    def start(self, worker: Callable[[Any], Any]) -> None:
        self.worker = worker

    def ping(self) -> None:
        """Tells an actor that an item took down from one that was dead before."""

    def work(self, item: Any) -> tuple[Reply, Any]:
        started = time.monotonic()
        try:
            with on_gpu(self._has_gpu):
                answer = self.worker(item)
        except Exception as error:
            return Reply(0, error=portable(error, item)), None
        seconds = time.monotonic() - started
        if isinstance(answer, Onward):
            return Reply(seconds, pool=answer.pool), answer.item
        return Reply(seconds, result=answer), None
