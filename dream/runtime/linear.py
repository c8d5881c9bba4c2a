"""Faster linear layers for inference on x86 CPUs."""

import torch
from torch import nn

from dream.runtime.int8 import has_onednn

# oneDNN chooses the weights' layout for about this many rows, and accepts any number.
_TYPICAL_ROWS = 512
_MIN_WEIGHTS = 1 << 16


class _PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _TYPICAL_ROWS)
        self.bias = None if linear.bias is None else linear.bias.detach().clone()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")


def pack_linear_layers(model: nn.Module) -> None:
    """Hand `model`'s large float32 layers to oneDNN, with their weights laid out once.

    Torch's default lays them out on every call, and is slow on AMD's cores. The model can no longer
    be trained, saved or moved. On other devices and number formats, nothing changes.
    """
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if (
                type(child) is nn.Linear
                and has_onednn(child.weight.device)
                and child.weight.dtype == torch.float32
                and child.weight.numel() >= _MIN_WEIGHTS
            ):
                setattr(parent, name, _PackedLinear(child))
