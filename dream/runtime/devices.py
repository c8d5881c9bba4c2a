"""Where a model runs, and in which number format."""

from __future__ import annotations

import ctypes
import functools
import logging
import platform
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING

from dream.errors import DreamError

if TYPE_CHECKING:
    import torch

logger = logging.getLogger(__name__)

# NVIDIA's oldest driver for each major version of CUDA.
_LEAST_DRIVER = {"12": 525, "13": 580}
_on_gpu: ContextVar[bool | None] = ContextVar("on_gpu", default=None)


@contextmanager
def on_gpu(is_given: bool | None) -> Iterator[None]:
    """Whether the models that load meanwhile must use a GPU, may not, or (None) do if they can."""
    token = _on_gpu.set(is_given)
    try:
        yield
    finally:
        _on_gpu.reset(token)


def allowed(gpus: int | None) -> AbstractContextManager:
    """For models that load outside any stage. `gpus` is the setting."""
    return on_gpu(False if gpus == 0 else None)


def arithmetic(has_gpu: bool) -> str:
    """With a model's settings, this decides its number format, and so its outputs' last digits."""
    return "cuda" if has_gpu else platform.machine()


@functools.cache
def usable_gpus() -> int:
    """On this machine. One that has no driver is spared the import of torch."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    import torch

    if problem := why_no_gpu():
        logger.info("Models run on the CPU: %s", problem)
    return 0 if problem else torch.cuda.device_count()


def best_device() -> torch.device:
    import torch

    if not (usable_gpus() if _on_gpu.get() is None else _on_gpu.get()):
        return torch.device("cpu")
    if problem := why_no_gpu():
        raise DreamError(
            f"a worker on {socket.gethostname()} was given a GPU and cannot use it: {problem}. "
            "To do without GPUs, use --set engine.gpus=0"
        )
    torch.backends.cuda.matmul.allow_tf32 = True
    # cuDNN plans its attention anew for each shape, and batches here have many.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda", torch.cuda.current_device())


def why_no_gpu() -> str | None:
    """Torch calls a card available that its kernels were not built for, so one is run."""
    import torch

    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA"
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[0].partition(". ")[0]
        driver = _LEAST_DRIVER.get(str(torch.version.cuda).partition(".")[0])
        return (
            f"{cause} (torch {torch.__version__} needs a card that CUDA {torch.version.cuda} "
            f"supports and {f'driver {driver} or newer' if driver else 'its driver'}, which in a "
            "container LD_LIBRARY_PATH must name)"
        )
    return None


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
