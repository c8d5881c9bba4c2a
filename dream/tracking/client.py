"""Which MLflow store is meant, and a client for it that gives up soon on a dead server."""

import functools
import logging
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import nullcontext
from typing import Any

from filelock import FileLock

from dream.config.tracking import TrackingSettings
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
# How long a store that did not answer is left alone. Chosen by judgement.
AWAY_SECONDS = 30


def default_store() -> str:
    return f"sqlite:///{data_home() / 'mlflow.db'}"


def tracking_uri(settings: TrackingSettings) -> str:
    return settings.uri or os.environ.get("MLFLOW_TRACKING_URI") or default_store()


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://", "databricks"))


def load_mlflow() -> Any:
    silence_telemetry()
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    with without_collecting():
        import mlflow

    for chatty in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    return mlflow


def connect(settings: TrackingSettings) -> Any:
    mlflow, uri = load_mlflow(), tracking_uri(settings)
    data_home().mkdir(parents=True, exist_ok=True)
    # Of two jobs that made the tables at once, one would fail.
    with FileLock(data_home() / ".mlflow.lock") if uri.startswith("sqlite") else nullcontext():
        return mlflow.MlflowClient(tracking_uri=uri, registry_uri=uri)


def impatient_client(settings: TrackingSettings) -> Any:
    """Like `connect`, but a call to a store elsewhere gets ten seconds, unless it moves files."""
    uri = tracking_uri(settings)
    if uri.startswith(("sqlite", "file:")) or not (is_server(uri) or "://" in uri):
        return connect(settings)
    return _Impatient(settings)


class _Impatient:
    """MLflow's own limits hold for each of several tries, and not at all for a database."""

    # By store, when it last failed to answer.
    _silent_at: dict[str, float] = {}  # noqa: RUF012 - it is meant to be shared

    def __init__(self, settings: TrackingSettings) -> None:
        load_mlflow()
        self._uri = tracking_uri(settings)
        # An upload gets the whole of it, for each try.
        self._seconds = float(os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"]) / 3
        self._client = self._call(connect, settings)

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._client, name)
        return method if "artifact" in name else functools.partial(self._call, method)

    def _call(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        answer: Future[Any] = Future()

        def ask() -> None:
            try:
                answer.set_result(function(*arguments, **keywords))
            except Exception as error:
                answer.set_exception(error)

        if time.monotonic() > self._silent_at.get(self._uri, -AWAY_SECONDS) + AWAY_SECONDS:
            threading.Thread(target=ask, daemon=True).start()
            if wait([answer], self._seconds).done:
                return answer.result()
            self._silent_at[self._uri] = time.monotonic()
        raise TimeoutError(f"no answer within {self._seconds:g} s")


def experiment_id(client: Any, settings: TrackingSettings) -> str:
    from mlflow.exceptions import MlflowException

    if found := client.get_experiment_by_name(settings.experiment):
        return found.experiment_id
    # Without a server, MLflow would put artifacts below the current folder, which may not last.
    artifacts = None if is_server(tracking_uri(settings)) else (data_home() / "artifacts").as_uri()
    try:
        return client.create_experiment(settings.experiment, artifact_location=artifacts)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
        return client.get_experiment_by_name(settings.experiment).experiment_id
