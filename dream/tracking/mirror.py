"""Completes a job's run in MLflow from its finished folder."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dream.config.loading import flatten
from dream.config.tracking import TrackingSettings
from dream.evaluation.labels import label_scores
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.store.models import parts_in, read_models
from dream.store.run import (
    PREDICTIONS,
    REJECTS,
    REPORT,
    SUBMISSION,
    SUMMARY,
    RunFolder,
    fresh_speed,
)
from dream.tracking.charts import confusion_chart, reliability_chart
from dream.tracking.datasets import Dataset, log_datasets, with_rows
from dream.tracking.entry import FINISHED, Entry, numbers
from dream.tracking.job import CHECKED, Job, finished_at
from dream.tracking.live import LiveRun
from dream.tracking.model import log_manifest, log_model
from dream.tracking.parameters import CALIBRATIONS, finished_parameters, run_name, with_effect
from dream.tracking.redaction import redacted
from dream.tracking.verdicts import log_verdicts

KEY_TAG = "dream.key"


def parameters(summary: Mapping[str, Any]) -> dict[str, str]:
    return with_effect(summary["settings"])


def run_key(run: RunFolder, summary: Mapping[str, Any]) -> str:
    """The same for a job that was resumed or repeated; different once settings or data are."""
    return fingerprint(
        str(run), summary["fingerprint"], parameters(summary), summary.get("metrics")
    )


def mirror(run: RunFolder, settings: TrackingSettings) -> dict[str, str]:
    """Returns the MLflow run's id, and the URI of its registered model if it trained one."""
    summary = run.summary()
    live = LiveRun(Job.of_finished(run, summary), settings, is_late=True)
    return complete(live, finished_at(summary))


def complete(live: LiveRun, ended: float, *, may_be_there: bool = True) -> dict[str, str]:
    """As `mirror`. If this result `may_be_there` already, that run is completed and no new one."""
    run = RunFolder(live.folder)
    summary = run.summary()
    key, job = run_key(run, summary), Job.of_finished(run, summary)
    if may_be_there and (found := live.experiment.find(KEY_TAG, key)):
        live.adopt(found[0])
    entry = live.entry
    is_new = entry.status != FINISHED
    if is_new:
        live.update(ended)
    settings = finished_parameters(job, summary, read_models(run.models))
    entry.log(_metrics(summary), settings, {KEY_TAG: key, **_tags(summary)})
    entry.rename(run_name(job, {k: v for k, v in settings.items() if _was_given(k, job)}))
    log_datasets(entry, _datasets(live, summary), job.index)
    for result in training_results(summary.get("training")):
        child = live.training_run(result, job.started)
        child.log(numbers(result), tags={"dream.validation": result.get("metric_name")})
        if child.status != FINISHED:
            child.end(FINISHED, min(ended, child.started + result.get("seconds", 0)))
    _log_figures(entry, summary)
    logged = {"run_id": entry.id, **_log_files(entry, run, summary, live.settings.model_name)}
    if is_new:
        live.end(FINISHED, ended)
    return logged


def _was_given(key: str, job: Job) -> bool:
    """A calibration that the job fitted is a result, and no part of its name."""
    return not (job.trains and key.startswith(CALIBRATIONS))


def _tags(summary: Mapping[str, Any]) -> dict[str, object]:
    stages, models = summary.get("stages", {}), summary.get("models", {})
    return {
        "dream.version": summary["dream"],
        "dream.claim_kind": summary.get("claim_kind"),
        "dream.data_fingerprint": summary.get("data_fingerprint", summary["fingerprint"]),
        "dream.code_fingerprint": fingerprint([stage["fingerprint"] for stage in stages.values()]),
        **{f"dream.model.{n}": f"{m}@{r}" for n, (m, r) in enumerate(models.items())},
    }


def _datasets(live: LiveRun, summary: Mapping[str, Any]) -> dict[str, Dataset]:
    if "claims" not in summary:
        return live.datasets
    # Claims from memory, or from a file that has changed, are known by what the stages read.
    digest = summary.get("data_fingerprint", summary["fingerprint"])
    return with_rows(
        {CHECKED: Dataset(summary["input"], digest, {})} | live.datasets, summary["claims"]
    )


def _metrics(summary: Mapping[str, Any]) -> dict[str, float]:
    counts = {name: summary.get(name) for name in ("claims", "verdicts", "rejects", "seconds")}
    stages, training = summary.get("stages", {}), summary.get("training", {})
    verdicts = summary.get("parents", summary).get("verdict_counts", {})
    total = sum(verdicts.values())
    found = {
        **counts,
        "claims_per_second": fresh_speed(summary),
        **summary.get("metrics", {}),
        **{name: summary.get(name, {}) for name in ("confidence", "errors")},
        **_label_scores(summary),
        "share": {verdict: count / total for verdict, count in verdicts.items() if total},
        "flags": summary.get("flag_counts", {}),
        "stage_seconds": {name: stage["seconds"] for name, stage in stages.items()},
        "stages": {
            name: {k: v for k, v in stage.items() if k not in ("seconds", "parameters")}
            for name, stage in stages.items()
        },
        "calibration": {k: v for k, v in training.get("calibration", {}).items() if k != "fitted"},
        "dev": training.get("selector", {}).get("dev", {}),
        "validation": {fit["name"]: fit.get("best_metric") for fit in training_results(training)},
    }
    return numbers(flatten(found))


def _label_scores(summary: Mapping[str, Any]) -> dict[str, Any]:
    """From the matrix, which is all that the first release's summaries have."""
    rows = summary.get("confusion", {}).items()
    pairs = Counter({(label, verdict): n for label, row in rows for verdict, n in row.items()})
    return label_scores(pairs) if pairs.total() else {}


def training_results(tree: Any) -> Iterator[Mapping[str, Any]]:
    """Each fit's result, at whatever depth of a summary's `training`."""
    if isinstance(tree, Mapping) and "loss_curve" in tree:
        yield tree
    elif isinstance(tree, Mapping | list):
        for branch in tree.values() if isinstance(tree, Mapping) else tree:
            yield from training_results(branch)


def _log_figures(entry: Entry, summary: Mapping[str, Any]) -> None:
    if confusion := summary.get("confusion"):
        entry.write("confusion.json", json.dumps(confusion, indent=2))
        entry.write("confusion.svg", confusion_chart(confusion))
    fitted = summary.get("training", {}).get("calibration", {})
    curves = {"This run": summary.get("confidence"), "Before": fitted.get("before")}
    curves["After"] = fitted.get("after")
    if series := {name: curve for name, curve in curves.items() if curve and curve.get("bins")}:
        entry.write("reliability.svg", reliability_chart(series))


def _log_files(
    entry: Entry, run: RunFolder, summary: Mapping[str, Any], model_name: str
) -> dict[str, str]:
    entry.write(SUMMARY, json.dumps(redacted(summary), indent=2))
    for name in (PREDICTIONS, REJECTS, REPORT, SUBMISSION):
        if (run / name).exists():
            with _local(run / name) as path:
                entry.client.log_artifact(entry.id, str(path))
    log_verdicts(entry, run)
    if summary.get("training") or not parts_in(run.models):
        log_manifest(entry, run.models)
    if not summary.get("training"):
        return {}
    with _local(run.models) as path:
        return {"model": log_model(entry, path, model_name, is_baseline="baseline" in summary)}


@contextmanager
def _local(location: Location) -> Iterator[Path]:
    if not location.is_remote:
        yield location.path
        return
    with tempfile.TemporaryDirectory() as folder:
        location.copy_to(Location.of(folder) / location.name)
        yield Path(folder) / location.name
