"""Keeps a job's run in MLflow. The run folder is the record, so a failure here loses nothing."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from dream.config.tracking import TrackingSettings
from dream.errors import DreamError, InputError
from dream.runtime.hashing import fingerprint
from dream.runtime.progress import listening
from dream.runtime.redaction import in_a_line, redacted
from dream.store.lock import holder
from dream.store.run import RECEIPT, RunFolder
from dream.tracking.client import is_local, sends_texts, tracking_uri
from dream.tracking.entry import FAILED, KILLED, Experiment
from dream.tracking.job import Job
from dream.tracking.link import Link
from dream.tracking.live import LiveRun, end_abandoned, place_of
from dream.tracking.mirror import complete, mirror, run_key
from dream.tracking.parameters import with_effect

logger = logging.getLogger(__name__)


def receipt(run: RunFolder, settings: TrackingSettings) -> dict[str, Any] | None:
    """The MLflow run and model, if this very result has been mirrored to this very store."""
    try:
        found = (run / RECEIPT).read_json()
    except (FileNotFoundError, ValueError):
        return None
    return found if found["key"] == _key(run, settings) else None


def _key(run: RunFolder, settings: TrackingSettings) -> str:
    return fingerprint(run_key(run, run.summary()), tracking_uri(settings), settings.experiment)


def destination(settings: TrackingSettings) -> str:
    store = f"MLflow at {redacted(tracking_uri(settings))}"
    if sends_texts(settings):
        return f"{store} gets figures, claims, evidence and trained models"
    return f"{store} gets figures only; --set tracking.texts=true adds texts and trained models"


@contextmanager
def followed(job: Job, settings: TrackingSettings, parent: Link | None = None) -> Iterator[Link]:
    """The run ends as failed or killed if the block does. The caller finishes it."""
    link = Link(job, settings, parent)
    if not (parent or is_local(tracking_uri(settings))):
        # Somebody who did not name the server must hear of it, also from Python.
        logger.log(logging.INFO if settings.uri else logging.WARNING, destination(settings))
    try:
        with listening(link.hear):
            yield link
    except Exception as error:
        cause = f"{type(error).__name__}: {in_a_line(error)}"
        with warning_if_refused():
            link.close(LiveRun.end, status=FAILED, error=cause)
        raise
    except BaseException:
        if link.has_begun:
            with warning_if_refused():
                link.close(LiveRun.end, status=KILLED)
        raise


@contextmanager
def tracked(
    run: RunFolder, job: Job, settings: TrackingSettings, parent: Link | None = None
) -> Iterator[None]:
    """Follow a job that finishes `run`. One that repeats the last is followed once it has work."""
    if not settings.enabled:
        yield
        return
    with followed(job, settings, parent) as link:
        if not _is_repeat(run, job):
            with suppress(OSError):  # the end tries again, and warns
                link.begin()
        yield
    logged, quoted = receipt(run, settings), shlex.quote(str(run))
    with warning_if_refused(f". The results are whole; `dream track {quoted}` tries again"):
        if not logged:
            _record(run, settings, link.close(complete, may_be_there=not link.has_begun))
            return
        if link.has_begun:
            link.close(LiveRun.discard)
        if sends_texts(settings) and not logged.get("texts", True):
            mirror_run(run, settings)


def _is_repeat(run: RunFolder, job: Job) -> bool:
    try:
        return with_effect(run.summary()["settings"]) == with_effect(job.settings)
    except (InputError, KeyError):
        return False


def _record(run: RunFolder, settings: TrackingSettings, logged: dict[str, Any]) -> dict[str, Any]:
    if (name := logged["experiment"]) != settings.experiment:
        logger.warning("MLflow's experiment was deleted, so the run is in a new one, %s", name)
    (run / RECEIPT).write_json({"key": _key(run, settings), **logged})
    return logged


def mirror_run(run: RunFolder, settings: TrackingSettings) -> dict[str, Any]:
    """For a job that has ended. If it did not finish, a run that it left running is ended too."""
    try:
        if not run.is_finished and not holder(run.location):
            end_abandoned(Experiment(settings), place_of(run.location))
        return _record(run, settings, mirror(run, settings))
    except DreamError:
        raise
    except Exception as error:
        raise DreamError(f"MLflow did not take the run: {in_a_line(error)}") from error


@contextmanager
def warning_if_refused(advice: str = "", what: str = "run") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logger.warning("MLflow did not take the %s (%s)%s", what, in_a_line(error), advice)
