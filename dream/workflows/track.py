"""Keeps a job's run in MLflow. The run folder is the record, so a failure here loses nothing."""

import logging
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from dream.config.tracking import TrackingSettings
from dream.errors import DreamError, InputError
from dream.runtime.hashing import fingerprint
from dream.runtime.progress import listening
from dream.store.lock import holder
from dream.store.run import RECEIPT, RunFolder
from dream.tracking.client import tracking_uri
from dream.tracking.entry import FAILED, KILLED
from dream.tracking.job import Job
from dream.tracking.link import Link
from dream.tracking.live import end_abandoned, open_experiment, place_of
from dream.tracking.mirror import mirror, parameters, run_key
from dream.tracking.parameters import with_effect
from dream.tracking.redaction import in_a_line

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


@contextmanager
def followed(job: Job, settings: TrackingSettings, parent: Link | None = None) -> Iterator[Link]:
    """The run ends as failed or killed if the block does. The caller finishes it."""
    link = Link(job, settings, parent)
    try:
        with listening(link.hear):
            yield link
    except Exception as error:
        with warning_if_refused():
            link.abort(FAILED, in_a_line(error))
        raise
    except BaseException:
        if link.has_begun:
            with warning_if_refused():
                link.abort(KILLED, None)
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
    if receipt(run, settings):
        with warning_if_refused():
            link.discard()
    else:
        with warning_if_refused(_how_to_retry(run)):
            _record(run, settings, link.finish)


def _is_repeat(run: RunFolder, job: Job) -> bool:
    try:
        return parameters(run.summary()) == with_effect(job.settings)
    except (InputError, KeyError):
        return False


def _record(
    run: RunFolder, settings: TrackingSettings, log: Callable[[], Mapping[str, str]]
) -> dict[str, Any]:
    logged = {"key": _key(run, settings), **log()}
    (run / RECEIPT).write_json(logged)
    return logged


def mirror_run(run: RunFolder, settings: TrackingSettings) -> dict[str, Any]:
    """For a job that has ended. If it did not finish, a run that it left running is ended too."""
    try:
        if not run.is_finished and not holder(run.location):
            end_abandoned(open_experiment(settings), place_of(run.location))
        return _record(run, settings, lambda: mirror(run, settings))
    except DreamError:
        raise
    except Exception as error:
        raise DreamError(f"MLflow did not take the run: {in_a_line(error)}") from error


def track(run: RunFolder, settings: TrackingSettings) -> None:
    if settings.enabled and not receipt(run, settings):
        with warning_if_refused(_how_to_retry(run)):
            _record(run, settings, lambda: mirror(run, settings))


def _how_to_retry(run: RunFolder) -> str:
    return f". The results are whole; `dream track {shlex.quote(str(run))}` tries again"


@contextmanager
def warning_if_refused(advice: str = "", what: str = "run") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logger.warning("MLflow did not take the %s (%s)%s", what, in_a_line(error), advice)
