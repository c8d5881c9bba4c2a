"""A low-rank change to the encoder's top layers. It is stored with the word head that it suits."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

from dream.runtime.checkpoints import loading

_FILE = "adapter.safetensors"
_RANK = 16
# Of the product of its two matrices. So it moves more slowly than the head, at the same rate.
_SCALE = 0.5


def lower_layers(layers: int) -> int:
    """How many of an encoder's layers lie below its adapter."""
    return layers * 2 // 3


def attach(classifier: Any, start: Path | None) -> None:
    """Freeze `classifier`, and give it the adapter in the folder `start`, or else a new one."""
    from peft import LoraConfig, inject_adapter_in_model, set_peft_model_state_dict

    layers = classifier.base_model.encoder.layer
    top = set(layers[lower_layers(len(layers)) :].modules())
    names = [n for n, m in classifier.named_modules() if m in top and type(m) is torch.nn.Linear]
    config = LoraConfig(r=_RANK, lora_alpha=int(_RANK * _SCALE), target_modules=names)
    inject_adapter_in_model(config, classifier)
    if stored := _stored(start):
        set_peft_model_state_dict(classifier, stored)


def save(classifier: Any, folder: Path) -> None:
    from peft import get_peft_model_state_dict

    weights = get_peft_model_state_dict(classifier, save_embedding_layers=False)
    save_file({name: each.half() for name, each in weights.items()}, folder / _FILE)


def copy(source: Path, folder: Path) -> None:
    if stored := _stored(source):
        save_file(stored, folder / _FILE)


@torch.no_grad()
def merge(classifier: Any, folder: Path) -> None:
    """Add the adapter in `folder`, if it has one, to the weights. Those become float32."""
    stored = _stored(folder)
    with loading(folder):
        for name in {key.partition(".lora_")[0] for key in stored}:
            down, up = (stored[f"{name}.lora_{side}.weight"] for side in "AB")
            weight = classifier.get_submodule(name).float().weight
            weight.addmm_(up.float(), down.float(), alpha=_SCALE)


def _stored(folder: Path | None) -> dict[str, torch.Tensor]:
    if not (folder and (folder / _FILE).exists()):
        return {}
    with loading(folder):
        return load_file(folder / _FILE)
