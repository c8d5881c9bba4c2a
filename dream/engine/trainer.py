"""Runs the training loop on Ray Train, which places the workers and restarts them when one dies.

Checkpoints and progress go through the job's own folder and not through Ray Train's storage, so
the loop also runs without Ray, and S3 is reached in the same way as everywhere else.
"""

import functools
import logging
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from dream.config import Settings
from dream.config.training import LoopSettings
from dream.engine import resources
from dream.engine.session import ray_session
from dream.errors import DreamError, InputError
from dream.runtime.devices import best_device, on_gpu
from dream.runtime.location import Location
from dream.runtime.progress import Progress, announce
from dream.training.job import Job, TrainingResult, check_replaceable, stored_result
from dream.training.task import Task

logger = logging.getLogger(__name__)

# Beyond this, more threads no longer speed up one worker's small matrices.
_MAX_THREADS = 16
# By judgement. With fewer, a step is mostly the exchange of gradients.
_LEAST_EXAMPLES_A_GPU = 8
_POLL_SECONDS = 0.25
_PATIENCE_SECONDS = 120
_ABORT_SECONDS = 10
# Each starts a process of its own. We pass Ray no datasets, and it frees the workers' placement
# group with our job; without a dashboard, the cleaner only warns every second.
_UNUSED_CALLBACKS = ("DatasetsCallback", "PlacementGroupCleanerCallback")
_RAY_TRAIN_DEFAULTS = {
    # Checkpoints go by time, so the watcher's process would have nobody to warn.
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",
}


def fit(
    task: Task, loop: LoopSettings, settings: Settings, out: Location, work: Location
) -> TrainingResult:
    """Train `task`, and leave its best model in `out`, which may be the starting one.

    The same call again resumes from `work` or, once finished, returns at once without Ray.
    """
    if not len(task.train) or not len(task.validation):
        raise InputError(
            f"the {task.name} has {len(task.train)} training and {len(task.validation)} "
            "validation examples, and needs some of each; give it more labelled data"
        )
    job = Job(task, loop, settings.train, work)
    result = stored_result(out)
    if result and result["fingerprint"] == job.fingerprint:
        logger.info("The %s is already trained", task.name)
        return result
    check_replaceable(out)
    if not job.result_file.exists():
        _train_on_ray(job, settings)
    result = job.publish(out)
    logger.info("%s", describe(result))
    return result


def describe(result: TrainingResult) -> str:
    name, metric, start = result["name"], result["metric_name"], result["start_metric"]
    if not result["helped"]:
        return (
            f"Training did not help the {name}: validation {metric} never surely rose above "
            f"{start:.3f}, so the starting model is kept"
        )
    return (
        f"Trained the {name}: validation {metric} rose from {start:.3f} to "
        f"{result['best_metric']:.3f} at step {result['best_step']:,} of {result['steps']:,}"
    )


