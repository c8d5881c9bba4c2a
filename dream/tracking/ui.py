"""MLflow's web interface on the store that runs go to."""

import os
import sys
from typing import NoReturn

from dream.config.execution import TrackingSettings
from dream.runtime.places import data_home
from dream.tracking.client import connect, tracking_uri


def serve(settings: TrackingSettings, port: int) -> NoReturn:
    """Become the server, on loopback only."""
    connect(settings)
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", tracking_uri(settings), "--workers", "1"]
    command += ["--artifacts-destination", str(data_home() / "artifacts")]
    os.execve(
        sys.executable, command, {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ}
    )
