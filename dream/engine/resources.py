"""What the cluster has or can start, and whether a job fits into it."""

import logging
import time
from collections.abc import Iterable, Sequence
from functools import partial

from dream.config.execution import EngineSettings
from dream.engine.autoscaling import Resources, planned_nodes
from dream.engine.inspection import ask_each_node
from dream.engine.session import ray_session
from dream.errors import InputError
from dream.runtime.devices import usable_gpus
from dream.runtime.location import Location

logger = logging.getLogger(__name__)

_ROUNDING = 1e-6


def live_nodes() -> list[Resources]:
    import ray

    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def possible_nodes() -> list[Resources]:
    """The nodes of the cluster at its largest: an autoscaler's limits, or else today's nodes."""
    return max(
        live_nodes(), planned_nodes(), key=lambda nodes: (total(nodes, "GPU"), total(nodes, "CPU"))
    )


def nodes_for(bundle: Resources) -> list[Resources]:
    """The possible nodes. Work for CPUs starts no GPU machine, unless no other kind can do it."""
    nodes = possible_nodes()
    plain = [node for node in nodes if not node.get("GPU")]
    if bundle.get("GPU") or not room_for(bundle, plain):
        return nodes
    return plain + [node for node in live_nodes() if node.get("GPU")]


def total(nodes: Iterable[Resources], name: str) -> float:
    return sum(node.get(name, 0) for node in nodes)


def available_gpus(settings: EngineSettings) -> int:
    """The GPUs that a job should ask for, counting those that an autoscaler has yet to start."""
    if settings.gpus is not None:
        return settings.gpus
    with ray_session(settings) as session:
        if session.is_yet_to_be_embedded:
            return usable_gpus()
        session.connect()
        return int(total(possible_nodes(), "GPU"))


def room_for(bundle: Resources, nodes: Iterable[Resources]) -> int:
    """How many times `bundle` fits into `nodes`."""
    needs = [(name, amount) for name, amount in bundle.items() if amount]
    shares = (min(node.get(name, 0) / amount for name, amount in needs) for node in nodes)
    return sum(int(share + _ROUNDING) for share in shares)


def fits(bundles: Sequence[Resources], nodes: Sequence[Resources]) -> bool:
    free = [dict(node) for node in sorted(nodes, key=lambda node: node.get("GPU", 0))]
    for bundle in sorted(bundles, key=lambda b: (b.get("GPU", 0), b.get("CPU", 0)), reverse=True):
        for node in free:
            if all(node.get(name, 0) + _ROUNDING >= amount for name, amount in bundle.items()):
                node.update({name: node.get(name, 0) - amount for name, amount in bundle.items()})
                break
        else:
            return False
    return True


def require_resources(bundles: Sequence[Resources], settings: EngineSettings, purpose: str) -> None:
    """Fail if the cluster can never hold all `bundles` at once. Ray would wait for ever."""
    with ray_session(settings) as session:
        patience = 0 if session.connect().is_embedded else settings.resource_wait_seconds
        deadline = time.monotonic() + patience
        if patience and not fits(bundles, possible_nodes()):
            logger.info("Waiting up to %.0f s for nodes that can hold %s", patience, purpose)
        while not fits(bundles, nodes := possible_nodes()):
            if time.monotonic() >= deadline:
                raise InputError(
                    f"{purpose} needs {_describe(bundles)} for {len(bundles)} worker(s), but the "
                    f"cluster can have at most {_describe(nodes)} on {len(nodes)} node(s); ask "
                    "for fewer workers, CPUs or GPUs with --set, or add nodes"
                )
            time.sleep(1)


def _describe(bundles: Sequence[Resources]) -> str:
    return f"{total(bundles, 'CPU'):g} CPU and {total(bundles, 'GPU'):g} GPU"


def first_unseen(locations: Iterable[Location]) -> str | None:
    """Why this machine cannot use one of `locations`, if it cannot."""
    for location in locations:
        try:
            if location.exists():
                continue
        except OSError as error:
            return f"{location} ({error}); give every node the storage's credentials"
        return f"{location}; put it on a disk that all nodes mount, or use an s3:// URI"
    return None


def require_visible(locations: Iterable[Location], settings: EngineSettings) -> None:
    """Fail at once if a node that could run our actors cannot see one of `locations`."""
    with ray_session(settings) as session:
        if session.is_optional or session.connect().is_embedded:
            return
        look = partial(first_unseen, sorted(set(locations)))
        for address, problem in ask_each_node(look, having="CPU"):
            if isinstance(problem, str):  # a node that is lost meanwhile is no reason to stop
                raise InputError(f"the node at {address} cannot see {problem}")
