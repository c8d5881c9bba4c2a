import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.namespace import in_namespace, namespaces_work

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    if not namespaces_work():
        pytest.skip("needs unshare, ip and the right to make network namespaces")
    folder = tmp_path_factory.mktemp("autoscaling")
    with tempfile.TemporaryDirectory() as short_enough_for_sockets:
        child = subprocess.run(
            in_namespace([sys.executable, "-m", "tests.cluster.scale_from_zero", folder]),
            env=os.environ | {"RAY_TMPDIR": short_enough_for_sockets, "PYTHONPATH": str(ROOT)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
    assert child.returncode == 0, child.stdout
    return json.loads((folder / "seen.json").read_text())


def test_stages_start_the_machines_that_they_need(seen):
    assert seen["at_start"] == {"CPU": 0, "GPU": 0}
    # The autoscaler may serve a CPU actor from the spare cores of the GPU machine.
    assert (seen["parse"]["node_type"], seen["parse"]["gpus"]) in [("cpu", 0), ("gpu", 0)]
    assert (seen["verify"]["node_type"], seen["verify"]["gpus"]) == ("gpu", 1)


def test_a_job_of_one_shard_asks_for_no_second_gpu(seen):
    assert seen["pools"]["gpu"]["actors"] == 1
    assert len(seen["gpu_nodes_before_training"]) == 1


def test_training_that_cannot_use_its_gpu_says_why(seen):
    assert re.search("was given a GPU and cannot use it: .+ engine.gpus=0", seen["training_error"])


def test_training_starts_a_gpu_machine(seen):
    assert (seen["trainer"]["node_type"], seen["trainer"]["gpus"]) == ("gpu", 1)
    assert seen["verify"]["node"] in seen["gpu_nodes_before_training"]
    assert seen["trainer"]["node"] not in seen["gpu_nodes_before_training"]


def test_the_doctor_tells_how_far_the_cluster_can_grow_and_asks_its_nodes(seen):
    details = {topic: detail for topic, detail, _ in seen["doctor"]}
    assert "0 CPU and 0 GPU; it can grow to 5 node(s) with 4 CPU and 3 GPU" in details["Cluster"]
    assert "Node 127.0.0.1" in details
