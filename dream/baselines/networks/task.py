"""What any of the networks brings to the training loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from dream.baselines.networks import network_class
from dream.baselines.vectors import VectorSource
from dream.config import Settings
from dream.config.training import LoopSettings
from dream.runtime.location import Location
from dream.training.examples import Example, Examples
from dream.training.job import Job, TrainingResult, stored_result
from dream.training.task import Task

if TYPE_CHECKING:
    import torch

    from dream.baselines.networks.base import Network


class NetworkTask(Task):
    """Classification. Training that evens out the classes is scored in the same way."""

    def __init__(
        self,
        name: str,
        shape: Mapping[str, Any],
        labels: Sequence[str],
        sides: Sequence[Examples],
        balance: bool,
        vectors: VectorSource | None = None,
    ) -> None:
        self.name, self.shape, self.labels, self.vectors = name, shape, labels, vectors
        self.train, self.validation = sides
        self.balance = balance
        self.metric_name = "balanced_accuracy" if balance else "label_accuracy"

    def identity(self) -> Mapping[str, Any]:
        vectors = self.vectors and self.vectors.revision
        return {"shape": dict(self.shape), "labels": list(self.labels), "vectors": vectors}

    def locations(self) -> list[Location]:
        return self.vectors.copy.locations() if self.vectors and self.vectors.copy else []

    def build(self) -> Network:
        return network_class(self.name)(self.vectors.load() if self.vectors else None, **self.shape)

    def losses(self, model: Network, batch: list[Example], device: torch.device) -> torch.Tensor:
        import torch

        gold = torch.tensor([self.labels.index(row["label"]) for row in batch], device=device)
        return torch.nn.functional.cross_entropy(model(batch), gold, reduction="none")

    def outcomes(self, model: Network, batch: list[Example], device: torch.device) -> Sequence[Any]:
        return [
            (row["label"], row["label"] == self.labels[verdict])
            for row, verdict in zip(batch, model(batch).argmax(dim=-1).tolist(), strict=True)
        ]

    def metric(self, outcomes: Sequence[Any]) -> float:
        right: dict[str | None, list[bool]] = {}
        for label, is_right in outcomes:
            right.setdefault(label if self.balance else None, []).append(is_right)
        return fmean(map(fmean, right.values()))

    def save(self, model: Network, folder: Path) -> None:
        model.save(folder)


def fit_in_process(
    task: Task, loop: LoopSettings, settings: Settings, out: Location, work: Location
) -> TrainingResult:
    """`dream.engine.trainer.fit` without Ray, for many small models in a row."""
    from dream.runtime.devices import best_device
    from dream.training.loop import train

    job = Job(task, loop, settings.train, work)
    if (result := stored_result(out)) and result["fingerprint"] == job.fingerprint:
        return result
    train(job, best_device())
    return job.publish(out)
