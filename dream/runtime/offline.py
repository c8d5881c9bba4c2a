"""The environment that keeps our libraries from contacting anyone the user did not name."""

import os

QUIET_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Ray sends one report even when reports are disabled, unless this is not a URL.
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}

# Ray's daemons run with a private HOME. This names the real one to the processes that they start.
USER_HOME = "DREAM_USER_HOME"


def silence_telemetry() -> None:
    """Call before importing Ray or MLflow: they read these once."""
    os.environ.update(QUIET_ENVIRONMENT)


def restore_home() -> None:
    """Give a job or worker the user's home back, with its credentials and caches."""
    if home := os.environ.pop(USER_HOME, None):
        os.environ["HOME"] = home
