"""The nodes that a cluster's autoscaler may start.

Ray has a place for this in its control store, but its own autoscalers leave that empty. So their
configuration is read where they read it: the launcher's file on the head, or KubeRay's resource.
"""

import functools
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import yaml

logger = logging.getLogger(__name__)

Resources = Mapping[str, float]

# Stands for "no limit" in a node type.
_MANY_NODES = 1000
_HEAD = "node:__internal_head__"
_NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


def planned_nodes() -> list[Resources]:
    """Each node of the cluster at its largest; none if it does not autoscale."""
    import ray

    context = ray.get_runtime_context()
    return [
        resources
        for resources, most in _node_types(context.gcs_address, context.get_job_id())
        for _ in range(most if 0 <= most < _MANY_NODES else _MANY_NODES)
    ]


@functools.lru_cache(1)
def _node_types(address: str, job: str) -> list[tuple[Resources, int]]:
    """Looked up once for each `job`."""
    import ray

    here = ray.get_runtime_context().get_node_id()
    if any(node["NodeID"] == here and _HEAD in node["Resources"] for node in ray.nodes()):
        return types_on_head(address)
    return ray.get(ray.remote(num_cpus=0, resources={_HEAD: 0.001})(types_on_head).remote(address))


def types_on_head(address: str) -> list[tuple[Resources, int]]:
    """Each node type's resources, and how many such nodes there can be."""
    config = _launcher_config(address) or _kuberay_config() or {}
    limit = config.get("max_workers", _MANY_NODES)
    return [
        (
            kind.get("resources") or {},
            1 if name == config["head_node_type"] else min(limit, kind.get("max_workers", limit)),
        )
        for name, kind in config.get("available_node_types", {}).items()
    ]


def _launcher_config(address: str) -> dict[str, Any] | None:
    """The file that was given to the autoscaler of the head at `address`."""
    port = address.rpartition(":")[2]
    for process in psutil.process_iter(["cmdline"]):
        flags = dict(word.partition("=")[::2] for word in process.info["cmdline"] or ())
        file = flags.get("--autoscaling-config")
        if file and flags.get("--gcs-address", "").endswith(f":{port}"):
            with suppress(OSError, psutil.Error):
                return yaml.safe_load(Path(process.cwd(), Path(file).expanduser()).read_text())
    return None


def _kuberay_config() -> dict[str, Any] | None:
    """KubeRay lets a head read its own RayCluster if, and only if, the cluster autoscales."""
    name = os.environ.get("RAY_CLUSTER_NAME")
    if not (name and "KUBERNETES_SERVICE_HOST" in os.environ):
        return None
    from ray.autoscaler._private.kuberay import autoscaling_config, node_provider

    try:
        namespace = os.environ.get("RAY_CLUSTER_NAMESPACE") or _NAMESPACE_FILE.read_text().strip()
        cluster = node_provider.KubernetesHttpApiClient(namespace).get(f"rayclusters/{name}")
    except OSError as error:  # the errors of `requests` are among these
        logger.info("Planning with the nodes that are up: the RayCluster is unreadable (%s)", error)
        return None
    if not cluster["spec"].get("enableInTreeAutoscaling"):
        return None
    return autoscaling_config._derive_autoscaling_config_from_ray_cr(cluster)
