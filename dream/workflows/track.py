"""Mirrors a run to MLflow. The run folder is the record, so a failure here loses nothing."""

import logging
import shlex
from typing import Any

from dream.config.execution import TrackingSettings
from dream.hashing import fingerprint
from dream.store.run import RECEIPT, RunFolder
from dream.tracking.client import tracking_uri
from dream.tracking.mirror import mirror, run_key

logger = logging.getLogger(__name__)


def receipt(run: RunFolder, settings: TrackingSettings) -> dict[str, Any] | None:
    """The MLflow run and model, if this very result has been mirrored to this very store."""
    file = run / RECEIPT
    found = file.read_json() if file.exists() else None
    return found if found and found["key"] == _key(run, settings) else None


def _key(run: RunFolder, settings: TrackingSettings) -> str:
    return fingerprint(run_key(run, run.summary()), tracking_uri(settings), settings.experiment)


def mirror_run(run: RunFolder, settings: TrackingSettings) -> dict[str, Any]:
    logged = {"key": _key(run, settings), **mirror(run, settings)}
    (run / RECEIPT).write_json(logged)
    return logged


def track(run: RunFolder, settings: TrackingSettings) -> None:
    if not settings.enabled or receipt(run, settings):
        return
    try:
        mirror_run(run, settings)
    except Exception as error:
        logger.warning(
            "MLflow did not take the run (%s). The results are whole; `dream track %s` tries again",
            " ".join(str(error).split())[:200],
            shlex.quote(str(run)),
        )
