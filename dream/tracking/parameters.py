"""The settings that had a bearing on a job, and a name that says how they differ from a preset."""

import functools
import json
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath
from typing import Any

from dream.baselines.names import HEADS, PAIR_MODELS
from dream.config.judge import DREAM, rungs_in
from dream.config.loading import flatten, load_settings, preset_names
from dream.runtime.hashing import fingerprint
from dream.tracking.job import ABLATION, Job

_NAMED_CHANGES = 3
_CALIBRATION = "verifier.calibration"
ALL_STAGES = ("retrieve", "select", "figures", "parse", "graph", "verify")
# The stages that a training runs, to find its examples.
_STAGES_BEFORE = {"nsmn": 1, "selector": 2, "verifier": 6, "calibration": 6}


def _as_text(flat: Mapping[str, Any]) -> dict[str, str]:
    return {key: v if isinstance(v, str) else json.dumps(v) for key, v in flat.items()}


def with_effect(settings: Mapping[str, Any]) -> dict[str, str]:
    """Every setting that can change some job's result, by its dotted key."""
    others = ("engine", "tracking", "report")
    return _as_text(flatten({name: v for name, v in settings.items() if name not in others}))


def job_parameters(job: Job, stages: Collection[str], kind: str | None = None) -> dict[str, str]:
    """For a job that runs these built-in `stages` on this `kind` of claims, as far as is known."""
    if job.kind == ABLATION:  # its variants have them, each their own
        return {}
    rules, flat = _rules(job, set(stages), kind), flatten(job.settings)
    counts = {start: does for starts, does in rules.items() for start in starts.split()}
    found, unset = with_effect(job.settings), _presets()["default"]
    if numbers := [v for key, v in flat.items() if key.startswith(f"{_CALIBRATION}.")]:
        found[_CALIBRATION] = fingerprint(numbers)[:8]
    return {
        key: value
        for key, value in found.items()
        if counts[max(filter(key.startswith, counts), key=len)]
        and not (value in ("null", "[]", "{}") and value == unset.get(key, value))
    }


def _rules(job: Job, stages: set[str], kind: str | None) -> dict[str, object]:
    """Whether the settings that start so have an effect. The longest start decides."""
    value, trained = flatten(job.settings).get, set(job.trains)
    loops = {name for name in job.settings["train"] if value(f"train.{name}.enabled")}
    if len(trained) > 1:  # it may train any of them, and the settings say which
        trained &= loops & {"nsmn", "selector"} if job.index else set()
        trained |= {"verifier"} if loops & {"encoder", "graph"} else set()
    on_pairs, is_head = job.baseline in PAIR_MODELS, job.baseline in HEADS
    before = max((_STAGES_BEFORE.get(part, 0) for part in trained if not on_pairs), default=0)
    ran = stages | set(ALL_STAGES[:before])
    judge, graphs = "verify" in ran and value("judge.use", DREAM), value("graph.enabled", True)
    names = [rung["use"] for rung in rungs_in(judge)] if judge else []
    reads_sentences = kind and (kind != "other" or not value("verifier.passage_words"))
    fits_dream = "verifier" in trained and not job.baseline
    fits_graph = is_head or (fits_dream and "graph" in loops and value("verifier.graph_network"))
    return {
        "": ran,
        "data.": True,
        "data.fallback srl.cache_size srl.batch_tokens verifier.batch_tokens": False,
        f"judge.concurrency index.keep_hours pipeline. {_CALIBRATION}.": False,
        "claims.": trained != {"srl"},
        "documents. index.": value("data.corpus"),
        "retrieval. trust.": job.index and "retrieve" in ran,
        "retrieval.candidate": "retrieve" in ran,
        "retrieval.conflict_sources": "weigh" in ran,
        "selector.": "select" in ran,
        "srl.": "parse" in ran and graphs,
        "srl.model": "parse" in ran and graphs and value("srl.engine") != "dependency",
        "graph.": "graph" in ran and graphs,
        "graph.enabled": "graph" in ran,
        "judge.": judge and judge != DREAM,
        "judge.doubt_below": len(names) > 1,
        "verifier.": any(name.partition(":")[0] == DREAM for name in names),
        f"verifier.score_margin verifier.titles {_CALIBRATION}": judge,
        "verifier.passage_words verifier.figures": judge and kind and kind != "fever",
        "verifier.sentences verifier.brief": judge and reads_sentences,
        "verifier.graph_order": judge and reads_sentences and graphs,
        "verifier.roll_up.": "verify" in stages and value("claims.split") != "none",
        "train.": trained - {"calibration"},
        "train.nsmn.": "nsmn" in trained,
        "train.selector.": "selector" in trained,
        "train.srl. srl.encoder srl.dropout": "srl" in trained,
        "train.calibrate train.new_head": "verifier" in trained and not on_pairs,
        "train.encoder.": fits_dream and "encoder" in loops,
        "train.graph. verifier.residual verifier.node_size verifier.graph_layers": fits_graph,
        "baselines.": on_pairs,
    }


def finished_parameters(job: Job, summary: Mapping[str, Any]) -> dict[str, str]:
    """With the stages and the judge of the user's own, and the numbers of a new calibration."""
    stages = summary.get("stages", {})
    own = {name: stage for name, stage in stages.items() if "class" in stage}
    told = {name: {"class": s["class"], **s.get("parameters", {})} for name, s in own.items()}
    fitted = summary.get("training", {}).get("calibration", {}).get("fitted") or {}
    numbers = {key: value for key, value in fitted.items() if not isinstance(value, str)}
    made = _as_text(flatten(told, "stages.") | flatten(numbers, "fitted."))
    has_judge = job.settings["judge"]["use"] != DREAM
    ours = {name for name in stages if name not in own or (name == "verify" and has_judge)}
    return job_parameters(job, ours, summary.get("claim_kind", "any")) | made


def run_name(job: Job, parameters: Mapping[str, str]) -> str:
    """As in `march: fast, retrieval.pages=3`: the folder, the nearest preset, and the changes."""
    if job.variant:
        return job.variant
    named = {k: v for k, v in parameters.items() if not k.startswith(("data.", "judge.arg"))}
    changes = {
        preset: [key for key, value in named.items() if value != theirs.get(key, value)]
        for preset, theirs in _presets().items()
    }
    preset = min(changes, key=lambda name: (len(changes[name]), name != "default"))
    # Which columns were read tells runs apart least.
    keys = sorted(changes[preset], key=lambda key: key.startswith("claims."))
    words = [f"{k.split('.')[1]}={v}" for k, v in named.items() if k.endswith(".class")]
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
