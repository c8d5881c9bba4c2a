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


def silence_telemetry() -> None:
    """Call before importing Ray or MLflow: they read these once."""
    os.environ.update(QUIET_ENVIRONMENT)
