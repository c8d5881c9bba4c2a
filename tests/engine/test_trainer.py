import os
import signal
import time

import psutil
import pytest
import ray
import torch

from dream.config import load_settings
from dream.config.training import LoopSettings
from dream.engine import resources, trainer
from dream.errors import InputError
from dream.runtime.location import Location
from dream.training.job import Job
from dream.training.loop import train
from tests import toy_task
from tests.namespace import wait_until
from tests.toy_task import ToyTask, saved_weights

# Some batches have a single example, which leaves one of two workers with none.
LOOP = LoopSettings(epochs=2, batch_size=8, accumulation=2, learning_rate=0.03, balance=True)


def test_two_workers_that_lose_one_give_the_model_of_one_worker(cluster, tmp_path, monkeypatch):
    folder = Location.of(tmp_path)
    settings = load_settings(overrides={"train.workers": 2, "train.checkpoint_seconds": 0})
    alone = Job(ToyTask(folder, count=97), LOOP, settings.train, folder / "alone")
    train(alone, torch.device("cpu"))

    ray.cloudpickle.register_pickle_by_value(toy_task)

    class Watched(ToyTask):
        def build(self):
            sockets = psutil.Process().net_connections()
            hosts = [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN]
            (folder / "listening" / str(os.getpid())).write_json(hosts)
            return super().build()

    task = Watched(folder, count=97)
    task.death_certificate = str(tmp_path / "died")
    result = trainer.fit(task, LOOP, settings, folder / "model", folder / "work")

    assert (tmp_path / "died").exists() and result["workers"] == 2 and result["helped"]
    assert result["metric_curve"] == alone.result_file.read_json()["metric_curve"]
    torch.testing.assert_close(saved_weights(folder / "model"), saved_weights(alone.model_folder))

    hosts = {host for file in (folder / "listening").children() for host in file.read_json()}
    assert {host.removeprefix("::ffff:") for host in hosts} == {"127.0.0.1"}

    monkeypatch.delattr(trainer, "ray_session")
    assert trainer.fit(task, LOOP, settings, folder / "model", folder / "work") == result


def test_an_interrupted_training_leaves_nothing_running(cluster, tmp_path, monkeypatch):
    def alive():
        actors = ray._private.state.actors().values()
        return [a for a in actors if "Train" in a["ActorClassName"] and a["State"] != "DEAD"]

    def interrupt(job, is_over):
        wait_until(lambda: ray.available_resources().get("CPU", 0) < 2)
        os.kill(os.getpid(), signal.SIGINT)

    folder = Location.of(tmp_path)
    wait_until(lambda: ray.available_resources().get("CPU") == 2)
    monkeypatch.setattr(trainer, "_follow", interrupt)
    monkeypatch.setattr(trainer, "_work", lambda *_: time.sleep(600))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        trainer.fit(ToyTask(folder, count=8), LOOP, load_settings(), folder / "model", folder)
    signal.signal(signal.SIGINT, handler)
    wait_until(lambda: not alive())
    wait_until(lambda: ray.available_resources().get("CPU") == 2)


def test_a_task_without_examples_is_refused(tmp_path):
    folder = Location.of(tmp_path)
    with pytest.raises(InputError, match="0 training"):
        trainer.fit(ToyTask(folder, count=0), LOOP, load_settings(), folder / "model", folder)


@pytest.mark.parametrize(
    ("gpus_a_node", "batch_size", "asked", "workers"),
    [(1, 16, None, 1), (1, 256, None, 1), (8, 16, None, 2), (8, 256, None, 8), (1, 16, 4, 4)],
)
def test_a_batch_stays_on_one_machine_unless_told(
    monkeypatch, gpus_a_node, batch_size, asked, workers
):
    monkeypatch.setattr(resources, "possible_nodes", lambda: [{"CPU": 8, "GPU": gpus_a_node}] * 4)
    settings = load_settings(overrides={"train.workers": asked})
    job = Job(None, LoopSettings(batch_size=batch_size), settings.train, None)
    assert trainer._worker_bundles(job, settings) == [{"CPU": 1, "GPU": 1}] * workers
