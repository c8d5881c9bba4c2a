"""MLflow's web interface on the store that runs go to."""

import os
import sys
from typing import NoReturn

from dream.config.tracking import TrackingSettings
from dream.runtime.places import data_home
from dream.tracking.client import connect, experiment_id, tracking_uri


def runs_page(settings: TrackingSettings, port: int) -> str:
    """The interface's first page is about traces of language models, and shows no runs."""
    experiment = experiment_id(connect(settings), settings)
    return f"http://127.0.0.1:{port}/#/experiments/{experiment}/runs?workflowType=machine_learning"


def serve(settings: TrackingSettings, port: int) -> NoReturn:
    """Become the server, on loopback only."""
    connect(settings)
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", tracking_uri(settings), "--workers", "1"]
    command += ["--artifacts-destination", str(data_home() / "artifacts")]
    os.execve(
        sys.executable, command, {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ}
    )
