"""Hands items to Ray actors, one at a time each, and keeps as many actors as there is work for.

Ray places the actors, and its autoscaler starts machines for those that find no place. The driver
sleeps until one of them answers.
"""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dream.engine.actor import Actor
from dream.engine.autoscaling import Resources
from dream.engine.resources import nodes_for, room_for
from dream.errors import DreamError, Outage

logger = logging.getLogger(__name__)

# Spot machines die while starting too, each with all its actors.
_DEATHS_AT_START = 20
_LOOK_FOR_NODES_SECONDS = 5
# By judgement: several times what it costs to start an actor again.
_IDLE_SECONDS = 120
_REMINDER_SECONDS = 300
# Items that may wait for each actor of a later pool before the first pool takes no new ones.
_BACKLOG = 4
# Actors of a pool that stay, with their models, for the little that a job asks after its results.
_KEPT = 4


@dataclass(frozen=True)
class Pool:
    """Actors that each hold a copy of `worker`: as many as the cluster has room for, or `largest`.

    A job is refused if there can never be `smallest`.
    """

    name: str
    worker: Callable[[Any], Any]
    cpus: float = 1
    gpus: float = 0
    smallest: int = 1
    largest: int | None = None

    @property
    def bundle(self) -> Resources:
        return {"CPU": self.cpus, "GPU": self.gpus}


@dataclass
class Usage:
    """A pool's seconds are summed over its actors, each from its start to its end."""

    actors: int = 0
    busy_seconds: float = 0
    seconds: float = 0


@dataclass
class Errand:
    item: Any
    # The item as the last pool left it, in Ray's object store.
    carried: Any = None
    deaths: int = 0

    def count_death(self, after_death: Callable[[Any], Any], attempts: int) -> None:
        self.deaths, self.item = self.deaths + 1, after_death(self.item)
        logger.warning("An actor was lost over %s", self.item)
        if self.deaths >= attempts:
            raise DreamError(
                f"{self.item} took down its actor {self.deaths} times, by a crash or for "
                "lack of memory; finished work is kept (engine.shard_attempts sets the limit)"
            )


@dataclass(eq=False)
class _Member:
    handle: Any
    # When it was asked for, or last had work.
    since: float
    started: bool = False
    errand: Errand | None = None


class _Crew:
    """A pool's actors and the errands that wait for them."""

    def __init__(self, pool: Pool, usage: Usage) -> None:
        import ray

        self.pool, self.usage = pool, usage
        self.members: list[_Member] = []
        self.waiting: deque[Errand] = deque()
        self.most = self.failed_starts = 0
        self.reminded = time.monotonic()
        self._worker = ray.put(pool.worker)
        self._kind: Any = ray.remote(num_cpus=pool.cpus, num_gpus=pool.gpus)(Actor)

    @property
    def load(self) -> int:
        return len(self.waiting) + sum(member.errand is not None for member in self.members)

    @property
    def started(self) -> int:
        return sum(member.started for member in self.members)

    def hire(self) -> tuple[_Member, Any]:
        member = _Member(self._kind.remote(self.pool.cpus, self.pool.gpus), time.monotonic())
        self.members.append(member)
        return member, member.handle.start.remote(self._worker)

    def dismiss(self, member: _Member) -> None:
        import ray

        self.members.remove(member)
        ray.kill(member.handle)


