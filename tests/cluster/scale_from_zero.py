"""Runs stages and training on Ray's fake autoscaler, which starts "machines" as local processes.

`test_autoscaling.py` runs this in network and process namespaces of its own. The node types are
those of ray_config.yaml, made smaller. Their GPUs are only numbers in Ray's books.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pytest
import yaml

from dream.config import load_settings
from dream.config.training import LoopSettings
from dream.engine import trainer
from dream.engine.resources import live_nodes, total
from dream.engine.runner import run_stages
from dream.engine.session import ray_session
from dream.errors import DreamError
from dream.runtime.location import Location
from dream.stage import Stage
from dream.workflows.machine.doctor import examine
from tests.namespace import require_namespace

ROOT = Path(__file__).parents[2]
ADDRESS = "127.0.0.1:6379"


def placement():
    import ray

    context = ray.get_runtime_context()
    return {
        "node_type": os.environ["RAY_NODE_TYPE_NAME"],
        "node": context.get_node_id(),
        "gpus": len(context.get_accelerator_ids()["GPU"]),
    }


class Placed(Stage):
    reads = ("claim",)

    def __init__(self, name, wants_gpu):
        self.name, self.wants_gpu = name, wants_gpu
        self.writes = pa.schema([(name, pa.string())])

    def identity(self):
        return {}

    def __call__(self, table):
        return pa.table([[json.dumps(placement())] * len(table)], schema=self.writes)


def train_without_a_real_gpu(folder, settings):
    """The error that it ends with."""
    from tests.toy_task import ToyTask

    def placed_work(job, threads, use_gpu, workers):
        from dream.engine.trainer import _work

        (folder / "trainer.json").write_json(placement())
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        _work(job, threads, use_gpu, workers)

    task = ToyTask(folder, count=16)
    with patch.object(trainer, "_work", placed_work), pytest.raises(DreamError) as failure:
        trainer.fit(task, LoopSettings(), settings, folder / "model", folder / "training")
    return str(failure.value)


def take_every_gpu():
    """An actor on each GPU machine that is up, by the machine's id."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    @ray.remote(num_cpus=0, num_gpus=1)
    class Holder:
        def ready(self):
            return True

    holders = {
        node["NodeID"]: Holder.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote()
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("GPU")
    }
    ray.get([holder.ready.remote() for holder in holders.values()])
    return holders


def start_head(folder):
    from ray.autoscaler._private.fake_multi_node import node_provider as fake

    config = yaml.safe_load((ROOT / "ray_config.yaml").read_text())
    types = config["available_node_types"]
    types[fake.FAKE_HEAD_NODE_TYPE] = types.pop(config["head_node_type"])
    for name, most in ((fake.FAKE_HEAD_NODE_TYPE, 0), ("cpu", 1), ("gpu", 3)):
        resources = {kind: min(1, amount) for kind, amount in types[name]["resources"].items()}
        resources["object_store_memory"] = 200 << 20
        types[name] |= {"node_config": {}, "max_workers": most, "resources": resources}
    config |= {
        "head_node_type": fake.FAKE_HEAD_NODE_TYPE,
        "file_mounts": {},
        "provider": {
            # Not "fake_multinode": Ray's wheel lacks the file with that type's defaults.
            "type": "external",
            "module": f"{fake.__name__}.FakeMultiNodeProvider",
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "launch_multiple": True,
        },
    }
    (folder / "cluster.json").write_json(config)
    flags = ["--num-cpus=0", "--num-gpus=0", "--include-dashboard=false"]
    flags += [f"--object-store-memory={200 << 20}", f"--autoscaling-config={folder}/cluster.json"]
    variables = {
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "1",
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_CLOUD_INSTANCE_ID": fake.FAKE_HEAD_NODE_ID,
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": fake.FAKE_HEAD_NODE_ID,
        "RAY_NODE_TYPE_NAME": fake.FAKE_HEAD_NODE_TYPE,
    }
    command = [sys.executable, "-m", "dream.engine.head", *flags]
    subprocess.run(command, env=os.environ | variables, check=True)


def main(folder):
    require_namespace()
    start_head(folder)
    settings = load_settings(None, {"engine.address": ADDRESS})
    with ray_session(settings.engine) as session:
        session.connect()
        seen = {"at_start": {kind: total(live_nodes(), kind) for kind in ("CPU", "GPU")}}
        seen["doctor"] = list(
            examine(load_settings(None, {"engine": {"address": ADDRESS, "gpus": 0}}))
        )

        stages = [Placed("parse", wants_gpu=False), Placed("verify", wants_gpu=True)]
        claims = [pa.table({"claim": ["One claim."]})]
        with run_stages(stages, claims, folder / "work", settings.engine) as outcome:
            [row] = next(outcome.tables()).to_pylist()
        seen |= {stage.name: json.loads(row[stage.name]) for stage in stages}
        seen["pools"] = outcome.notes["pools"]

        # Training too must ask for a GPU that does not exist yet.
        holders = take_every_gpu()
        seen["gpu_nodes_before_training"] = list(holders)
        seen["training_error"] = train_without_a_real_gpu(folder, settings)
        seen["trainer"] = (folder / "trainer.json").read_json()
    (folder / "seen.json").write_json(seen)


if __name__ == "__main__":
    main(Location.of(sys.argv[1]))
