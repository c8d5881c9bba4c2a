"""Completes a job's run in MLflow from its finished folder."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from dream.config.loading import flatten
from dream.config.tracking import TrackingSettings
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.runtime.redaction import redacted
from dream.store.manifest import MANIFEST
from dream.store.models import parts_in
from dream.store.run import RESULTS, SUMMARY, RunFolder, fresh_speed, seconds_per_claim
from dream.tracking.charts import confusion_chart, reliability_chart
from dream.tracking.datasets import Dataset, log_datasets
from dream.tracking.entry import FINISHED, Entry
from dream.tracking.job import CHECKED, Job
from dream.tracking.live import ATTEMPTS, LiveRun
from dream.tracking.model import log_model
from dream.tracking.parameters import finished_parameters, run_name, with_effect

KEY_TAG = "dream.key"

# These explain a verdict, and are most of its bytes.
_LEFT_OUT = ("graph", "attention", "logits", "rungs", "statement", "evidence_read")
_OF_EVIDENCE = {name: f"evidence_{name}" for name in ("precision", "recall", "f1")}


def run_key(run: RunFolder, summary: Mapping[str, Any]) -> str:
    """The same for a job that was resumed or repeated; different once settings or data are."""
    settings = with_effect(summary["settings"])
    return fingerprint(str(run), summary["fingerprint"], settings, summary.get("metrics"))


def mirror(run: RunFolder, settings: TrackingSettings) -> dict[str, Any]:
    summary = run.summary()
    live = LiveRun(Job.of_finished(run, summary), settings, is_late=True)
    return complete(live, datetime.fromisoformat(summary["finished"]).timestamp())


def complete(live: LiveRun, at: float, may_be_there: bool = True) -> dict[str, Any]:
    """Returns what the run's receipt holds. If this result is there already, no run is added."""
    run = RunFolder(live.folder)
    summary = run.summary()
    key, live.job = run_key(run, summary), Job.of_finished(run, summary)
    if may_be_there and (found := live.experiment.find(KEY_TAG, key)):
        live.adopt(found[0])
    entry, job = live.entry, live.job
    if is_new := entry.status != FINISHED:
        live.update(at)
    settings = finished_parameters(job, summary)
    entry.log(_metrics(summary), settings, {KEY_TAG: key, **_tags(summary), **live.index_tags()})
    # Its duration, which the list of runs shows, says nothing of its speed.
    is_short = _has_reused(summary) and entry.tags.get(ATTEMPTS) == "1" and not job.variant
    entry.rename(run_name(job, settings) + " (reused)" * is_short)
    # Claims from memory, or from a file that has changed, are known by what the stages read.
    digest = summary.get("data_fingerprint", summary["fingerprint"])
    checked: dict[str, Dataset] = (
        {CHECKED: (summary["input"], digest, {})} if "claims" in summary else {}
    )
    log_datasets(entry, checked | live.datasets, summary.get("claims"))
    for result in _fits(summary.get("training")):
        child = live.training_run(result, job.started)
        child.log(_numbers(result), tags={"dream.validation": result.get("metric_name")})
        if child.status != FINISHED:
            child.end(FINISHED, min(at, child.started + result.get("seconds", 0)))
    _log_figures(entry, summary)
    logged = {"run_id": entry.id, "experiment": live.experiment.name, "texts": entry.takes_texts}
    if entry.takes_texts:
        _log_rows(entry, run)
    changed = [result for result in summary.get("training", {}).values() if not result.get("kept")]
    is_trained = entry.takes_texts and changed
    if is_trained or not parts_in(run.models):
        entry.write(f"models/{MANIFEST}", json.dumps(redacted((run.models / MANIFEST).read_json())))
    if is_trained:
        with _local(run.models) as path:
            logged["model"] = log_model(entry, path, live.settings.model_name, bool(job.baseline))
    if is_new:
        live.end(at)
    return logged


def _has_reused(summary: Mapping[str, Any]) -> bool:
    return any(stage["rows_reused"] for stage in summary.get("stages", {}).values())


