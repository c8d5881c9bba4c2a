"""What is known of a job when it starts: who runs which code on what. Its summary keeps this."""

from __future__ import annotations

import functools
import getpass
import json
import os
import subprocess
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import dream
from dream.config import Settings
from dream.errors import InputError
from dream.retrieval.generation import Generation
from dream.runtime.location import Location
from dream.runtime.redaction import redacted
from dream.store.run import RunFolder

ABLATION = "ablation"
# The uses of an input that the summary's counts and metrics are not about.
TRAINING, TRUST, TEST = "training", "trust", "test"
CHECKED = "evaluation"

_GIT_SECONDS = 2


@dataclass
class Job:
    folder: str
    # As JSON values, less secrets.
    settings: dict[str, Any]
    kind: str
    started: float
    # Each file, folder or glob that it reads, by its use.
    inputs: dict[str, str] = field(default_factory=dict)
    index: dict[str, Any] | None = None
    trains: list[str] = field(default_factory=list)
    baseline: str | None = None
    # Its name among the variants of an ablation.
    variant: str | None = None
    user: str | None = None
    commit: str | None = None
    has_uncommitted_changes: bool = False
    ray_job_id: str | None = None

    @classmethod
    def starting(
        cls,
        folder: Location,
        settings: Settings,
        reads: Iterable[str | None],
        index: str | Location | None = None,
        trains: Collection[str] = (),
        checks: bool = False,
        baseline: str | None = None,
        variant: str | None = None,
    ) -> Job:
        """A job that `trains` does so on the first of `reads`."""
        tree, (commit, has_changes) = redacted(settings.model_dump(mode="json")), _commit()
        return cls(
            str(folder),
            tree,
            _kind(trains, checks, baseline, tree),
            time.time(),
            _by_use(reads, tree, bool(trains)),
            describe_index(index or settings.data.index),
            list(trains),
            baseline,
            variant,
            _user(),
            commit,
            has_changes,
            _ray_job_id(),
        )

    @classmethod
    def of_finished(cls, run: RunFolder, summary: Mapping[str, Any]) -> Job:
        told = {name: v for name, v in summary["job"].items() if name in cls.__annotations__}
        return cls(str(run), summary["settings"], **told)

    def for_summary(self) -> dict[str, Any]:
        if self.index and self.settings["data"]["corpus"]:  # the job has built it since
            self.index = describe_index(self.index["path"])
        return {k: v for k, v in asdict(self).items() if k not in ("folder", "settings")}


def describe_index(index: str | Location | None) -> dict[str, Any] | None:
    if not index:
        return None
    described: dict[str, Any] = {"path": str(place := Location.of(index))}
    with suppress(InputError):
        if current := Generation.current(place):
            described |= {
                name: getattr(current, name) for name in ("identity", "pages", "sentences")
            }
    return described


def _kind(
    trains: Collection[str], checks: bool, baseline: str | None, settings: Mapping[str, Any]
) -> str:
    if checks and not baseline:
        return "run" if trains or settings["data"]["corpus"] else "backfill"
    return "calibrate" if "calibration" in trains else f"train {baseline or ' '.join(trains)}"


def _by_use(
    reads: Iterable[str | None], settings: Mapping[str, Any], trains: bool
) -> dict[str, str]:
    inputs: dict[str, str] = {}
    for number, source in enumerate(reads):
        if source:
            use = TEST if CHECKED in inputs else CHECKED
            use = TRUST if source == settings["trust"]["table"] else use
            inputs[TRAINING if trains and not number else use] = str(Location.of(source))
    return inputs


def _user() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None


@functools.cache
def _commit() -> tuple[str | None, bool]:
    """Of this checkout, or where dream is installed of the working folder; and if it is edited."""
    checkout = Path(dream.__file__).parents[1]
    git = ["git", "--no-optional-locks", "-C", checkout if (checkout / ".git").exists() else "."]
    run = functools.partial(subprocess.run, capture_output=True, text=True, timeout=_GIT_SECONDS)
    commit, has_changes = None, False
    with suppress(OSError, subprocess.SubprocessError):
        commit = run([*git, "rev-parse", "HEAD"], check=True).stdout.strip()
        has_changes = run([*git, "diff", "--quiet", "HEAD"]).returncode == 1
    return commit, has_changes


def _ray_job_id() -> str | None:
    """The id that `ray job submit` printed, and that `ray job logs` takes."""
    config = json.loads(os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR") or "{}")
    return config.get("metadata", {}).get("job_submission_id")
