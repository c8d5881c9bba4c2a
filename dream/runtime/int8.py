"""A linear layer that multiplies in 8-bit integers, for inference on x86 CPUs."""

import platform

import torch
from torch import nn
from torch.nn import functional

# Weights take 7 bits. With 8, the sums overflow on CPUs that lack the VNNI instructions.
_WEIGHT_LEVELS = 63
_TYPICAL_ROWS = 256
# oneDNN compiles a kernel for each number of rows.
_ROW_STEP = 16
_TINY = 1e-12


def has_onednn(device: torch.device) -> bool:
    is_x86 = platform.machine() in ("x86_64", "AMD64")
    return device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()


class Int8Linear(nn.Module):
    """Each token has a range of its own, so its output does not depend on the rest of a batch."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        self._scales = weight.abs().amax(dim=1).clamp_min(_TINY) / _WEIGHT_LEVELS
        levels = (weight / self._scales[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(
            levels.to(torch.int8), [_TYPICAL_ROWS, weight.shape[1]]
        )
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._sums = levels.sum(dim=1) * self._scales
        self._bias = bias.clone()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """(tokens, inputs) -> (tokens, outputs)"""
        tokens, width = inputs.shape
        # Torch's one fast way to round row by row. Each row ends in two floats, and stands for
        # levels * step + lowest.
        rows = torch.ops.quantized.embedding_bag_byte_prepack(inputs)
        step, lowest = (
            rows[:, width:].flatten().clone().view(torch.float32).view(-1, 2, 1).unbind(1)
        )
        levels = functional.pad(rows[:, :width], (0, 0, 0, -tokens % _ROW_STEP))
        weights = (self._packed, self._scales, self._zeros, None)
        outputs = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *weights, 1.0, 0, torch.float32, "none", [], ""
        )[:tokens]
        torch.addcmul(self._bias, outputs, step, out=outputs)
        return outputs.addcmul_(lowest, self._sums)
