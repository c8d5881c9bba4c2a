"""A linear layer that multiplies in 8-bit integers, for inference on x86 CPUs."""

import platform

import torch
from torch import nn

# Weights take 7 bits. With 8, the sums overflow on CPUs that lack the VNNI instructions.
_WEIGHT_LEVELS = 63
_INPUT_LEVELS = 127
_INPUT_ZERO = 128
_TYPICAL_ROWS = 256
# oneDNN compiles a kernel for each number of rows.
_ROW_STEP = 16
_TINY = 1e-12


def has_int8(device: torch.device) -> bool:
    is_x86 = platform.machine() in ("x86_64", "AMD64")
    return device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()


class Int8Linear(nn.Module):
    """Each token has a scale of its own, so its output does not depend on the rest of a batch."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        self._scales = weight.abs().amax(dim=1).clamp_min(_TINY) / _WEIGHT_LEVELS
        levels = (weight / self._scales[:, None]).round_().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, [_TYPICAL_ROWS, weight.shape[1]])
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._bias = bias.clone()
        self._offset = torch.tensor(_INPUT_ZERO + 0.5)  # the cast truncates

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """(tokens, inputs) -> (tokens, outputs)"""
        largest = torch.maximum(inputs.amax(1, keepdim=True), -inputs.amin(1, keepdim=True))
        scale = largest.clamp_min_(_TINY).div_(_INPUT_LEVELS)
        tokens = len(inputs)
        levels = torch.zeros(tokens + -tokens % _ROW_STEP, inputs.shape[1], dtype=torch.uint8)
        levels[:tokens] = torch.addcmul(self._offset, inputs, scale.reciprocal())
        weights = (self._packed, self._scales, self._zeros, None)
        outputs = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, _INPUT_ZERO, *weights, 1.0, 0, torch.float32, "none", [], ""
        )[:tokens]
        return torch.addcmul(self._bias, outputs, scale, out=outputs)
