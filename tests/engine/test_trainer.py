import pytest
import ray
import torch

from dream.config import load_settings
from dream.config.training import LoopSettings
from dream.engine import trainer
from dream.errors import InputError
from dream.location import Location
from dream.training.job import Job
from dream.training.loop import train
from tests import toy_task
from tests.toy_task import ToyTask, saved_weights

# Some batches have a single example, which leaves one of two workers with none.
LOOP = LoopSettings(epochs=2, batch_size=8, accumulation=2, learning_rate=0.03, balance=True)


def test_two_workers_that_lose_one_give_the_model_of_one_worker(cluster, tmp_path, monkeypatch):
    folder = Location.of(tmp_path)
    settings = load_settings(overrides={"train.workers": 2, "train.checkpoint_seconds": 0})
    alone = Job(ToyTask(folder, count=97), LOOP, settings.train, folder / "alone")
    train(alone, torch.device("cpu"))

    ray.cloudpickle.register_pickle_by_value(toy_task)
    task = ToyTask(folder, count=97)
    task.death_certificate = str(tmp_path / "died")
    result = trainer.fit(task, LOOP, settings, folder / "model", folder / "work")

    assert (tmp_path / "died").exists() and result["workers"] == 2 and result["helped"]
    assert result["metric_curve"] == alone.result_file.read_json()["metric_curve"]
    torch.testing.assert_close(saved_weights(folder / "model"), saved_weights(alone.model_folder))

    monkeypatch.delattr(trainer, "ray_session")
    assert trainer.fit(task, LOOP, settings, folder / "model", folder / "work") == result


def test_a_task_without_examples_is_refused(tmp_path):
    folder = Location.of(tmp_path)
    with pytest.raises(InputError, match="0 training"):
        trainer.fit(ToyTask(folder, count=0), LOOP, load_settings(), folder / "model", folder)
