"""A simulation: does the engine keep a GPU busy, given enough CPUs?

    python -m benchmarks.speed.gpu_layout [--cpus 48] [--gpus 1] [--claims 100000]

Ray, the engine and the run folder are real. The CPUs and GPUs are numbers in Ray's books, and the
stages only wait. A GPU is a lock, which a stage holds for as long as its forward passes would take.
"""

import argparse
import fcntl
import json
import logging
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from dream.config.execution import EngineSettings
from dream.engine.runner import run_stages
from dream.runtime.location import Location
from dream.stage import Stage

# Milliseconds a claim, of the actor's core and of its GPU. docs/throughput.md gives their sources.
MILLISECONDS = {
    "screen": (1, 0),
    "retrieve": (9, 0),
    "select": (1.1, 0.35),
    "hop": (6, 0),
    "rescore": (0.3, 0.1),
    "parse": (20, 0),
    "graph": (2, 0),
    "verify": (0.7, 0.55),
}


class StandIn(Stage):
    reads = ("claim",)

    def __init__(self, name, arguments, folder):
        self.name, self.folder = name, folder
        slower = arguments.slower * (arguments.gpu_slower if MILLISECONDS[name][1] else 1)
        self.host, self.card = (slower * ms / 1000 for ms in MILLISECONDS[name])
        self.wants_gpu, self.writes = self.card > 0, pa.schema([(name, pa.string())])

    def identity(self):
        return {}

    def __call__(self, table):
        time.sleep(self.host * len(table))
        if self.wants_gpu:
            with (self.folder / f"gpu-{os.environ['CUDA_VISIBLE_DEVICES']}").open("a") as card:
                fcntl.flock(card, fcntl.LOCK_EX)
                print(time.time(), self.card * len(table), file=card)
                time.sleep(self.card * len(table))
        return pa.table([table["claim"]], schema=self.writes)


def busy_share(folder, gpus, margin):
    """Of the time in which all but the first and last `margin` of the GPUs' work was done."""
    turns = np.concatenate([np.loadtxt(file, ndmin=2) for file in folder.glob("gpu-*")])
    starts, seconds = turns[turns[:, 0].argsort()].T
    done = np.concatenate([[0], seconds.cumsum()[:-1]])
    first, last = np.searchsorted(done, np.array([margin, 1 - margin]) * done[-1])
    return (done[last] - done[first]) / (gpus * (starts[last] - starts[first]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cpus", type=int, default=48)
    parser.add_argument("--gpus", type=int, default=1)
    parser.add_argument("--actors-per-gpu", type=int)
    parser.add_argument("--claims", type=int, default=100_000)
    parser.add_argument(
        "--slower", type=int, default=1, help="a claim stands for this many, for a small machine"
    )
    parser.add_argument(
        "--gpu-slower", type=int, default=1, help="stretches the GPU stages, so fewer CPUs suffice"
    )
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dream").setLevel(logging.INFO)
    os.environ["RAY_OVERRIDE_RESOURCES"] = json.dumps({"GPU": arguments.gpus})
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    settings = EngineSettings(
        address="local",
        cpus=arguments.cpus,
        actors_per_gpu=arguments.actors_per_gpu,
        shard_size=EngineSettings().shard_size // arguments.slower,
    )
    claims = pa.table({"claim": list(map(str, range(arguments.claims // arguments.slower)))})
    with tempfile.TemporaryDirectory() as name:
        stages = [StandIn(stage, arguments, Path(name)) for stage in MILLISECONDS]
        with run_stages(stages, [claims], Location.of(name) / "work", settings) as outcome:
            print(json.dumps(outcome.notes))
        for title, margin in (("in the middle 60% of the job", 0.2), ("from first use to last", 0)):
            print(f"GPUs busy {title}: {busy_share(Path(name), arguments.gpus, margin):.0%}")


if __name__ == "__main__":
    main()
