"""Where a model runs, and in which number format."""

from __future__ import annotations

import socket
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from dream.errors import DreamError

if TYPE_CHECKING:
    import torch

_gpu_is_expected = False


def expect_gpu() -> None:
    """This process holds one of the cluster's GPUs, so it may not do without."""
    global _gpu_is_expected
    _gpu_is_expected = True


def best_device() -> torch.device:
    """The GPU that this process was given, or else the CPU."""
    import torch

    if torch.cuda.is_available():
        torch.backends.cuda.matmul.allow_tf32 = True
        # cuDNN plans its attention anew for each shape, and batches here have many.
        torch.backends.cuda.enable_cudnn_sdp(False)
        return torch.device("cuda", torch.cuda.current_device())
    if _gpu_is_expected:
        raise DreamError(
            f"a worker on {socket.gethostname()} was given a GPU and cannot use it: "
            f"{why_no_gpu()}. To do without GPUs, use --set engine.gpus=0"
        )
    return torch.device("cpu")


def why_no_gpu() -> str:
    import torch

    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA"
    try:
        torch.cuda.init()
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[0].partition(". ")[0]
        return f"{cause} (in a container, LD_LIBRARY_PATH must name the driver's libraries)"
    return "torch finds no device"


def half_dtype() -> torch.dtype:
    """The 16-bit type that this GPU multiplies in."""
    import torch

    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16


def halve(model: torch.nn.Module, dtype: torch.dtype) -> None:
    """For inference. The last layer stays float32, since bfloat16 rounds a logit of 10 by 0.03."""
    import torch

    model.to(dtype)
    last = [module for module in model.modules() if isinstance(module, torch.nn.Linear)][-1]
    last.float().register_forward_pre_hook(lambda _, inputs: inputs[0].float())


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
    return half_dtype() if mixed_precision else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> AbstractContextManager:
    import torch

    return nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype)


def quiet_transformers() -> None:
    """Keep progress bars and loading reports out of job logs."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
