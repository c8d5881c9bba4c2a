"""The settings that had a bearing on a job, and a name that says how they differ from a preset."""

import functools
import json
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath
from typing import Any

from dream.baselines.names import HEADS, PAIR_MODELS
from dream.config.loading import flatten, load_settings, preset_names
from dream.tracking.job import ABLATION, Job

CALIBRATIONS = ("verifier.calibration.",)

_SECTIONS_WITHOUT_EFFECT = ("engine.", "tracking.", "report.")
_NAMED_CHANGES = 3

# What a job must do for the settings that start so to count. The longest start decides, and
# settings that have none count whenever stages run.
_NEEDS = {
    start: need
    for need, starts in {
        "nothing does": "data.fallback srl.cache_size srl.batch_tokens verifier.batch_tokens",
        "any job": "data.",
        "read claims": "claims.",
        "build index": "documents. index.",
        "search": "retrieval. trust.",
        "retrieve": "retrieval.candidate",
        "select": "selector.",
        "parse": "srl.",
        "graph": "graph.",
        "verify": "verifier. judge.",
        "calibrate": " ".join(CALIBRATIONS),
        "weigh": "retrieval.conflict_sources",
        "roll up": "verifier.roll_up.",
        "train": "train.",
        "train nsmn": "train.nsmn.",
        "train selector": "train.selector.",
        "train srl": "train.srl. srl.encoder srl.dropout",
        "train verifier": "train.calibrate train.new_head",
        "train encoder": "train.encoder.",
        "train graph": "train.graph. verifier.residual verifier.node_size verifier.graph_layers",
        "train on pairs": "baselines.",
    }.items()
    for start in starts.split()
}
# Here null means "not used", where elsewhere it is a choice.
_NULL_IS_UNUSED = ("data.", "claims.", "documents.", "trust.", "judge.")
# The stages that a training runs, to find its examples.
_STAGES_BEFORE = {
    "nsmn": ("retrieve",),
    "selector": ("retrieve", "select"),
    "verifier": ("retrieve", "select", "parse", "graph", "verify"),
    "calibration": ("retrieve", "select", "parse", "graph", "verify"),
}
_SAME_SETTINGS = {"hop": "retrieve", "rescore": "select"}


def as_text(flat: Mapping[str, Any]) -> dict[str, str]:
    return {
        key: value if isinstance(value, str) else json.dumps(value) for key, value in flat.items()
    }


def with_effect(settings: Mapping[str, Any]) -> dict[str, str]:
    """Every setting that can change some job's result, by its dotted key."""
    flat = flatten(settings)
    return as_text({k: v for k, v in flat.items() if not k.startswith(_SECTIONS_WITHOUT_EFFECT)})


def job_parameters(job: Job, stages: Collection[str]) -> dict[str, str]:
    """For a job that runs these built-in `stages`. It may yet turn out to have run more."""
    if job.kind == ABLATION:  # its variants have them, each their own
        return {}
    doings = _doings(job, set(stages) - {"calibrate"})

    def counts(key: str, value: str) -> bool:
        start = max(filter(key.startswith, _NEEDS), key=len, default=None)
        is_unused = value == "[]" or (value == "null" and key.startswith(_NULL_IS_UNUSED))
        return _NEEDS.get(start or "", "run stages") in doings and not is_unused

    return {k: v for k, v in with_effect(job.settings).items() if counts(k, v)}


def finished_parameters(job: Job, summary: Mapping[str, Any]) -> dict[str, str]:
    """With the stages of the user's own, and the numbers of a calibration that it made."""
    stages = summary.get("stages", {})
    own = {name: stage for name, stage in stages.items() if "class" in stage}
    told = {name: {"class": s["class"], **s.get("parameters", {})} for name, s in own.items()}
    fitted = summary.get("training", {}).get("calibration", {}).get("fitted") or {}
    numbers = {key: value for key, value in fitted.items() if not isinstance(value, str)}
    made = as_text(flatten({"stages": told, "fitted": numbers}))
    found = job_parameters(job, stages.keys() - own.keys())
    return found | {key: value for key, value in made.items() if "." in key}


def _doings(job: Job, stages: Collection[str]) -> set[str]:
    if job.baseline in PAIR_MODELS:
        return {"any job", "read claims", "train", "train on pairs"}
    loops, trained = job.settings["train"], set(job.trains)
    if len(trained) > 1:  # it may train any of them, and the settings say which
        trained = {part for part in ("nsmn", "selector") if loops[part]["enabled"]}
        trained &= set(job.trains) if job.index else set()
        trained |= (
            {"verifier"} if loops["encoder"]["enabled"] or loops["graph"]["enabled"] else set()
        )
    ran = {_SAME_SETTINGS.get(name, name) for name in stages}
    ran.update(name for part in trained for name in _STAGES_BEFORE.get(part, ()))
    is_head = job.baseline in HEADS
    is_dream = "verifier" in trained and not is_head
    has_graph = loops["graph"]["enabled"] and job.settings["verifier"]["graph_network"]
    conditions = {
        "any job": True,
        "run stages": ran,
        "read claims": trained != {"srl"},
        "build index": job.settings["data"]["corpus"],
        "search": job.index and "retrieve" in ran,
        "roll up": "verify" in stages and job.settings["claims"]["split"] != "none",
        "train": trained - {"calibration"},
        "train encoder": is_dream and loops["encoder"]["enabled"],
        "train graph": is_head or (is_dream and has_graph),
    }
    return {*ran, *(f"train {part}" for part in trained), *(k for k, v in conditions.items() if v)}


def run_name(job: Job, parameters: Mapping[str, str]) -> str:
    """As in `march: fast, retrieval.pages=3`: the folder, the nearest preset, and the changes."""
    if job.variant:
        return job.variant
    named = {
        key: value
        for key, value in parameters.items()
        if not key.startswith(("data.", "pipeline.", *CALIBRATIONS))
    }
    changes = {
        preset: [key for key, value in named.items() if value != theirs.get(key, value)]
        for preset, theirs in _presets().items()
    }
    preset = min(changes, key=lambda name: (len(changes[name]), name != "default"))
    # Which columns were read tells runs apart least.
    keys = sorted(changes[preset], key=lambda key: key.startswith("claims."))
    words = [
        f"{k.removeprefix('stages.')[:-6]}={v}" for k, v in named.items() if k[-6:] == ".class"
    ]
    words += [f"{key}={_short(named[key])}" for key in keys]
    if len(words) > _NAMED_CHANGES + 1:
        words[_NAMED_CHANGES:] = [f"{len(words) - _NAMED_CHANGES} more"]
    if preset != "default" or not words:
        words.insert(0, preset)
    return f"{PurePosixPath(job.folder).name}: {', '.join(words)}"[:250]


@functools.cache
def _presets() -> dict[str, dict[str, str]]:
    return {n: with_effect(load_settings(n).model_dump(mode="json")) for n in preset_names()}


def _short(value: str) -> str:
    """A path's last name, or for a run's model that of the run."""
    names = value.rstrip("/").split("/")
    return (names[-3] if names[-2:-1] == ["models"] and names[:-2] else names[-1])[:48]