class Dispatcher:
    """Items enter the first pool, and move between pools until a worker returns a result.

    An item whose actor or node is lost starts again, so workers must be idempotent.
    """

    def __init__(self, pools: Sequence[Pool], attempts: int) -> None:
        self.usage = {pool.name: Usage() for pool in pools}
        self._crews = {pool.name: _Crew(pool, self.usage[pool.name]) for pool in pools}
        self._first, *self._later = self._crews.values()
        self._attempts = attempts
        self._new: deque[Errand] = deque()
        # By the answer that is awaited: who owes it, and for work its ping and its onward item.
        self._calls: dict[Any, tuple[_Crew, _Member, Any, Any]] = {}
        self._looked = -float("inf")
        self._outage: Outage | None = None

    def results(
        self, items: Sequence[Any], after_death: Callable[[Any], Any] = lambda item: item
    ) -> Iterator[Any]:
        """In the order in which they finish. A worker's error is raised here as it is.

        An item that its actor died over goes on as `after_death(item)`.
        """
        import ray

        self._after_death = after_death
        self._new.extend(map(Errand, items))
        clock = time.monotonic()
        while self._new or any(crew.load for crew in self._crews.values()):
            self._look_for_nodes()
            for crew in self._crews.values():
                self._assign(crew)
                self._resize(crew)
            answers = ray.wait(list(self._calls), timeout=_LOOK_FOR_NODES_SECONDS)[0]
            before, clock = clock, time.monotonic()
            for crew in self._crews.values():
                crew.usage.seconds += crew.started * (clock - before)
            for answer in answers:
                yield from self._receive(answer)
        if self._outage:
            raise self._outage
        self.close(_KEPT)

    def close(self, keeping: int = 0) -> None:
        for crew in self._crews.values():
            kept = [member for member in crew.members if member.started][:keeping]
            for member in set(crew.members).difference(kept):
                crew.dismiss(member)

    def _look_for_nodes(self) -> None:
        if time.monotonic() - self._looked >= _LOOK_FOR_NODES_SECONDS:
            self._looked = time.monotonic()
            for crew in self._crews.values():
                bundle = crew.pool.bundle
                crew.most = crew.pool.largest or max(1, room_for(bundle, nodes_for(bundle)))

    def _may_enter(self, crew: _Crew) -> deque[Errand]:
        """The new items, if they are for `crew` and later pools keep up."""
        keep_up = all(c.load < max(_BACKLOG * c.most, len(crew.members)) for c in self._later)
        return self._new if crew is self._first and keep_up else deque()

    def _assign(self, crew: _Crew) -> None:
        """The oldest actors are asked first, so that those which are not needed fall idle."""
        new = self._may_enter(crew)
        for member in crew.members:
            if member.started and not member.errand and (queue := crew.waiting or new):
                member.errand = errand = queue.popleft()
                ping = member.handle.ping.remote()
                work = member.handle.work.options(num_returns=2)
                reply, onward = work.remote(errand.carried or errand.item)
                self._calls[reply] = crew, member, ping, onward

    def _resize(self, crew: _Crew) -> None:
        wanted = min(crew.most, crew.load + len(self._may_enter(crew)))
        for _ in range(wanted - len(crew.members)):
            member, started = crew.hire()
            self._calls[started] = crew, member, None, None
        waited = time.monotonic() - crew.reminded
        if not wanted or crew.started:
            crew.reminded += waited
        elif waited > _REMINDER_SECONDS:
            crew.reminded += waited
            advice = "; --set engine.gpus=0 does without" if crew.pool.gpus else ""
            logger.warning(
                "Still waiting for a machine for the %s actors%s", crew.pool.name, advice
            )
        for member in crew.members[max(1, wanted) :]:
            if not member.errand and time.monotonic() - member.since > _IDLE_SECONDS:
                crew.dismiss(member)

    def _receive(self, answer: Any) -> Iterator[Any]:
        import ray

        crew, member, ping, onward = self._calls.pop(answer)
        if member not in crew.members:
            return
        errand, member.errand, member.since = member.errand, None, time.monotonic()
        try:
            reply = ray.get(answer)
        except ray.exceptions.RayError as error:
            # What was lost may be only the node that held the item.
            not_its_own = ray.exceptions.RayTaskError, ray.exceptions.ObjectLostError
            if not (errand and isinstance(error, not_its_own)):
                crew.dismiss(member)
            if errand:
                self._retry(errand, ping)
            else:
                _count_failed_start(crew, error)
            return
        if not errand:
            member.started, crew.failed_starts = True, 0
            crew.usage.actors = max(crew.usage.actors, crew.started)
            return
        crew.usage.busy_seconds += reply.seconds
        if isinstance(reply.error, Outage):  # the other actors still store what has been paid for
            self._outage = reply.error
            self._new.clear()
        elif reply.error:
            raise reply.error
        elif reply.pool:
            errand.carried = onward
            self._crews[reply.pool].waiting.append(errand)
        else:
            yield reply.result

    def _retry(self, errand: Errand, ping: Any) -> None:
        import ray

        with suppress(ray.exceptions.RayError):
            ray.get(ping)
            errand.count_death(self._after_death, self._attempts)
        errand.carried = None
        self._first.waiting.append(errand)


def _count_failed_start(crew: _Crew, error: Exception) -> None:
    import ray

    crew.failed_starts += 1
    is_hopeless = isinstance(error, ray.exceptions.RayTaskError)  # such as a missing package
    if is_hopeless or crew.failed_starts > _DEATHS_AT_START + crew.most:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        raise DreamError(f"the {crew.pool.name} actors cannot start: {lines[-1]}") from error
