"""The training loop. It runs in one process, or in each process of a torch process group."""

import tempfile
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import distributed

from dream.runtime.devices import autocast
from dream.runtime.location import Location
from dream.training.gain import sure_gain
from dream.training.job import OUTCOMES, Job, TrainingResult
from dream.training.order import training_batches, validation_batches
from dream.training.step import Updater

_LOSS_CURVE_POINTS = 200
_PROGRESS_SECONDS = 1.0


def train(job: Job, device: torch.device) -> None:
    """Go on from `job`'s checkpoint, if it has one, and leave it its best model and its result."""
    _Loop(job, device).run()


@dataclass
class _History:
    step: int = 0
    seconds: float = 0.0
    recent_losses: list[float] = field(default_factory=list)
    loss_curve: list[list[float]] = field(default_factory=list)
    metric_curve: list[list[float]] = field(default_factory=list)
    start_scores: list[float] = field(default_factory=list)
    best_step: int = 0
    best_metric: float = 0.0
    best_outcomes: list[Any] = field(default_factory=list)

    def is_beaten_by(self, metric: float, scores: list[float]) -> bool:
        gains = [now - before for now, before in zip(scores, self.start_scores, strict=True)]
        return metric > self.best_metric and (not gains or sure_gain(gains) > 0)


class _Loop:
    def __init__(self, job: Job, device: torch.device) -> None:
        self.job, self.device = job, device
        torch.manual_seed(job.seed)
        self.model = job.task.build().to(device)
        self.updater = Updater(job, self.model, device)
        self.leads = self.updater.rank == 0
        self.history = _History()
        self.best_weights: dict[str, torch.Tensor] = {}
        self.checkpointed = self.reported = self.counted = time.monotonic()

    def run(self) -> None:
        job = self.job
        if job.checkpoint_file.exists():
            self._restore()
        else:
            self._evaluate()
        self._report()
        history, evaluations = self.history, job.loop.evaluations
        evaluated = {-(-job.steps * number // evaluations) for number in range(1, evaluations + 1)}
        steps_per_point = -(-job.steps // _LOSS_CURVE_POINTS)
        batches = training_batches(job.task.train, job.loop, job.seed, history.step)
        self.model.train()
        while history.step < job.steps:
            history.recent_losses.append(self.updater.update(next(batches), history.step))
            history.step += 1
            if history.step % steps_per_point == 0 or history.step == job.steps:
                history.loss_curve.append([history.step, fmean(history.recent_losses)])
                history.recent_losses.clear()
            if history.step in evaluated:
                self._evaluate()
            if time.monotonic() - self.checkpointed >= job.settings.checkpoint_seconds:
                self._checkpoint()
            if time.monotonic() - self.reported >= _PROGRESS_SECONDS:
                self._report()
        if self.leads:
            self._report()
            self._finish()

    def _evaluate(self) -> None:
        task, loop, updater = self.job.task, self.job.loop, self.updater
        size = -(-loop.batch_size // (loop.accumulation * updater.workers))
        outcomes: list[Any] = []
        self.model.eval()
        with torch.no_grad(), autocast(self.device, updater.dtype):
            for batch in validation_batches(task.validation, size, updater.rank, updater.workers):
                outcomes.extend(task.outcomes(self.model, batch, self.device))
        self.model.train()
        if updater.workers > 1:
            shares: list[Any] = [None] * updater.workers
            distributed.all_gather_object(shares, outcomes)
            outcomes = [outcome for share in shares for outcome in share]
        history = self.history
        metric, scores = float(task.metric(outcomes)), task.paired_scores(outcomes)
        history.metric_curve.append([history.step, metric])
        if not history.step:
            history.start_scores = scores
        if self.leads and (not history.step or history.is_beaten_by(metric, scores)):
            history.best_step, history.best_metric = history.step, metric
            history.best_outcomes = outcomes if task.keeps_outcomes else []
            self.best_weights = {
                name: weights.to("cpu", copy=True) for name, weights in self._weights().items()
            }

    def _weights(self) -> dict[str, torch.Tensor]:
        """The model's state, less the frozen weights, which `build` brings back."""
        parameters = self.model.named_parameters(remove_duplicate=False)
        frozen = {name for name, weights in parameters if not weights.requires_grad}
        return {name: w for name, w in self.model.state_dict().items() if name not in frozen}

    def _count_time(self) -> None:
        before, self.counted = self.counted, time.monotonic()
        self.history.seconds += self.counted - before

    def _checkpoint(self) -> None:
        if self.leads:
            self._count_time()
            state = {
                "history": asdict(self.history),
                "weights": self._weights(),
                "best_weights": self.best_weights,
                "optimizer": self.updater.optimizer.state_dict(),
                "scaler": self.updater.scaler.state_dict(),
            }
            with self.job.checkpoint_file.create() as stream:
                torch.save(state, stream)
        self.checkpointed = time.monotonic()

    def _restore(self) -> None:
        with self.job.checkpoint_file.open() as stream:
            state = torch.load(stream, map_location="cpu", weights_only=True)
        self.history = _History(**state["history"])
        self.model.load_state_dict(state["weights"], strict=False)
        self.updater.optimizer.load_state_dict(state["optimizer"])
        if state["scaler"]:
            self.updater.scaler.load_state_dict(state["scaler"])
        if self.leads:
            self.best_weights = state["best_weights"]

    def _report(self) -> None:
        if self.leads:
            shown = ("step", "loss_curve", "metric_curve")
            self.job.progress_file.write_json({name: getattr(self.history, name) for name in shown})
        self.reported = time.monotonic()

    def _finish(self) -> None:
        job, history = self.job, self.history
        self.model.load_state_dict(self.best_weights, strict=False)
        job.model_folder.remove()
        with tempfile.TemporaryDirectory(prefix="dream-model-") as folder:
            job.task.save(self.model.eval().cpu(), Path(folder))
            Location.of(folder).copy_to(job.model_folder)
        if job.task.keeps_outcomes:
            (job.model_folder / OUTCOMES).write_json(history.best_outcomes)
        self._count_time()
        result = TrainingResult(
            name=job.task.name,
            fingerprint=job.fingerprint,
            seconds=round(history.seconds, 2),
            steps=job.steps,
            examples=len(job.task.train),
            validation_examples=len(job.task.validation),
            workers=self.updater.workers,
            device=self.device.type,
            loss_curve=history.loss_curve,
            metric_name=job.task.metric_name,
            metric_curve=history.metric_curve,
            start_metric=history.metric_curve[0][1],
            best_metric=history.best_metric,
            best_step=history.best_step,
            helped=history.best_step > 0,
        )
        job.result_file.write_json(result)
