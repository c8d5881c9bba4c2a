"""Maps a worker over small descriptors of work: on Ray's actors, or in this process."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from dream.config.execution import EngineSettings
from dream.engine.dispatch import Dispatcher, Pool
from dream.engine.layout import cpu_pool, gpu_pool
from dream.engine.resources import available_gpus, require_resources
from dream.engine.session import ray_session
from dream.pipeline.calling import portable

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

    Work that `is_small` would end before Ray has started, so it is done here if the user allows.
    Work that `wants_gpu` goes to GPU actors where there are any.
    """
    with ray_session(settings) as session:
        if not items or (is_small and session.is_optional):
            yield from map_here(worker, items)
            return
        session.connect()
        gpus = available_gpus(settings) if wants_gpu else 0
        pool = gpu_pool(worker, gpus, settings) if gpus else cpu_pool(worker, settings)
        yield from dispatcher([pool], settings).results(items)


def map_here(worker: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like an actor, this works with a copy: what `worker` loads could not be sent on later."""
    worker = copy.deepcopy(worker)
    for item in items:
        try:
            yield worker(item)
        except MemoryError as error:
            raise portable(error, item) from None


def dispatcher(pools: Sequence[Pool], settings: EngineSettings) -> Dispatcher:
    """Connects to Ray, and refuses pools that the cluster can never hold."""
    bundles = [pool.bundle for pool in pools for _ in range(pool.smallest)]
    require_resources(bundles, settings, "the job")
    return Dispatcher(pools, settings.shard_attempts)
