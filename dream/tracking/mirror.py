"""Copies a finished run folder into MLflow: one run, with a nested run for each stage."""

import json
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dream.config.execution import TrackingSettings
from dream.config.loading import flatten
from dream.hashing import fingerprint
from dream.location import Location
from dream.store.models import parts_in
from dream.store.run import (
    PREDICTIONS,
    REJECTS,
    REPORT,
    SUBMISSION,
    SUMMARY,
    RunFolder,
    fresh_speed,
)
from dream.tracking.client import connect, experiment_id

MODELS_ARTIFACT = "models"

_KEY_TAG = "dream.key"
_SECTIONS_WITHOUT_EFFECT = ("engine.", "tracking.", "report.")
_PARAMETERS_A_CALL = 100
_METRICS_A_CALL = 1000

Point = tuple[str, float, int]


def parameters(summary: Mapping[str, Any]) -> dict[str, str]:
    return {
        key: value if isinstance(value, str) else json.dumps(value)
        for key, value in flatten(summary["settings"]).items()
        if not key.startswith(_SECTIONS_WITHOUT_EFFECT)
    }


def run_key(run: RunFolder, summary: Mapping[str, Any]) -> str:
    """The same for a job that was resumed or repeated; different once settings or data are."""
    return fingerprint(
        str(run), summary["fingerprint"], parameters(summary), summary.get("metrics")
    )


def mirror(run: RunFolder, settings: TrackingSettings) -> dict[str, str]:
    """Returns the MLflow run's id, and the URI of its registered model if it trained one."""
    summary, client = run.summary(), connect(settings)
    key, experiment = run_key(run, summary), experiment_id(client, settings)
    stages = summary.get("stages", {})
    tags = {
        "dream.folder": str(run),
        "dream.version": summary["dream"],
        "dream.data_fingerprint": summary.get("data_fingerprint", summary["fingerprint"]),
        "dream.code_fingerprint": fingerprint([stage["fingerprint"] for stage in stages.values()]),
        **({"dream.baseline": summary["baseline"]} if "baseline" in summary else {}),
        **{
            f"dream.model.{n}": f"{m}@{r}"
            for n, (m, r) in enumerate(summary.get("models", {}).items())
        },
    }
    with _run(client, experiment, key, run.location.name, tags) as run_id:
        _log(client, run_id, _headline(summary), parameters(summary))
        parent = {"mlflow.parentRunId": run_id}
        for name, points in _steps(summary):
            with _run(client, experiment, fingerprint(key, name), name, parent) as step_id:
                _log(client, step_id, points, {})
        if confusion := summary.get("confusion"):
            client.log_dict(run_id, confusion, "confusion.json")
        for name in (SUMMARY, PREDICTIONS, REJECTS, REPORT, SUBMISSION):
            if (run / name).exists():
                with _local(run / name) as path:
                    client.log_artifact(run_id, str(path))
        logged = {"run_id": run_id}
        with _local(run.models) as path:
            if summary.get("training") or not parts_in(run.models):
                client.log_artifacts(run_id, str(path), MODELS_ARTIFACT)
        if summary.get("training"):
            logged["model"] = _register(client, run_id, settings.model_name)
    return logged


@contextmanager
def _run(client: Any, experiment: str, key: str, name: str, tags: dict[str, str]) -> Iterator[str]:
    found = client.search_runs([experiment], f"tags.`{_KEY_TAG}` = '{key}'", max_results=1)
    run = (
        found[0]
        if found
        else client.create_run(experiment, tags={_KEY_TAG: key, **tags}, run_name=name)
    )
    yield run.info.run_id
    client.set_terminated(run.info.run_id)


def _numbers(tree: Mapping[str, Any], prefix: str = "") -> list[Point]:
    return [
        (key, float(value), 0)
        for key, value in flatten(tree, prefix).items()
        if isinstance(value, int | float)
    ]


def _headline(summary: Mapping[str, Any]) -> list[Point]:
    counts = {name: summary.get(name) for name in ("claims", "verdicts", "rejects", "seconds")}
    stages = summary.get("stages", {})
    counts["claims_per_second"] = fresh_speed(summary)
    return [
        *_numbers(counts | summary.get("metrics", {})),
        *_numbers(summary.get("confidence", {}), "confidence."),
        *_numbers(summary.get("errors", {}), "errors."),
        *_numbers({name: stage["seconds"] for name, stage in stages.items()}, "stage_seconds."),
    ]


def training_results(tree: Any) -> Iterator[Mapping[str, Any]]:
    """Each fit's result, at whatever depth of a summary's `training`."""
    if isinstance(tree, Mapping) and "loss_curve" in tree:
        yield tree
    elif isinstance(tree, Mapping | list):
        for branch in tree.values() if isinstance(tree, Mapping) else tree:
            yield from training_results(branch)


def _steps(summary: Mapping[str, Any]) -> Iterator[tuple[str, list[Point]]]:
    for result in training_results(summary.get("training")):
        losses = [("loss", loss, int(step)) for step, loss in result["loss_curve"]]
        scores = [("validation", score, int(step)) for step, score in result["metric_curve"]]
        yield f"train {result['name']}", [*_numbers(result), *losses, *scores]
    for name, stage in summary.get("stages", {}).items():
        yield name, _numbers(stage)


def _log(client: Any, run_id: str, points: list[Point], settings: Mapping[str, str]) -> None:
    from mlflow.entities import Metric, Param

    now = int(time.time() * 1000)
    metrics = [Metric(name, value, now, step) for name, value, step in points]
    params = [Param(key, value) for key, value in settings.items()]
    for start in range(0, len(params), _PARAMETERS_A_CALL):
        client.log_batch(run_id, params=params[start : start + _PARAMETERS_A_CALL])
    for start in range(0, len(metrics), _METRICS_A_CALL):
        client.log_batch(run_id, metrics=metrics[start : start + _METRICS_A_CALL])


def _register(client: Any, run_id: str, name: str) -> str:
    from mlflow.exceptions import MlflowException

    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    versions = [v for v in client.search_model_versions(f"run_id = '{run_id}'") if v.name == name]
    source = f"{client.get_run(run_id).info.artifact_uri}/{MODELS_ARTIFACT}"
    version = versions[0] if versions else client.create_model_version(name, source, run_id)
    return f"models:/{name}/{version.version}"


@contextmanager
def _local(location: Location) -> Iterator[Path]:
    if not location.is_remote:
        yield location.path
        return
    with tempfile.TemporaryDirectory() as folder:
        location.copy_to(Location.of(folder) / location.name)
        yield Path(folder) / location.name
