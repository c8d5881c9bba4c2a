"""One update of a model, shared between data-parallel workers."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING

import torch
from torch import distributed, nn

from dream.errors import DreamError
from dream.runtime.devices import autocast, training_dtype

if TYPE_CHECKING:  # the GPU check runs this with torch alone
    from dream.config.training import LoopSettings
    from dream.training.examples import Example
    from dream.training.job import Job
    from dream.training.task import Task


def learning_rate(loop: LoopSettings, step: int, steps: int) -> float:
    """The rate for update number `step`, counted from 0. It is never zero."""
    warmup = int(loop.warmup_share * steps)
    share = (step + 1) / (warmup + 1) if step < warmup else (steps - step) / (steps - warmup)
    return loop.learning_rate * share


class _Losses(nn.Module):
    """Makes a task's losses a module's forward pass, which is what DDP watches."""

    def __init__(self, task: Task, model: nn.Module, device: torch.device) -> None:
        super().__init__()
        self.task, self.model, self.device = task, model, device

    def forward(self, batch: list[Example]) -> torch.Tensor:
        return self.task.losses(self.model, batch, self.device)


class Updater:
    """Follows the gradient of a whole batch's mean loss, however the batch is divided."""

    def __init__(self, job: Job, model: nn.Module, device: torch.device) -> None:
        self.job, self.device = job, device
        self.rank, self.workers = 0, 1
        if distributed.is_initialized():
            self.rank, self.workers = distributed.get_rank(), distributed.get_world_size()
        if job.loop.freeze_embeddings:
            _freeze_embeddings(model)
        self.parameters = [weights for weights in model.parameters() if weights.requires_grad]
        self.optimizer = torch.optim.AdamW(
            [
                {"params": [weights for weights in self.parameters if weights.dim() > 1]},
                {"params": [w for w in self.parameters if w.dim() <= 1], "weight_decay": 0.0},
            ],
            weight_decay=job.loop.weight_decay,
            fused=True,
        )
        self.dtype = training_dtype(device, job.settings.mixed_precision, job.settings.cpu_bfloat16)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.dtype == torch.float16)
        self.losses: nn.Module = _Losses(job.task, model, device)
        if self.workers > 1:
            self.losses = nn.parallel.DistributedDataParallel(
                self.losses, find_unused_parameters=True
            )
        counts = job.task.train.label_counts if job.loop.balance else {}
        self.class_weights = {
            label: sum(counts.values()) / (len(counts) * count) for label, count in counts.items()
        }

    def update(self, batch: list[Example], step: int) -> float:
        """Every worker passes the same, whole batch. Returns its mean loss."""
        loop = self.job.loop
        # Dropout then depends on the step alone, and a resumed job repeats it.
        torch.manual_seed(hash((self.job.seed, step, self.rank)))
        loss = self._accumulate_gradients(batch)
        if not (self.scaler.is_enabled() or loss.isfinite()):
            raise DreamError(
                f"training the {self.job.task.name} diverged at step {step + 1}; "
                f"try a learning rate below {loop.learning_rate:g}"
            )
        if loop.max_gradient_norm:
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.parameters, loop.max_gradient_norm, foreach=True)
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate(loop, step, self.job.steps)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        return loss.nan_to_num(0.0, 0.0, 0.0).item()

    def _accumulate_gradients(self, batch: list[Example]) -> torch.Tensor:
        share = batch[self.rank :: self.workers]
        scale = 1 / len(batch)
        if not share:  # a worker must take part in the exchange of gradients all the same
            share, scale = batch[:1], 0.0
        size = -(-len(share) // self.job.loop.accumulation)
        total = torch.zeros((), device=self.device)
        for start in range(0, len(share), size):
            part = share[start : start + size]
            weights = [scale * self.class_weights.get(str(row.get("label")), 1.0) for row in part]
            exchange = self.workers == 1 or start + size >= len(share)
            with nullcontext() if exchange else self.losses.no_sync():
                with autocast(self.device, self.dtype):
                    losses = self.losses(part)
                loss = losses.float() @ torch.tensor(weights, device=self.device)
                # DDP averages the workers' gradients, and their sum is wanted.
                self.scaler.scale(loss * self.workers).backward()
            total += loss.detach()
        if self.workers > 1:
            distributed.all_reduce(total)
        return total


def _freeze_embeddings(model: nn.Module) -> None:
    for module in model.modules():
        if hasattr(module, "get_input_embeddings"):
            module.get_input_embeddings().requires_grad_(False)
            return
