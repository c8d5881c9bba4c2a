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
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from dream.errors import DreamError, InputError
from dream.runtime.hashing import fingerprint
from dream.runtime.redaction import masking

loads = pickle.loads
_NOT_THEIRS = ("dream", "abc", "builtins")


def load(use: str, arguments: Mapping[str, Any], setting: str) -> Any:
    """An instance of `module:Class` or `file.py:Class`."""
    place, _, name = use.partition(":")
    with masking(arguments):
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


def digest(thing: object) -> str:
    """Of its class's code, with the functions and CONSTANTS of its module that this names."""
    if isinstance(thing, tuple):
        return fingerprint(list(map(digest, thing)))
    found: dict[str, Any] = {}

    def add(name: str, value: object) -> None:
        value = getattr(value, "fget", None) or getattr(value, "__wrapped__", value)
        if name.rpartition(".")[2].isupper() and isinstance(value, str | int | float):
            found[name] = repr(value)
        elif isinstance(value, FunctionType) and value.__module__ in modules and name not in found:
            found[name] = None
            found[name] = of_code(value.__code__, value.__globals__)

    def of_code(code: CodeType, scope: Mapping[str, Any]) -> list[Any]:
        for name in code.co_names:
            add(name, scope.get(name))
        constants = [
            of_code(c, scope)
            if isinstance(c, CodeType)
            else sorted(map(repr, c if isinstance(c, frozenset) else [c]))
            for c in code.co_consts
        ]
        return [code.co_code.hex(), code.co_names, constants]

    classes = [c for c in type(thing).__mro__ if c.__module__.partition(".")[0] not in _NOT_THEIRS]
    modules = {kind.__module__ for kind in classes}
    for kind in classes:
        for name, value in vars(kind).items():
            add(f"{kind.__name__}.{name}", value)
    return fingerprint(found)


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
