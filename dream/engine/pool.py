"""Maps a worker over small descriptors of work: on Ray's actors, in local processes, or here."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TypeVar

from dream.config.execution import EngineSettings
from dream.engine.dispatch import Dispatcher, Pool
from dream.engine.layout import cpu_pool, gpu_pool
from dream.engine.processes import Processes
from dream.engine.resources import available_gpus, require_resources
from dream.engine.session import ray_session
from dream.runtime.child import portable

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_on_actors(
    worker: Callable[[Item], Result],
    items: Sequence[Item],
    settings: EngineSettings,
    is_small: bool = False,
    wants_gpu: bool = False,
) -> Iterator[Result]:
    """`worker(item)` for each item, on CPU actors, in the order in which they finish.

    Work that `is_small` would end before an actor starts, so it is done here if the user allows.
    Work that `wants_gpu` goes to GPU actors where there are any.
    """
    with ray_session(settings) as session:
        if not items or (is_small and session.is_optional):
            # A copy, as an actor has: what `worker` loads could not be sent on later.
            yield from map_here(copy.deepcopy(worker), items)
            return
        gpus = available_gpus(settings) if wants_gpu else 0
        pool = gpu_pool(worker, gpus, settings) if gpus else cpu_pool(worker, settings)
        with closing(actors_of([pool], settings)) as actors:
            yield from actors.results(items)


def map_here(worker: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    for item in items:
        try:
            yield worker(item)
        except MemoryError as error:
            raise portable(error, item) from None


def actors_of(pools: Sequence[Pool], settings: EngineSettings) -> Dispatcher | Processes:
    """Ray's, if it was asked for or has GPUs to share out. Pools that it can never hold fail."""
    with ray_session(settings) as session:
        if session.is_optional and not pools[-1].gpus:
            return Processes(pools[0], settings.shard_attempts)
    bundles = [pool.bundle for pool in pools for _ in range(pool.smallest)]
    require_resources(bundles, settings, "the job")
    return Dispatcher(pools, settings.shard_attempts)
