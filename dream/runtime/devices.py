"""Where a model runs, and in which number format."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch


def best_device() -> torch.device:
    """The GPU that this process was given, or else the CPU."""
    import torch

    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")


def torch_dtype(precision: str) -> torch.dtype:
    """The type named by a `precision` setting.

    Always pass one to `from_pretrained`: a checkpoint stored as float16 is very slow on a CPU.
    """
    import torch

    return {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}[
        precision
    ]


def training_dtype(
    device: torch.device, mixed_precision: bool, cpu_bfloat16: bool = False
) -> torch.dtype:
    """The type of a training step's activations. Weights stay in float32."""
    import torch

    if device.type != "cuda":
        native = cpu_bfloat16 and torch.cpu.get_capabilities().get("avx512_bf16")
        return torch.bfloat16 if native else torch.float32
    if not mixed_precision:
        return torch.float32
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16


def autocast(device: torch.device, dtype: torch.dtype) -> AbstractContextManager:
    import torch

    return nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype)


def quiet_transformers() -> None:
    """Keep progress bars and loading reports out of job logs."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