def _worker_bundles(job: Job, settings: Settings) -> list[dict[str, float]]:
    """No more workers than a batch has examples."""
    gpus, nodes = resources.available_gpus(settings.engine), resources.possible_nodes()
    # Gradients cross a network far more slowly than a GPU works through a few examples.
    on_one_node = int(max((node.get("GPU", 0) for node in nodes), default=0))
    useful = min(gpus, on_one_node, job.loop.batch_size // _LEAST_EXAMPLES_A_GPU)
    workers = min(job.settings.workers or max(useful, 1), job.loop.batch_size)
    if gpus:
        return [{"CPU": 1, "GPU": 1}] * workers
    nodes = resources.nodes_for({"CPU": 1})
    for threads in range(_MAX_THREADS, 1, -1):
        if resources.fits([{"CPU": threads}] * workers, nodes):
            return [{"CPU": threads}] * workers
    return [{"CPU": 1}] * workers


def _train_on_ray(job: Job, settings: Settings) -> None:
    task = job.task
    job.error_file.remove()
    job.progress_file.write_json(None)
    with ray_session(settings.engine) as session, tempfile.TemporaryDirectory() as ray_storage:
        session.connect()
        from ray.train import TrainingFailedError

        bundles = _worker_bundles(job, settings)
        resources.require_resources(bundles, settings.engine, f"training the {task.name}")
        folders = [job.scratch, task.train.folder, task.validation.folder, *task.locations()]
        resources.require_visible(folders, settings.engine)
        logger.info(
            "Training the %s on %s examples, with %d %s worker(s)",
            task.name,
            f"{len(task.train):,}",
            len(bundles),
            "GPU" if "GPU" in bundles[0] else "CPU",
        )
        try:
            with _following(job):
                _trainer(job, bundles, ray_storage).fit()
        except TrainingFailedError as error:
            if not job.error_file.exists():
                cause = str(error).strip().splitlines()[-1]
                raise DreamError(
                    f"training the {task.name} failed ({cause}); the same command resumes it"
                ) from error
    if job.error_file.exists() and not job.result_file.exists():
        error_record = job.error_file.read_json()
        kind = InputError if error_record["is_input_error"] else DreamError
        raise kind(error_record["message"])


def _trainer(job: Job, bundles: list[dict[str, float]], storage: str) -> Any:
    import ray
    from ray import train
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    kind, options = DataParallelTrainer, {}
    if len(bundles) > 1:  # a lone worker needs no process group, and starts sooner without one
        from ray.train.torch import TorchTrainer as kind  # type: ignore[no-redef]

        from dream.engine.process_group import OwnGroupConfig

        options = {"torch_config": OwnGroupConfig()}

    class Trainer(kind):  # type: ignore[misc, valid-type]
        def _create_default_callbacks(self) -> list[Any]:
            callbacks = super()._create_default_callbacks()
            return [c for c in callbacks if type(c).__name__ not in _UNUSED_CALLBACKS]

        def _register_sigint_handler(self, controller: Any) -> None:
            """Ray Train's own would exit with 0."""
            self._controller = controller

        def fit(self) -> None:
            """Left to itself, an interrupted run would go on for as long as the program does."""
            self._controller = None
            try:
                super().fit()
            except BaseException:
                if self._controller:
                    ray.wait([self._controller.abort.remote()], timeout=_ABORT_SECONDS)
                raise
            finally:
                self._controller = None

    for name, value in _RAY_TRAIN_DEFAULTS.items():
        os.environ.setdefault(name, value)
    use_gpu = "GPU" in bundles[0]
    return Trainer(
        functools.partial(_work, job, int(bundles[0]["CPU"]), use_gpu, len(bundles)),
        scaling_config=train.ScalingConfig(
            num_workers=len(bundles), use_gpu=use_gpu, resources_per_worker=bundles[0]
        ),
        run_config=train.RunConfig(
            name=f"dream-{job.fingerprint}",
            storage_path=storage,
            failure_config=train.FailureConfig(max_failures=job.settings.max_failures),
            logging_config=train.LoggingConfig(log_level="ERROR"),
        ),
        **options,
    )


def _work(job: Job, threads: int, use_gpu: bool, workers: int) -> None:
    import torch

    from dream.training.loop import train

    torch.set_num_threads(threads)
    try:
        with on_gpu(use_gpu):
            device = best_device()
        if workers > 1:
            from dream.engine.process_group import join_group

            join_group(device)
        train(job, device)
    except DreamError as error:  # a restart would only meet it again
        record = {"message": str(error), "is_input_error": isinstance(error, InputError)}
        job.error_file.write_json(record)
        if workers > 1 and not torch.distributed.is_initialized():
            raise  # the others wait for this worker to join


@contextmanager
def _following(job: Job) -> Iterator[None]:
    is_over = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        follower = thread.submit(_follow, job, is_over)
        try:
            yield
        finally:
            is_over.set()
    follower.result()


def _follow(job: Job, is_over: threading.Event) -> None:
    """Show the workers' progress here, on the driver."""
    progress, scores_shown, is_running = None, 0, True
    remind_at = time.monotonic() + _PATIENCE_SECONDS
    with ExitStack() as stack:
        while is_running:
            is_running = not is_over.wait(_POLL_SECONDS)
            if not (state := job.progress_file.read_json()):
                if time.monotonic() > remind_at:
                    logger.info("Waiting for the workers to start and to score the starting model")
                    remind_at += _PATIENCE_SECONDS
                continue
            announce("training", name=job.task.name, fingerprint=job.fingerprint, **state)
            if progress is None:
                title = f"train {job.task.name}"
                progress = stack.enter_context(Progress(title, job.steps, "steps", state["step"]))
            if state["step"] > progress.done:
                progress.advance(state["step"] - progress.done)
            for step, metric in state["metric_curve"][scores_shown:]:
                logger.info("  step %d: validation %s %.3f", step, job.task.metric_name, metric)
            scores_shown = max(scores_shown, len(state["metric_curve"]))
