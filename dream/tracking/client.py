"""Which MLflow store is meant, what it may be sent, and a client that gives up soon on it."""

import functools
import logging
import os
import re
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import nullcontext
from typing import Any, NoReturn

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

_LOCAL = re.compile(r"sqlite|file:|(?!databricks)[^:]*$")
_DATABASE = re.compile(r"(postgresql|mysql|mssql)[+:]")
# By store, when it last failed to answer.
_silent_at: dict[str, float] = {}


def tracking_uri(settings: TrackingSettings) -> str:
    named = settings.uri or os.environ.get("MLFLOW_TRACKING_URI")
    return named or f"sqlite:///{data_home() / 'mlflow.db'}"


def is_local(uri: str) -> bool:
    return bool(_LOCAL.match(uri))


def is_server(uri: str) -> bool:
    """Plug-ins bring schemes of their own, such as SageMaker's `arn:` and `azureml:`."""
    return not (is_local(uri) or _DATABASE.match(uri))


def sends_texts(settings: TrackingSettings) -> bool:
    """On a shared machine, somebody else may have set the environment."""
    is_chosen = bool(settings.uri) or is_local(tracking_uri(settings))
    return is_chosen if settings.texts is None else settings.texts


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
        return mlflow.MlflowClient(uri, os.environ.get("MLFLOW_REGISTRY_URI") or uri)


class ImpatientClient:
    """A call to a store elsewhere gets ten seconds, unless it moves files.

    MLflow's own limits hold for each of several tries, and not at all for a database.
    """

    def __init__(self, settings: TrackingSettings) -> None:
        load_mlflow()
        self._uri = tracking_uri(settings)
        self._client = self._call(connect, settings)

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._client, name)
        return method if "artifact" in name else functools.partial(self._call, method)

    def _call(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        if is_local(self._uri):
            return function(*arguments, **keywords)
        answer: Future[Any] = Future()
        seconds = float(os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"]) / 3

        def ask() -> None:
            try:
                answer.set_result(function(*arguments, **keywords))
            except Exception as error:
                answer.set_exception(error)

        if time.monotonic() > _silent_at.get(self._uri, -AWAY_SECONDS) + AWAY_SECONDS:
            threading.Thread(target=ask, daemon=True).start()
            if wait([answer], seconds).done:
                return answer.result()
            _silent_at[self._uri] = time.monotonic()
        raise TimeoutError(f"no answer within {seconds:g} s")


def serve_interface(settings: TrackingSettings, port: int) -> NoReturn:
    """Become MLflow's web server, on loopback only."""
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", tracking_uri(settings), "--workers", "1"]
    command += ["--artifacts-destination", str(data_home() / "artifacts")]
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ}
    os.execve(sys.executable, command, environment)
