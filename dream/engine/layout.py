"""Decides which actors run the stages, and what each actor asks the cluster for."""

import math
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

from dream.config.execution import EngineSettings
from dream.engine.dispatch import Pool
from dream.engine.shard_worker import CPU, GPU, GpuWorker, ShardWorker
from dream.pipeline.stage_runner import JobRunner
from dream.stage import Stage

# While one has the GPU, the others tokenise and build their columns.
_ACTORS_PER_GPU = 4


def cpu_pool(worker: Callable[[Any], Any], settings: EngineSettings) -> Pool:
    return Pool(CPU, worker, settings.cpus_per_worker, 0, settings.workers or 1, settings.workers)


def gpu_pool(
    worker: Callable[[Any], Any], gpus: int, settings: EngineSettings, is_ours: bool = True
) -> Pool:
    """A user's model may fill the card, so only ours share one unless the settings say so."""
    sharing = settings.actors_per_gpu or (_ACTORS_PER_GPU if is_ours else 1)
    return Pool(GPU, worker, 0, math.floor(1000 / sharing) / 1000, largest=gpus * sharing)


def plan_pools(
    stages: Sequence[Stage], job: str, codes: dict[str, str], gpus: int, settings: EngineSettings
) -> list[Pool]:
    """A CPU pool, and where there are GPUs a pool for the stages that want one.

    Any actor of a pool runs any of its stages, so the slow stage gets the most of them. GPU actors
    reserve no CPU, so that a CPU pool which has grown onto their node cannot block them.
    """
    on_gpu = [stage for stage in stages if stage.wants_gpu and gpus]
    runner = JobRunner(stages, settings, has_gpu=False, is_driver=False)
    pools = [cpu_pool(ShardWorker(runner, job, codes, elsewhere=on_gpu), settings)]
    if on_gpu:
        there = [stage for stage in stages if stage.wants_gpu or stage.is_cheap]
        runner = JobRunner(there, settings, has_gpu=True, is_driver=False)
        worker = GpuWorker(runner, {stage.name: _same_visit(stage, stages) for stage in on_gpu})
        is_ours = all(stage.users_code is None for stage in on_gpu)
        pools.append(gpu_pool(worker, gpus, settings, is_ours))
    return pools


def _same_visit(stage: Stage, stages: Sequence[Stage]) -> list[str]:
    """What a GPU actor runs after `stage`: all up to the last model that no CPU's work precedes."""
    later = list(takewhile(lambda s: s.wants_gpu or s.is_cheap, stages[stages.index(stage) + 1 :]))
    while later and not later[-1].wants_gpu:
        later.pop()
    return [each.name for each in later]
