"""Which MLflow store is meant, and a client for it that gives up soon on a dead server."""

import logging
import os
from typing import Any

from dream.config.execution import TrackingSettings
from dream.runtime.loading import without_collecting
from dream.runtime.offline import silence_telemetry
from dream.runtime.places import data_home

# With MLflow's own values, every call to a dead server takes about four minutes.
_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def default_store() -> str:
    return f"sqlite:///{data_home() / 'mlflow.db'}"


def tracking_uri(settings: TrackingSettings) -> str:
    return settings.uri or os.environ.get("MLFLOW_TRACKING_URI") or default_store()


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://", "databricks"))


def connect(settings: TrackingSettings) -> Any:
    silence_telemetry()
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    with without_collecting():
        import mlflow

    for chatty in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    uri = tracking_uri(settings)
    data_home().mkdir(parents=True, exist_ok=True)
    return mlflow.MlflowClient(tracking_uri=uri, registry_uri=uri)


def experiment_id(client: Any, settings: TrackingSettings) -> str:
    if found := client.get_experiment_by_name(settings.experiment):
        return found.experiment_id
    # Without a server, MLflow would put artifacts below the current folder, which may not last.
    artifacts = None if is_server(tracking_uri(settings)) else (data_home() / "artifacts").as_uri()
    return client.create_experiment(settings.experiment, artifact_location=artifacts)
