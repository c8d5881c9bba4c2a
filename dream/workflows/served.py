"""What `mlflow.pyfunc.load_model` makes of a registered model: a `Checker` that takes frames.

A logged model names this module as its loader, so neither side imports the other.
"""

import os
import sys
import threading
from collections.abc import Mapping
from typing import Any

from cachetools import LRUCache

from dream.config import load_settings, with_overrides
from dream.errors import InputError
from dream.runtime.location import Location
from dream.store.models import read_models
from dream.tables import PROBABILITY_COLUMNS, REJECT
from dream.workflows.checker import Checker

_INPUT = ("claim", "evidence", "context", "question")
_OUTPUT = (
    "verdict",
    "confidence",
    *PROBABILITY_COLUMNS,
    "unsupported",
    "evidence",
    "flags",
    REJECT,
)
_SERVER = "mlflow.pyfunc.scoring_server"
# Each index has a checker of its own, with its own copy of the models.
_LOADED_CHECKERS = 2


class ServedModel:
    def __init__(self, folder: Location) -> None:
        self._settings = with_overrides(load_settings(), read_models(folder), str(folder))
        self._checkers: LRUCache[str | None, Checker] = LRUCache(_LOADED_CHECKERS)
        # A server may call from several threads, and stages are made for one.
        self._turn = threading.Lock()

    def predict(self, model_input: Any, params: Mapping[str, Any] | None = None) -> Any:
        """A row for each row of the frame, in order. `reject` says why one has no verdict."""
        import pandas as pd

        index = (params or {}).get("index") or None
        if ("evidence" in model_input) == bool(index):
            raise InputError("give either a column `evidence` or the parameter `index`")
        if index and _SERVER in sys.modules:  # its callers are strangers to this machine
            root = Location.of(os.environ.get("DREAM_SERVED_INDEXES") or ".")
            if not f"{Location.of(index)}/".startswith((root / "").uri):
                raise InputError(f"{index} lies outside this server's DREAM_SERVED_INDEXES")
        columns = {name: model_input[name] for name in _INPUT if name in model_input}
        with self._turn:
            rows = self._checker(index).check(columns)
        frame = pd.DataFrame(rows, model_input.index, list(_OUTPUT))
        # A server would send a missing value as NaN, which is not JSON.
        gaps = frame.columns[frame.isna().any()]
        frame[gaps] = frame[gaps].astype(object).where(frame[gaps].notna(), None)
        return frame

    def _checker(self, index: str | None) -> Checker:
        if index not in self._checkers:
            source = {"claims.evidence_column": None if index else "evidence"}
            self._checkers[index] = Checker(index, settings=self._settings, overrides=source)
        return self._checkers[index]


def _load_pyfunc(folder: str) -> ServedModel:
    return ServedModel(Location.of(folder))
