import subprocess
import sys
from pathlib import Path

import pytest
import requests
import yaml
from ray.autoscaler._private.kuberay.node_provider import KubernetesHttpApiClient

from dream.engine import resources
from dream.engine.autoscaling import types_on_head

ROOT = Path(__file__).parents[2]
ADDRESS = "127.0.0.1:1"


def sizes(types):
    return [(resources["CPU"], resources.get("GPU", 0), most) for resources, most in types]


def test_the_launcher_file_is_that_of_this_heads_autoscaler():
    flags = ["--autoscaling-config=ray_config.yaml", f"--gcs-address={ADDRESS}"]
    command = [sys.executable, "-c", "print(flush=True); open(0).read()", *flags]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as monitor:
        monitor.stdout.readline()
        assert sizes(types_on_head(ADDRESS)) == [(0, 0, 1), (16, 0, 16), (8, 1, 4)]
        assert types_on_head("127.0.0.1:2") == []


@pytest.fixture
def ray_cluster(monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("RAY_CLUSTER_NAME", "dream")
    monkeypatch.setenv("RAY_CLUSTER_NAMESPACE", "default")
    job = yaml.safe_load((ROOT / "cluster" / "rayjob.yaml").read_text())
    cluster = {
        "metadata": {"name": "dream", "namespace": "default"},
        "spec": job["spec"]["rayClusterSpec"],
    }
    monkeypatch.setattr(
        KubernetesHttpApiClient, "get", lambda _, path: {"rayclusters/dream": cluster}[path]
    )
    return cluster


def test_kuberays_groups_count_only_if_it_autoscales(ray_cluster):
    assert sizes(types_on_head(ADDRESS)) == [(0, 0, 1), (8, 0, 16), (4, 1, 4)]
    ray_cluster["spec"]["enableInTreeAutoscaling"] = False
    assert types_on_head(ADDRESS) == []


def test_a_head_that_may_not_read_its_ray_cluster_plans_nothing(ray_cluster, monkeypatch):
    def forbid(client, path):
        raise requests.HTTPError("403 Forbidden")

    monkeypatch.setattr(KubernetesHttpApiClient, "get", forbid)
    assert types_on_head(ADDRESS) == []


def test_work_for_cpus_starts_no_gpu_machine_unless_there_is_no_other(monkeypatch):
    def room(planned, live=()):
        monkeypatch.setattr(resources, "planned_nodes", lambda: planned)
        monkeypatch.setattr(resources, "live_nodes", lambda: list(live))
        return resources.room_for({"CPU": 1}, resources.nodes_for({"CPU": 1, "GPU": 0}))

    cpu, gpu = {"CPU": 16}, {"CPU": 8, "GPU": 1}
    assert room([cpu, cpu, gpu, gpu]) == 32
    assert room([cpu, cpu, gpu, gpu], live=[gpu]) == 40
    assert room([{"CPU": 0}, gpu, gpu]) == 16
