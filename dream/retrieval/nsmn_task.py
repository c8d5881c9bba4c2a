"""Trains NSMN to pick the gold page among those of one name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dream.training.examples import Example, Examples
from dream.training.task import Task

if TYPE_CHECKING:
    import torch


@dataclass
class NsmnTask(Task):
    train: Examples
    validation: Examples

    name = "nsmn"
    metric_name = "accuracy at 1"

    def identity(self) -> Mapping[str, Any]:
        return {}

    def build(self) -> torch.nn.Module:
        from dream.retrieval.nsmn import Nsmn

        return Nsmn()

    def losses(self, model: Any, batch: list[Example], device: torch.device) -> torch.Tensor:
        import torch
        from torch.nn.functional import binary_cross_entropy_with_logits

        return torch.stack(
            [
                binary_cross_entropy_with_logits(logits, logits.new_tensor(example["gold"]))
                for example, logits in zip(batch, _logits(model, batch), strict=True)
            ]
        )

    def outcomes(self, model: Any, batch: list[Example], device: torch.device) -> list[bool]:
        return [
            example["gold"][int(logits.argmax())]
            for example, logits in zip(batch, _logits(model, batch), strict=True)
        ]


def _logits(model: Any, batch: list[Example]) -> tuple[torch.Tensor, ...]:
    pairs = [(example["statement"], text) for example in batch for text in example["texts"]]
    return model(pairs).split([len(example["texts"]) for example in batch])
