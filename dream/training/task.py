"""The contract between a model and the training loop."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from dream.runtime.location import Location
from dream.training.examples import Example, Examples

if TYPE_CHECKING:
    import torch


class Task(ABC):
    """A model's examples, loss and metric.

    A task is built on the driver and pickled to the workers, so it holds settings and locations,
    and leaves loading to `build`. It must draw random numbers from torch alone, which the loop
    seeds. The loop moves the model to its device and sets its mode; the task moves the inputs.
    """

    name: str
    metric_name: str
    train: Examples
    validation: Examples
    # Raise it with any change to the code that changes the trained model.
    version = 1
    # Whether the kept model's validation outcomes, which must then be JSON, are saved beside it.
    keeps_outcomes = False

    @abstractmethod
    def identity(self) -> Mapping[str, Any]:
        """What decides the result besides the examples and the loop's settings, as JSON values."""

    @abstractmethod
    def build(self) -> torch.nn.Module:
        """The starting model, in float32. Parameters that need no gradient are left alone."""

    @abstractmethod
    def losses(self, model: Any, batch: list[Example], device: torch.device) -> torch.Tensor:
        """One loss for each example, of shape (batch,). The loop weights and averages them."""

    @abstractmethod
    def outcomes(self, model: Any, batch: list[Example], device: torch.device) -> Sequence[Any]:
        """A small, plain value for each validation example, such as whether it came out right."""

    def metric(self, outcomes: Sequence[Any]) -> float:
        """The score of the validation outcomes, which come in no set order. Higher is better."""
        return fmean(outcomes)

    def paired_scores(self, outcomes: Sequence[Any]) -> list[float]:
        """Each example's score, in a set order, if the start must be beaten beyond chance."""
        return []

    def save(self, model: Any, folder: Path) -> None:
        """Write what inference needs into the empty, local `folder`."""
        model.save(folder)

    def locations(self) -> list[Location]:
        """The folders that a worker must be able to open, besides the examples'."""
        return []