def _tags(summary: Mapping[str, Any]) -> dict[str, object]:
    stages, models = summary.get("stages", {}), summary.get("models", {})
    return {
        "dream.version": summary["dream"],
        "dream.claim_kind": summary.get("claim_kind"),
        "dream.calibrated_on": stages.get("verify", {}).get("calibrated_on"),
        "dream.data_fingerprint": summary.get("data_fingerprint", summary["fingerprint"]),
        "dream.code_fingerprint": fingerprint([stage["fingerprint"] for stage in stages.values()]),
        **{f"dream.model.{n}": f"{m}@{r}" for n, (m, r) in enumerate(models.items())},
    }


def with_plain_names(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """FEVER's scorer does not say that its precision, recall and F1 are the evidence's."""
    return {_OF_EVIDENCE.get(name, name): value for name, value in metrics.items()}


def _metrics(summary: Mapping[str, Any]) -> dict[str, float]:
    stages, training = summary.get("stages", {}), summary.get("training", {})
    metrics, cost = summary.get("metrics", {}), seconds_per_claim(summary)
    named = ("claims", "verdicts", "rejects", "failing_share", "confidence", "errors", "by_label")
    found = {
        **{name: summary.get(name) for name in named},
        **(with_plain_names(metrics) if stages else metrics),
        "claims_per_second": fresh_speed(summary),
        "seconds_per_claim": {"all": sum(cost.values()), **cost} if cost else None,
        "flags": summary.get("flag_counts"),
        "stages": {
            name: {k: v for k, v in stage.items() if k not in ("seconds", "parameters")}
            for name, stage in stages.items()
        },
        "calibration": {k: v for k, v in training.get("calibration", {}).items() if k != "fitted"},
        "dev": with_plain_names(training.get("selector", {}).get("dev", {})),
        "validation": {fit["name"]: fit.get("best_metric") for fit in _fits(training)},
    }
    if not _has_reused(summary):  # or they would flatter it
        times = {name: stage["seconds"] for name, stage in stages.items()}
        found |= {"seconds": summary.get("seconds"), "stage_seconds": times}
    split = {"share_of_sentences": summary, "share_of_whole_rows": summary.get("parents")}
    for name, counted in (split if "parents" in summary else {"share": summary}).items():
        if total := sum((counts := (counted or {}).get("verdict_counts", {})).values()):
            found[name] = {verdict: count / total for verdict, count in counts.items()}
    return _numbers(found)


def _numbers(tree: Mapping[str, Any]) -> dict[str, float]:
    return {k: float(v) for k, v in flatten(tree).items() if isinstance(v, int | float)}


def _fits(tree: Any) -> Iterator[Mapping[str, Any]]:
    """Each fit's result, at whatever depth of a summary's `training`."""
    if isinstance(tree, Mapping) and "loss_curve" in tree:
        yield tree
    elif isinstance(tree, Mapping | list):
        for branch in tree.values() if isinstance(tree, Mapping) else tree:
            yield from _fits(branch)


def _log_figures(entry: Entry, summary: Mapping[str, Any]) -> None:
    entry.write(SUMMARY, json.dumps(summary, indent=2))
    if confusion := summary.get("confusion"):
        entry.write("confusion.json", json.dumps(confusion, indent=2))
        entry.write("confusion.svg", confusion_chart(confusion))
    fitted = summary.get("training", {}).get("calibration", {})
    curves = {"This run": summary.get("confidence"), "Before": fitted.get("before")}
    curves["After"] = fitted.get("after")
    if series := {name: curve for name, curve in curves.items() if curve and curve.get("bins")}:
        entry.write("reliability.svg", reliability_chart(series))


def _log_rows(entry: Entry, run: RunFolder) -> None:
    """With the verdicts, so that the run can be compared once its folder is gone."""
    for file in filter(Location.exists, (run / name for name in RESULTS)):
        with _local(file) as path:
            entry.client.log_artifact(entry.id, str(path))
    for file in run.verdict_files():
        with file.open() as stream, tempfile.TemporaryDirectory() as folder:
            parquet = pq.ParquetFile(stream)
            names = [n for n in parquet.schema_arrow.names if n not in (*_LEFT_OUT, "evidence")]
            names += [f"evidence.list.element.{field}" for field in ("page", "line")]
            pq.write_table(parquet.read(names), f"{folder}/{file.name}", compression="zstd")
            entry.client.log_artifacts(entry.id, folder, run.verdicts.name)


@contextmanager
def _local(location: Location) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        if location.is_remote:
            location.copy_to(location := Location.of(folder) / location.name)
        yield location.path
