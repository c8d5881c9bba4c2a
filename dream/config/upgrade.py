"""What earlier releases stored, as today's code reads it. Nothing else knows of them.

The first two both wrote format 1. The first had no word head, and read lone sentences.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from dream.config.base import flatten
from dream.labels import NO_CLAIM, SUPPORTS
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location

if TYPE_CHECKING:
    import pyarrow as pa

_FIRST_RELEASE = {"verifier.passage_words": None, "verifier.word_head": False}
# What stored models had, before these settings were there to say so.
_FIRST_VERIFIER = {"head_version": 1, "brief": False}
_FIRST_MODELS = flatten({"selector": {"stand_in": False}, "verifier": _FIRST_VERIFIER})
_CALIBRATION, _SECOND_SLOT = "verifier.calibration", "verifier.passage_calibration"
_REMOVED = {"verifier.roll_up.most_refutation"}
# Format 1 gave this key to every calibration.
_SHIFT = "shift_outside_fever"
# The bare encoder's two calibrations, which stood in all settings and are now its own.
_DEFAULTS = {"777916473be0a0a6e298fa25e593552c", "7291bb1a59cd3baa04ffdcd99ddad5b7"}
# Text that asserts nothing was SUPPORTS, and these columns told it from the rest.
_ASSERTS_NOTHING = "no_claim"
TELLING_COLUMNS = ("flags", "parent_supported_share")


def calibration(stored: Mapping[str, Any]) -> dict[str, Any] | None:
    """None for one that was only a default."""
    if fingerprint([stored.get(name) for name in ("weights", "bias")]) in _DEFAULTS:
        return None
    return {name: value for name, value in stored.items() if name != _SHIFT}


def settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """By dotted key. What a calibration once switched off in silence is now said outright."""
    flat = {key: value for key, value in flatten(stored).items() if key not in _REMOVED}
    if not any(key.endswith(_SHIFT) or key.startswith(_SECOND_SLOT) for key in flat):
        return flat
    fitted = None
    for slot in (_SECOND_SLOT, _CALIBRATION):
        keys = [key for key in flat if key.startswith(f"{slot}.")]
        fitted = calibration({key[len(slot) + 1 :]: flat.pop(key) for key in keys}) or fitted
    if fitted and not fitted.get("for_passages"):
        flat["verifier.passage_words"] = None
    if fitted and "/" in (fitted.get("model") or ""):  # a hub name, so a bare encoder
        flat["verifier.word_head"] = False
    return flatten(flat | {_CALIBRATION: fitted})


def models_settings(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a run's `models` folder."""
    stored = _FIRST_MODELS | manifest["settings"]
    return settings(_FIRST_RELEASE | stored if manifest["format"] == 1 else stored)


def verifier_manifest(stored: Mapping[str, Any]) -> Mapping[str, Any]:
    if stored["format"] > 1:
        return stored
    slots = {"any": stored.get("calibration"), "fever": stored.get("fever_calibration")}
    found = {name: calibration(numbers) for name, numbers in slots.items() if numbers}
    return {**stored, "calibrations": {name: own for name, own in found.items() if own}}


def settings_for_verifier(reference: str) -> Mapping[str, Any]:
    """A verifier's folder that names no version of dream was trained on lone sentences."""
    with suppress(OSError, ValueError, TypeError):  # loading it reports the damage
        manifest = (Location.of(reference) / "manifest.json").read_json()
        if "trained" in manifest and "dream" not in manifest:
            return _FIRST_RELEASE
    return {}


def summary(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A run's summary. Where the first release searched an index, `claim_kind` stays unknown."""
    found, tree = dict(stored), stored.get("settings")
    if tree and "job" not in stored:
        found["job"] = _job(stored)
    if (counts := stored.get("verdict_counts")) and NO_CLAIM not in counts:
        empty = min(stored.get("flag_counts", {}).get(_ASSERTS_NOTHING, 0), counts[SUPPORTS])
        found["verdict_counts"] = counts | {SUPPORTS: counts[SUPPORTS] - empty, NO_CLAIM: empty}
    if not tree or "head_version" in tree["verifier"]:
        return found
    found["settings"] = tree = {**tree, "verifier": _FIRST_VERIFIER | tree["verifier"]}
    if "judge" in tree:
        return found
    verifier = _nested(settings(_FIRST_RELEASE | flatten({"verifier": tree["verifier"]})))
    found["settings"] = {**tree, **verifier, "judge": {"use": "dream"}}
    if verify := stored.get("stages", {}).get("verify"):
        notes = {"judge": verify.get("class", "dream"), "is_free": "class" not in verify}
        found["stages"] = {**stored["stages"], "verify": notes | verify}
    if "stages" in stored and not tree["data"]["index"]:
        found.setdefault("claim_kind", "other")
    return found


def published(table: "pa.Table") -> "pa.Table":
    """Rows of a run's `verdicts` or `parents`, with those of `TELLING_COLUMNS` that it has."""
    import pyarrow.compute as pc

    names, is_empty = table.column_names, {}
    if "verdict" in names and "flags" in names:
        flags = pc.binary_join(table["flags"], " ")
        is_empty["verdict"] = pc.match_substring_regex(flags, rf"\b{_ASSERTS_NOTHING}\b")
    if "parent_verdict" in names and "parent_supported_share" in names:
        is_empty["parent_verdict"] = table["parent_supported_share"].is_null()
    for name, mask in is_empty.items():
        was_passed = pc.and_(mask, pc.equal(table[name].cast("string"), SUPPORTS))
        if pc.any(was_passed).as_py():
            column = pc.if_else(was_passed, NO_CLAIM, table[name])
            table = table.set_column(names.index(name), name, column)
    return table


def _job(summary: Mapping[str, Any]) -> dict[str, Any]:
    """The first release kept no such account."""
    data, trains = summary["settings"]["data"], list(summary.get("training", {}))
    checked = summary.get("input") if "stages" in summary else None
    inputs = {"training": data["train"], "evaluation": checked, "test": data["test"]}
    finished = datetime.fromisoformat(summary["finished"]).timestamp()
    return {
        "kind": "backfill" if checked and not trains else "run",
        "started": finished - summary.get("total_seconds", summary["seconds"]),
        # A relative path would name another file from here.
        "inputs": {use: s for use, s in inputs.items() if s and s.startswith(("/", "s3://"))},
        "index": data["index"] and {"path": data["index"]},
        "trains": trains,
        "baseline": summary.get("baseline"),
    }


def _nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        *sections, leaf = key.split(".")
        node = tree
        for name in sections:
            node = node.setdefault(name, {})
        node[leaf] = value
    return tree
