"""The stored form of the project's own small networks."""

import json
from pathlib import Path
from typing import Any, Self

from safetensors.torch import load_file, save_file
from torch import nn

from dream.runtime.checkpoints import loading

_SHAPE_FILE = "config.json"
_WEIGHTS_FILE = "model.safetensors"


class StoredModule(nn.Module):
    # The keywords that it was made with, as JSON values.
    shape: dict[str, Any]

    @classmethod
    def load(cls, folder: Path, *arguments: Any) -> Self:
        with loading(folder):
            module = cls(*arguments, **json.loads((folder / _SHAPE_FILE).read_text()))
            module.load_state_dict(load_file(folder / _WEIGHTS_FILE))
        return module.eval()

    def save(self, folder: Path) -> None:
        (folder / _SHAPE_FILE).write_text(json.dumps(self.shape, indent=2) + "\n")
        # On a GPU, an LSTM's tensors share their memory, which safetensors refuses.
        weights = {name: tensor.clone() for name, tensor in self.state_dict().items()}
        save_file(weights, folder / _WEIGHTS_FILE)
