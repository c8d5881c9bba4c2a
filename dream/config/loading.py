"""Builds settings from a preset or file, then from `key=value` overrides."""

import difflib
import io
from collections.abc import Iterable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from dream.config import upgrade
from dream.config.base import flatten
from dream.config.settings import Settings
from dream.errors import InputError
from dream.runtime.location import Location

PRESETS = Path(__file__).parent.parent / "presets"

Overrides = Iterable[str] | Mapping[str, Any]


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def load_settings(config: str | Path | None = None, overrides: Overrides = ()) -> Settings:
    """The preset or YAML file `config`, changed by `overrides`.

    A file holds only what differs from the preset or file that it `extends`, by default `default`.
    """
    return with_overrides(_read(str(config or "default"), seen=()), overrides)


def with_overrides(settings: Settings, overrides: Overrides, origin: str = "--set") -> Settings:
    """A copy changed by `key=value` strings, or by a mapping with dotted or nested keys."""
    tree = settings.model_dump(mode="json")
    changes = flatten(overrides) if isinstance(overrides, Mapping) else dict(map(_parse, overrides))
    for key, value in flatten(changes).items():
        _assign(tree, key, value, origin)
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        may_be_secret = key.startswith(("pipeline.", "judge.arguments"))
        is_shown = not (may_be_secret or isinstance(first["input"], dict))
        given = f", not {first['input']!r}" if is_shown else ""
        raise InputError(f"{origin}: {key}: {first['msg']}{given}") from None


def _parse(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise InputError(f"--set {assignment}: write it as key=value")
    if text != "null" and not text.startswith(("[", "{")):
        return key.strip(), text  # the field's type decides what the text means
    try:
        return key.strip(), yaml.safe_load(text)
    except yaml.YAMLError:
        raise InputError(f"--set {key}: the value is not a YAML list or mapping") from None


def _assign(tree: dict[str, Any], key: str, value: Any, origin: str) -> None:
    *sections, leaf = key.split(".")
    if key.startswith("judge.arguments."):  # these are the user's to name
        arguments = tree["judge"]["arguments"]
        reduce(lambda node, name: node.setdefault(name, {}), sections[2:], arguments)[leaf] = value
        return
    node: Any = tree
    for name in sections:
        if not isinstance(node, dict) or name not in node:
            node = None
            break
        if node[name] is None:  # an optional group: validation will judge its keys
            node[name] = {leaf: value}
        node = node[name]
    is_optional_group = (
        sections and flatten(Settings().model_dump()).get(".".join(sections), 0) is None
    )
    if not isinstance(node, dict) or not (leaf in node or is_optional_group):
        raise InputError(f"{origin}: unknown setting {key!r}{_suggestion(key, flatten(tree))}")
    node[leaf] = value


def _suggestion(key: str, known: Iterable[str]) -> str:
    names = list(known)
    nearest = [name for name in names if name.endswith(f".{key}")]
    nearest = nearest or difflib.get_close_matches(key, names, n=1, cutoff=0.4)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


def _read(config: str, seen: tuple[Location, ...]) -> Settings:
    file = Location.of(PRESETS / f"{config}.yaml" if config in preset_names() else config)
    if seen and not file.exists():
        file = seen[-1].parent / config
    if not file.exists() or file.is_dir():
        raise InputError(f"{config}: neither a file nor a preset ({', '.join(preset_names())})")
    if file in seen:
        raise InputError(f"{file}: extends itself")
    try:
        tree = yaml.safe_load(io.BytesIO(file.read_bytes())) or {}  # so errors quote no line
    except yaml.YAMLError as error:
        raise InputError(f"{file}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(tree, dict):
        raise InputError(f"{file}: expected settings as `key: value` lines")
    parent = tree.pop("extends", "default")
    base = Settings() if parent is None else _read(str(parent), (*seen, file))
    return with_overrides(base, upgrade.settings(tree), origin=str(file))
