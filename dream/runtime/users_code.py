"""Loads a user's stage or judge by name, and gets it to the workers."""

import importlib
import importlib.util
import json
import pickle
import re
import sys
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from dream.errors import DreamError, InputError

loads = pickle.loads


def load(use: str, arguments: Mapping[str, Any], setting: str) -> Any:
    """An instance of `module:Class` or `file.py:Class`."""
    place, _, name = use.partition(":")
    try:
        return reduce(getattr, name.split("."), _module(place))(**arguments)  # type: ignore[operator]
    except DreamError:
        raise
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(f"{setting}: cannot make {use} ({cause})") from error


def _module(place: str) -> ModuleType:
    """As under `python -m`, a module may lie in the working folder."""
    if place.endswith(".py"):
        name = "dream_stage_" + re.sub(r"\W", "_", str(Path(place).resolve()))
        spec = importlib.util.spec_from_file_location(name, Path(place).resolve())
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return importlib.import_module(place)


def is_theirs(thing: object) -> bool:
    return type(thing).__module__.partition(".")[0] != "dream"


def check_description(thing: Any, title: str) -> None:
    try:
        json.dumps([dict(thing.identity()), dict(thing.notes())], sort_keys=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{title}: `identity` and `notes` must give mappings of JSON values ({error})"
        ) from None


def set_up(thing: Any, title: str) -> None:
    try:
        thing.setup()
    except (DreamError, OSError):
        raise
    except Exception as error:
        raise DreamError(f"{title} could not set up: {error!r}") from error


def dumps(thing: object, title: str) -> bytes:
    """The class travels with its code, unless it is installed: workers need no copy of it."""
    module = sys.modules.get(type(thing).__module__)
    file = Path(getattr(module, "__file__", None) or "site-packages")
    if is_loose := is_theirs(thing) and "site-packages" not in file.parts:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(thing)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"{title} cannot be sent to the workers ({error}); "
            "open connections and load models in its `setup`"
        ) from None
    finally:
        if is_loose:
            cloudpickle.unregister_pickle_by_value(module)
