"""Decides which stages share an actor, and what each actor asks the cluster for."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from dream.config.execution import EngineSettings
from dream.engine.pool import Pool, cpu_pool
from dream.engine.resources import available_gpus, possible_nodes, total
from dream.stage import Stage

MakeWorker = Callable[[Sequence[Stage]], Callable[[Any], Any]]


def group_stages(stages: Sequence[Stage]) -> list[list[Stage]]:
    """Runs of neighbours that want the same device.

    A CPU stage between two uses of one model stays with them, so that the model is loaded once.
    """

    def on_gpu(position: int) -> bool:
        if stages[position].wants_gpu or position in (0, len(stages) - 1):
            return stages[position].wants_gpu
        before, after = stages[position - 1], stages[position + 1]
        return before.wants_gpu and after.wants_gpu and before.revisions() == after.revisions()

    return [[stages[i] for i in run] for _, run in groupby(range(len(stages)), key=on_gpu)]


def plan_pools(stages: Sequence[Stage], worker: MakeWorker, settings: EngineSettings) -> list[Pool]:
    """Without GPUs, one pool with every stage in each actor. With them, CPU and GPU pools in turn.

    The pools' first actors always fit together: they share a GPU, or the CPUs, where there are few.
    GPU actors reserve no CPU, so that a CPU pool which has grown onto their node cannot block them.
    """
    gpus = available_gpus(settings) if any(stage.wants_gpu for stage in stages) else 0
    if not gpus:
        return [cpu_pool(worker(stages), settings)]
    groups = group_stages(stages)
    gpu_groups = sum(group[0].wants_gpu for group in groups)
    cpus_each = _share(total(possible_nodes(), "CPU") / (len(groups) - gpu_groups or 1))
    # Fractions keep a small cluster's GPUs busy whichever stage is the slow one.
    gpus_each = 1.0 if gpus >= 2 * gpu_groups else _share(1 / gpu_groups)
    most_gpu_actors = gpus - gpu_groups + 1 if gpus_each == 1 else gpus
    return [
        Pool(worker(group), 0, gpus_each, largest=most_gpu_actors)
        if group[0].wants_gpu
        else Pool(worker(group), settings.cpus_per_worker * cpus_each, largest=settings.workers)
        for group in groups
    ]


def _share(fraction: float) -> float:
    return min(1.0, max(0.01, math.floor(fraction * 100) / 100))
