"""Looks at a cluster without giving it work."""

import socket
from collections.abc import Callable
from typing import TypeVar

from dream.errors import InputError

Answer = TypeVar("Answer")

_CONNECT_SECONDS = 3
_ANSWER_SECONDS = 120


def require_listening(address: str) -> None:
    """Ray itself would retry a head that is down for minutes."""
    host, _, port = address.rpartition(":")
    if "://" in address or not port.isdecimal():
        return
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except (OSError, OverflowError, UnicodeError) as error:
        raise InputError(f"nothing answers at {address} ({error})") from None


def ask_each_node(
    question: Callable[[], Answer], having: str = "memory"
) -> list[tuple[str, Answer | Exception]]:
    """For each node `having` that resource: its address, and `question`'s result or error there."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    task = ray.remote(num_cpus=0, max_retries=0)(lambda: question())
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get(having)]
    pending = [
        task.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote()
        for node in nodes
    ]
    ray.wait(pending, num_returns=len(pending), timeout=_ANSWER_SECONDS)
    answers: list[tuple[str, Answer | Exception]] = []
    for node, reference in zip(nodes, pending, strict=True):
        try:
            answer = ray.get(reference, timeout=1)
        except ray.exceptions.RayError as error:
            answer = error
        answers.append((node["NodeManagerAddress"], answer))
    return answers
