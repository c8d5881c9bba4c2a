"""A run's `models` folder: the settings of every stage, and the models that it trained."""

from collections.abc import Mapping
from typing import Any

from dream.config import Settings, upgrade
from dream.config.judge import is_code_or_service, rungs_in
from dream.config.loading import flatten
from dream.runtime.location import Location
from dream.runtime.redaction import redacted
from dream.store.manifest import MANIFEST, read_manifest

MODELS_FORMAT = 2
_KIND = "models"

# The sections that decide a verdict, given a claim and an index.
_SECTIONS = {"retrieval", "selector", "srl", "graph", "verifier"}
_OF_A_CHECKPOINT = {
    f"judge.{name}"
    for name in ("use", "supported", "unsupported", "template", "max_tokens", "doubt_below")
}

# The setting that names each trainable part.
PART_SETTINGS = {
    "nsmn": "retrieval.nsmn",
    "selector": "selector.model",
    "srl": "srl.model",
    "verifier": "verifier.model",
}


def _storable(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Nothing else is written or read, so that no folder can name code to run or a server."""
    rungs = rungs_in(flat.get("judge.use"))
    is_model = not any(is_code_or_service(str(rung.get("use"))) for rung in rungs)
    return {
        key: value
        for key, value in flat.items()
        if key.partition(".")[0] in _SECTIONS or (is_model and key in _OF_A_CHECKPOINT)
    }


def write_models(folder: Location, settings: Settings) -> None:
    """Models inside `folder` are recorded by name, so that it can be moved."""
    flat = _storable(flatten(settings.model_dump(mode="json")))
    inside = [part for part, key in PART_SETTINGS.items() if flat[key] == str(folder / part)]
    flat.update({PART_SETTINGS[part]: None for part in inside})
    (folder / MANIFEST).write_json(
        {"kind": _KIND, "format": MODELS_FORMAT, "settings": redacted(flat), "parts": inside}
    )


def parts_in(folder: Location) -> list[str]:
    return read_manifest(folder, _KIND, MODELS_FORMAT)["parts"]


def read_models(folder: Location) -> dict[str, Any]:
    """The settings, by dotted key, that bring these models back."""
    manifest = read_manifest(folder, _KIND, MODELS_FORMAT)
    inside = {PART_SETTINGS[part]: str(folder / part) for part in manifest["parts"]}
    return _storable(upgrade.models_settings(manifest)) | inside
