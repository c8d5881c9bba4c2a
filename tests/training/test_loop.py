import pytest
import torch

from dream.config.training import LoopSettings, TrainSettings
from dream.errors import DreamError, InputError
from dream.runtime.location import Location
from dream.training.job import Job, check_replaceable, stored_result
from dream.training.loop import train
from dream.training.step import learning_rate
from tests.toy_task import Interrupted, ToyTask, saved_weights

LOOP = LoopSettings(epochs=3, batch_size=8, learning_rate=0.03, balance=True)
EVERY_STEP = TrainSettings(checkpoint_seconds=0)


@pytest.fixture
def folder(tmp_path):
    return Location.of(tmp_path)


def trained(task, folder, loop=LOOP, settings=TrainSettings()):  # noqa: B008
    job = Job(task, loop, settings, folder / "work")
    train(job, torch.device("cpu"))
    return job.publish(folder / "model"), saved_weights(folder / "model")


def test_training_learns_and_records_how(folder):
    result, _ = trained(ToyTask(folder), folder)
    assert result["helped"] and result["best_metric"] > 0.9 > result["start_metric"]
    assert result["loss_curve"][-1][0] == result["steps"] == result["metric_curve"][-1][0]
    assert len(result["metric_curve"]) == LOOP.evaluations + 1
    assert stored_result(folder / "model") == result


def test_the_starting_model_is_kept_when_training_does_not_help(folder):
    task = ToyTask(folder, flip_validation=True)
    result, weights = trained(task, folder)
    torch.manual_seed(TrainSettings().seed)
    assert not result["helped"]
    torch.testing.assert_close(weights, task.build().state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(("compared", "helped"), [(9, False), (None, True)])
def test_a_working_model_gives_way_only_to_a_sure_gain(folder, compared, helped):
    task = ToyTask(folder)
    task.paired_scores = lambda outcomes: list(map(float, outcomes))[:compared]
    result, _ = trained(task, folder)
    assert result["helped"] == helped and result["metric_curve"][-1][1] > result["start_metric"]


@pytest.mark.parametrize("passes", [2, 11, 20])
def test_an_interrupted_job_resumes_mid_epoch_to_the_same_model(folder, passes):
    expected, expected_weights = trained(ToyTask(folder, dropout=0.3), folder / "whole")
    task = ToyTask(folder, dropout=0.3)
    task.interrupt_at = passes
    with pytest.raises(Interrupted):
        trained(task, folder, settings=EVERY_STEP)
    result, weights = trained(task, folder)
    assert task.passes == expected["steps"] + 1
    assert result | {"seconds": 0} == expected | {"seconds": 0}
    torch.testing.assert_close(weights, expected_weights, rtol=0, atol=0)


def test_accumulation_does_not_change_the_updates(folder):
    _, whole = trained(ToyTask(folder), folder / "whole")
    _, split = trained(ToyTask(folder), folder, LOOP.model_copy(update={"accumulation": 3}))
    torch.testing.assert_close(split, whole)


@pytest.mark.parametrize("native", [True, False])
def test_a_cpu_trains_in_bfloat16_only_if_it_has_it(folder, native, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    _, exact = trained(ToyTask(folder), folder / "exact")
    result, weights = trained(ToyTask(folder), folder, settings=TrainSettings(cpu_bfloat16=True))
    assert result["best_metric"] > 0.9
    assert all(tensor.dtype == torch.float32 for tensor in weights.values())
    assert all(torch.equal(weights[name], exact[name]) for name in exact) != native


def test_divergence_is_reported(folder):
    with pytest.raises(DreamError, match="diverged"):
        trained(ToyTask(folder), folder, LOOP.model_copy(update={"learning_rate": 1e30}))


def test_the_rate_warms_up_and_then_falls():
    loop = LoopSettings(learning_rate=1.0, warmup_share=0.3)
    rates = [learning_rate(loop, step, 10) for step in range(10)]
    assert rates[:4] == [0.25, 0.5, 0.75, 1.0]
    assert rates[3:] == sorted(rates[3:], reverse=True) and rates[-1] > 0


def test_a_folder_of_other_files_is_not_replaced(folder):
    (folder / "thesis.tex").write_bytes(b"years of work")
    with pytest.raises(InputError, match="holds other files"):
        check_replaceable(folder)
