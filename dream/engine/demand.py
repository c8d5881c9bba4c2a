"""Keeps Ray Data from asking an autoscaler for machines that no pool could use.

Whenever its actors fill the nodes, Ray Data asks for room for one more, even if the pool is at its
largest. No setting limits that, and the spare may be a GPU machine that idles for the whole job.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from dream.engine.autoscaling import Resources


def at_most(request: Iterable[Resources], actors: Iterable[Resources]) -> list[Resources]:
    """`request` with no more bundles of a size than there are `actors` of it. Other sizes pass."""
    room = Counter(map(_size, actors))
    seen = Counter[tuple[float, float]]()
    kept = []
    for bundle in request:
        size = _size(bundle)
        seen[size] += 1
        if size not in room or seen[size] <= room[size]:
            kept.append(bundle)
    return kept


def _size(bundle: Resources) -> tuple[float, float]:
    return bundle.get("CPU", 0), bundle.get("GPU", 0)


@contextmanager
def asking_for_at_most(actors: Sequence[Resources]) -> Iterator[None]:
    from ray.data._internal.cluster_autoscaler import RateBasedClusterAutoscaler

    scaler: Any = RateBasedClusterAutoscaler
    send = scaler._send_resource_request
    scaler._send_resource_request = lambda self, request: send(self, at_most(request, actors))
    try:
        yield
    finally:
        scaler._send_resource_request = send
