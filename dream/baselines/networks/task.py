"""What any of the networks brings to the training loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dream.baselines.networks import network_class
from dream.baselines.vectors import VectorSource
from dream.runtime.location import Location
from dream.training.examples import Example, Examples
from dream.verification.tasks import VerdictTask

if TYPE_CHECKING:
    import torch

    from dream.baselines.networks.base import Network


class NetworkTask(VerdictTask):
    keeps_outcomes = False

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
        super().__init__(sides[0], sides[1], balance)

    def identity(self) -> Mapping[str, Any]:
        vectors = self.vectors and self.vectors.revision
        return {"shape": dict(self.shape), "labels": list(self.labels), "vectors": vectors}

    def locations(self) -> list[Location]:
        return self.vectors.copy.locations() if self.vectors and self.vectors.copy else []

    def build(self) -> Network:
        return network_class(self.name)(self.vectors.load() if self.vectors else None, **self.shape)

    def logits(self, model: Network, batch: list[Example]) -> torch.Tensor:
        return model(batch)
