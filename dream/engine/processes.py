"""A pool of plain processes, for a job on one machine: Ray's daemons take ten seconds to start."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from dream.engine.actor import Actor, threads_for
from dream.engine.dispatch import Errand, Pool, Usage
from dream.engine.session import usable_cpus
from dream.errors import Outage
from dream.runtime.child import Child, answering


class Processes:
    """Does what a `Dispatcher` does with one pool, with a process for each core."""

    def __init__(self, pool: Pool, attempts: int) -> None:
        self._pool, self._attempts, self._most = pool, attempts, usable_cpus()
        self.usage = {pool.name: Usage()}
        self._idle: list[Child] = []
        self._busy: dict[Child, Errand] = {}

    def results(
        self, items: Sequence[Any], after_death: Callable[[Any], Any] = lambda item: item
    ) -> Iterator[Any]:
        waiting, outage = deque(map(Errand, items)), None
        usage, started = self.usage[self._pool.name], time.monotonic()
        usage.actors = min(self._most, len(items))
        while waiting or self._busy:
            self._assign(waiting)
            for child in answering(self._busy):
                try:
                    answer = child.receive()
                except EOFError:
                    waiting.appendleft(errand := self._busy.pop(child))
                    errand.count_death(after_death, self._attempts)
                    continue
                if answer is None:  # it has started
                    continue
                del self._busy[child]
                self._idle.append(child)
                usage.busy_seconds += (reply := answer[0]).seconds
                if isinstance(reply.error, Outage):  # the others still store what has been paid for
                    outage = reply.error
                    waiting.clear()
                elif reply.error:
                    raise reply.error
                else:
                    yield reply.result
        usage.seconds = usage.actors * (time.monotonic() - started)
        if outage:
            raise outage

    def _assign(self, waiting: deque[Errand]) -> None:
        wanted = min(len(waiting), self._most - len(self._busy))
        # All are started before any is sent a worker, which it must be ready to take.
        hired = [Child(threads_for(self._pool.cpus)) for _ in range(wanted - len(self._idle))]
        self._idle += hired
        for child in hired:
            child.send(Actor, self._pool.cpus, 0)
            child.send("start", self._pool.worker)
        for _ in range(wanted):
            self._busy[child := self._idle.pop()] = errand = waiting.popleft()
            child.send("work", errand.item)

    def close(self) -> None:
        for child in (*self._idle, *self._busy):
            child.end()
