"""A task small enough to train in a moment: which side of a line a point lies on."""

import os
from pathlib import Path

import numpy as np
import torch
from torch import nn

from dream.training.examples import write_examples
from dream.training.task import Task


class Interrupted(Exception):
    pass


class ToyTask(Task):
    name = "toy"
    metric_name = "accuracy"

    def __init__(self, folder, *, count=101, dropout=0.0, flip_validation=False):
        points = np.random.default_rng(0).normal(size=(count + 40, 4))
        rows = [
            {"point": point.tolist(), "label": int(point[0] > 0.4), "length": number % 7}
            for number, point in enumerate(points)
        ]
        held_out = [row | {"label": row["label"] ^ flip_validation} for row in rows[count:]]
        self.train = write_examples(rows[:count], folder, shard_rows=8)
        self.validation = write_examples(held_out, folder, shard_rows=16)
        self.dropout = dropout
        self.passes = 0
        self.interrupt_at = None
        # The first worker to make its tenth pass creates this file and dies.
        self.death_certificate = None

    def identity(self):
        return {"dropout": self.dropout}

    def build(self):
        return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Dropout(self.dropout), nn.Linear(8, 2))

    def losses(self, model, batch, device):
        self.passes += 1
        if self.passes == self.interrupt_at:
            raise Interrupted
        if self.passes == 10 and self.death_certificate:
            try:
                Path(self.death_certificate).touch(exist_ok=False)
                os._exit(1)
            except FileExistsError:
                pass
        return nn.functional.cross_entropy(*self._logits_and_labels(model, batch), reduction="none")

    def outcomes(self, model, batch, device):
        logits, labels = self._logits_and_labels(model, batch)
        return (logits.argmax(-1) == labels).tolist()

    def save(self, model, folder):
        torch.save(model.state_dict(), folder / "weights.pt")

    def _logits_and_labels(self, model, batch):
        points = torch.tensor([row["point"] for row in batch])
        return model(points), torch.tensor([row["label"] for row in batch])


def saved_weights(folder):
    return torch.load((folder / "weights.pt").path)
