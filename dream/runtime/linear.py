"""Faster linear layers for inference on x86 CPUs."""

import torch
from torch import nn

from dream.runtime.int8 import has_onednn

# oneDNN chooses the weights' layout for about this many rows, and accepts any number.
_TYPICAL_ROWS = 512
_MIN_WEIGHTS = 1 << 16


class FloatLinear(nn.Module):
    """Large float32 weights go to oneDNN, laid out once.

    Torch's default lays them out on every call, and is slow on AMD's cores.
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self._is_packed = _gains_from_packing(weight := weight.detach())
        if self._is_packed:
            weight = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
        self._weight, self._bias = weight, None if bias is None else bias.detach().clone()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if not self._is_packed:
            return nn.functional.linear(inputs, self._weight, self._bias)
        return torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, "none", [], "")


def pack_linear_layers(model: nn.Module) -> None:
    """If any layer gains, the model can no longer be trained, saved or moved."""
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear and _gains_from_packing(child.weight):
                setattr(parent, name, FloatLinear(child.weight, child.bias))


def _gains_from_packing(weight: torch.Tensor) -> bool:
    is_large = weight.numel() >= _MIN_WEIGHTS
    return has_onednn(weight.device) and weight.dtype == torch.float32 and is_large
