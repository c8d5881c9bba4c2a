"""A run's `models` folder: the settings of every stage, and the models that it trained."""

from typing import Any

from dream.config import Settings, with_overrides
from dream.config.loading import flatten
from dream.runtime.location import Location
from dream.store.manifest import MANIFEST, read_manifest

MODELS_FORMAT = 1
_KIND = "models"

# The sections that decide a verdict, given a claim and an index.
_SECTIONS = {"retrieval", "selector", "srl", "graph", "verifier"}

# What the first release stored lacks these settings: it read lone sentences with a bare encoder.
FIRST_RELEASE = {"verifier.passage_words": None, "verifier.word_head": False}

# The setting that names each trainable part.
PART_SETTINGS = {
    "nsmn": "retrieval.nsmn",
    "selector": "selector.model",
    "srl": "srl.model",
    "verifier": "verifier.model",
}


def as_in_first_release(settings: Settings) -> Settings:
    """`FIRST_RELEASE` in the place of today's defaults."""
    given, defaults = (flatten(each.model_dump()) for each in (settings, Settings()))
    kept = {key: old for key, old in FIRST_RELEASE.items() if given[key] == defaults[key]}
    return with_overrides(settings, kept)


def write_models(folder: Location, settings: Settings) -> None:
    """Models inside `folder` are recorded by name, so that it can be moved."""
    flat = flatten(settings.model_dump(mode="json", include=_SECTIONS))
    inside = [part for part, key in PART_SETTINGS.items() if flat[key] == str(folder / part)]
    flat.update({PART_SETTINGS[part]: None for part in inside})
    (folder / MANIFEST).write_json(
        {"kind": _KIND, "format": MODELS_FORMAT, "settings": flat, "parts": inside}
    )


def parts_in(folder: Location) -> list[str]:
    return read_manifest(folder, _KIND, MODELS_FORMAT)["parts"]


def read_models(folder: Location) -> dict[str, Any]:
    """The settings, by dotted key, that bring these models back."""
    manifest = read_manifest(folder, _KIND, MODELS_FORMAT)
    inside = {PART_SETTINGS[part]: str(folder / part) for part in manifest["parts"]}
    # Nothing else is taken, so that no folder can name code to run.
    stored = {k: v for k, v in manifest["settings"].items() if k.partition(".")[0] in _SECTIONS}
    return FIRST_RELEASE | stored | inside
