"""Sends small descriptors of work through pools of Ray actors, one descriptor a block."""

import copy
import functools
import logging
import math
import os
import pickle
import traceback
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow as pa

from dream.config.execution import EngineSettings
from dream.engine.demand import asking_for_at_most
from dream.engine.resources import live_nodes, require_resources, total
from dream.engine.session import ray_session
from dream.errors import DreamError
from dream.location import Location
from dream.runtime.loading import keep_freed_memory, without_collecting

Item = TypeVar("Item")
Result = TypeVar("Result")

# Spot machines die while loading too; Ray Data's default is to give up at the first such death.
_DEATHS_AT_START = 20


@dataclass(frozen=True)
class Pool:
    """Actors that each hold one copy of `worker`. A pool grows from `smallest` with the cluster."""

    worker: Callable[[Any], Any]
    cpus: float = 1
    gpus: float = 0
    smallest: int = 1
    initial: int = 1
    largest: int | None = None

    @property
    def bundle(self) -> dict[str, float]:
        return {"CPU": self.cpus, "GPU": self.gpus}

    @property
    def bundles(self) -> list[dict[str, float]]:
        return [self.bundle] * self.smallest

    def most_actors(self, items: int) -> int:
        return min(self.largest or items, items)


def cpu_pool(worker: Callable[[Any], Any], settings: EngineSettings) -> Pool:
    """A pool that has the cluster's CPUs to itself."""
    cpus = settings.cpus_per_worker
    if settings.workers:
        return Pool(worker, cpus, 0, settings.workers, settings.workers, settings.workers)
    room = sum(int(total([node], "CPU") // cpus) for node in live_nodes())
    return Pool(worker, cpus, initial=max(1, room))


def map_on_actors(
    worker: Callable[[Item], Result],
    items: Sequence[Item],
    settings: EngineSettings,
    scratch: Location,
    is_small: bool = False,
) -> Iterator[Result]:
    """`worker(item)` for each item, on CPU actors, in the order in which they finish.

    Work that `is_small` would end before Ray has started, so it is done here if the user allows.
    """
    with ray_session(settings) as session:
        if not items or (is_small and session.is_optional):
            yield from map_here(worker, items)
        else:
            session.connect()
            yield from run_pools([cpu_pool(worker, settings)], items, settings, scratch)


def map_here(worker: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like an actor, this works with a copy: what `worker` loads could not be sent on later."""
    worker = copy.deepcopy(worker)
    for item in items:
        try:
            yield worker(item)
        except MemoryError as error:
            raise _portable(error, item) from None


def run_pools(
    pools: Sequence[Pool], items: Sequence[Any], settings: EngineSettings, scratch: Location
) -> Iterator[Any]:
    """Pass each item through all `pools` in turn. A worker's error is raised here as it is.

    An item whose actor dies is sent again, so workers must be idempotent. Ray would do that without
    limit; the attempts are counted in `scratch`, which outlives the actors.
    """
    require_resources([b for pool in pools for b in pool.bundles], settings, "the job")
    with without_collecting():
        import ray.data

    _configure(ray.data.DataContext.get_current())
    _spend_restart_warning()
    attempts = scratch / "attempts"
    attempts.remove()
    dataset = ray.data.from_items(
        [{"number": number, "item": pickle.dumps(item)} for number, item in enumerate(items)],
        override_num_blocks=len(items),
    )
    for pool in pools:
        dataset = dataset.map_batches(
            _Actor,
            fn_constructor_args=(pool, attempts / uuid.uuid4().hex[:8], settings.shard_attempts),
            batch_size=1,
            batch_format="pyarrow",
            num_cpus=pool.cpus,
            num_gpus=pool.gpus,
            compute=ray.data.ActorPoolStrategy(
                min_size=min(pool.smallest, len(items)),
                initial_size=min(pool.initial, len(items)),
                max_size=pool.most_actors(len(items)),
                max_tasks_in_flight_per_actor=1,
            ),
        )
    actors = [pool.bundle for pool in pools for _ in range(pool.most_actors(len(items)))]
    with asking_for_at_most(actors):
        yield from _results(dataset)
    attempts.remove()


def _results(dataset: Any) -> Iterator[Any]:
    import ray

    for bundle in dataset.iter_internal_ref_bundles():
        for block in ray.get(list(bundle.block_refs)):
            for payload in block["item"].to_pylist():
                result = pickle.loads(payload)
                if isinstance(result, _Failure):
                    raise result.error
                yield result


def _configure(context: Any) -> None:
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    context.max_consecutive_actor_init_deaths = _DEATHS_AT_START
    context.execution_no_progress_timeout_s = -1  # a night without spot machines is no error
    # An actor holds one item at a time, so a pool is short of actors when all of them are busy.
    context.autoscaling_config.actor_pool_util_upscaling_threshold = 1.0
    context.autoscaling_config.actor_pool_util_downscaling_threshold = 0.25


@functools.cache
def _spend_restart_warning() -> None:
    """Ray's core prints an error, once a process, about restarting actors such as Ray Data's.

    It is a false alarm and has no switch, so we set it off with nobody listening.
    """
    import ray

    never_placed = ray.remote(max_restarts=1, resources={"nowhere": 1})(_Actor)
    argument, terminal = ray.put(None), os.dup(2)
    with open(os.devnull, "w") as silence:  # noqa: PTH123
        os.dup2(silence.fileno(), 2)
    try:
        ray.kill(never_placed.remote(argument, argument, argument))
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)


@dataclass(frozen=True)
class _Failure:
    error: Exception


class _Actor:
    def __init__(self, pool: Pool, attempts: Location, most_attempts: int) -> None:
        threads = str(max(1, math.floor(pool.cpus)))
        os.environ.update(
            OMP_NUM_THREADS=threads, MKL_NUM_THREADS=threads, TOKENIZERS_PARALLELISM="false"
        )
        keep_freed_memory()
        if not pool.gpus:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self.worker, self.attempts, self.most_attempts = pool.worker, attempts, most_attempts

    def __call__(self, block: pa.Table) -> pa.Table:
        results = [self._work(**row) for row in block.to_pylist()]
        return pa.table({"number": block["number"], "item": list(map(pickle.dumps, results))})

    def _work(self, number: int, item: bytes) -> Any:
        descriptor = pickle.loads(item)
        if isinstance(descriptor, _Failure):
            return descriptor
        record = self.attempts / str(number)
        try:
            deaths = record.read_json() if record.exists() else 0
            if deaths >= self.most_attempts:
                raise DreamError(
                    f"{descriptor} took down its actor {deaths} times, most often for lack of "
                    "memory; finished work is kept (engine.shard_attempts sets the limit)"
                )
            record.write_json(deaths + 1)
            result = self.worker(descriptor)
            record.remove()
        except Exception as error:
            return _Failure(_portable(error, descriptor))
        return result


def _portable(error: Exception, descriptor: object) -> Exception:
    """An error that survives pickling and still says where it came from."""
    if isinstance(error, DreamError | OSError):
        with suppress(Exception):
            return pickle.loads(pickle.dumps(error))
    if isinstance(error, MemoryError):
        return DreamError(f"{descriptor}: out of memory; finished work is kept")
    return RuntimeError(f"{descriptor} failed:\n{''.join(traceback.format_exception(error))}")
