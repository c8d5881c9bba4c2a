"""A job's run in MLflow, from its start to its end."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from dream import __version__
from dream.config.tracking import TrackingSettings
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.store.manifest import MANIFEST
from dream.tracking.datasets import Dataset, log_datasets, read_datasets
from dream.tracking.entry import FINISHED, KILLED, PARENT, RUNNING, Entry, Experiment, Table
from dream.tracking.job import ABLATION, CHECKED, Job
from dream.tracking.parameters import ALL_STAGES, job_parameters, run_name, with_effect

_PLACE, _JOB, _TRAINING = "dream.place", "dream.job", "dream.training"
ATTEMPTS, _ERROR, _PROGRESS = "dream.attempts", "dream.error", "dream.progress"
# Summed over the attempts. Its last point is the last sign of life.
_SECONDS = "running_seconds"
_HEARTBEAT_SECONDS = 60


def place_of(folder: Location) -> str:
    """Two folders that were made under one name, on two machines or in turn, are two places."""
    return fingerprint(str(folder), (folder / MANIFEST).stamp())


def end_abandoned(experiment: Experiment, place: str) -> list[Entry]:
    """The runs of a folder that no job holds. One that lost its whole machine still runs there."""
    entries = experiment.find(_PLACE, place)
    for entry in entries:
        if entry.status == RUNNING:
            beats = (beat.timestamp / 1000 for beat in entry.history(_SECONDS))
            _end(experiment, entry, KILLED, max(beats, default=0))
    return entries


def _end(experiment: Experiment, entry: Entry, status: str, at: float) -> None:
    for child in experiment.find(PARENT, entry.id):
        if child.status == RUNNING:
            child.end(status, at)
    entry.end(status, at)


class LiveRun:
    """`hear` what the job announces, and `update` MLflow now and then. Any update may fail."""

    def __init__(self, job: Job, settings: TrackingSettings, *, is_late: bool = False) -> None:
        self.job, self.settings, self._is_late = job, settings, is_late
        self.parent: LiveRun | None = None
        # Its end is on its way, and it may turn out to need no run.
        self.is_over = False
        self.folder = Location.of(job.folder)
        self._entry: Entry | None = None
        self._earlier_seconds, self._beat = 0.0, 0.0
        self._progress: str | None = None
        self._counts: dict[str, float] = {}
        # By fingerprint: what was last heard of it, and when it was `first` and `last` heard of.
        self._trainings: dict[str, dict[str, Any]] = {}
        self._training_now: str | None = None
        self._children: dict[str, Entry] = {}
        self._plan: Mapping[str, Any] = {}
        self._has_datasets = False

    @cached_property
    def experiment(self) -> Experiment:
        return Experiment(self.settings)

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        return read_datasets(self.job, is_late=self._is_late)

    @property
    def entry(self) -> Entry:
        """The run of an earlier attempt at this job, or else a new one."""
        if self._entry is None:
            self.adopt(self._resumed_or_new())
        assert self._entry
        return self._entry

    def adopt(self, entry: Entry) -> None:
        earlier = (b.value for b in entry.history(_SECONDS) if not self._is_of_this_attempt(b))
        self._earlier_seconds, self._entry = max(earlier, default=0), entry

    def _is_of_this_attempt(self, point: Any) -> bool:
        return point.timestamp / 1000 >= self.job.started

    def _resumed_or_new(self) -> Entry:
        job, place = self.job, place_of(self.folder)
        digests = {use: digest for use, (_, digest, _) in self.datasets.items()}
        key = fingerprint(job.kind, with_effect(job.settings), digests)
        tags = {
            "mlflow.user": job.user,
            "mlflow.source.name": f"dream {job.kind}",
            "mlflow.source.type": "JOB" if job.ray_job_id else "LOCAL",
            "mlflow.source.git.commit": job.commit,
            "dream.uncommitted_changes": job.has_uncommitted_changes or None,
            "dream.kind": job.kind,
            "dream.folder": job.folder,
            "dream.version": __version__,
            "dream.ray_job_id": job.ray_job_id,
            "dream.baseline": job.baseline,
            PARENT: self.parent and self.parent.entry.id,
            **({} if job.settings["data"]["corpus"] else self.index_tags()),  # or it is yet to come
        }
        for entry in end_abandoned(self.experiment, place):
            # An ablation that has finished can still gain variants.
            if entry.tags[_JOB] == key and (entry.status != FINISHED or job.kind == ABLATION):
                is_known = any(map(self._is_of_this_attempt, entry.history(_SECONDS)))
                entry.log(tags=tags | {ATTEMPTS: int(entry.tags[ATTEMPTS]) + (not is_known)})
                entry.untag(_ERROR)
                entry.resume()
                return entry
        name = run_name(job, job_parameters(job, ALL_STAGES if CHECKED in job.inputs else ()))
        ours = {_PLACE: place, _JOB: key, ATTEMPTS: 1}
        return self.experiment.create(name, job.started, tags | ours)

    def hear(self, kind: str, facts: Mapping[str, Any], at: float) -> None:
        if kind == "training":
            self._training_now = key = facts["fingerprint"]
            self._trainings.setdefault(key, {"first": at}).update(facts, last=at)
        elif kind == "plan":  # a later one is that of a run inside this one
            self._plan = self._plan or facts
        elif kind == "count":
            title, done, total, unit = (facts[key] for key in ("title", "done", "total", "unit"))
            self._progress = f"{title}: {done:,} of {total:,} {unit}" if total else title
            self._counts |= {"progress": done / total} if total else {}
            self._counts |= {"claims_checked": done} if title == "Checking claims" else {}
            self._training_now = self._training_now if unit == "steps" else None

    def update(self, at: float) -> None:
        entry, seconds, metrics = self.entry, self._seconds(at), dict(self._counts)
        if at - self._beat > _HEARTBEAT_SECONDS:
            metrics[_SECONDS], self._beat = seconds, at
        # Which stages run, and on how many claims, is known once the claims have been read.
        parameters = job_parameters(self.job, self._plan.get("stages", ()))
        if not self._has_datasets and (self._plan or CHECKED not in self.datasets):
            log_datasets(entry, self.datasets, self._plan.get("rows"))
            self._has_datasets = True
        entry.log(metrics, parameters, {_PROGRESS: self._progress}, int(seconds), at)
        for key, training in list(self._trainings.items()):
            child = self.training_run(training, training["first"])
            if key != self._training_now:
                child.end(FINISHED, self._trainings.pop(key)["last"])
            elif child.status != RUNNING:
                child.resume()

    def _seconds(self, at: float) -> float:
        return round(self._earlier_seconds + max(at - self.job.started, 0), 2)

    def index_tags(self) -> dict[str, object]:
        """As tags: the list of runs shows only one dataset of each, which should be the claims."""
        index = self.job.index or {}
        names = {"path": "index", "identity": "index_identity", "pages": "index_pages"}
        return {f"dream.{tag}": index.get(key) for key, tag in names.items()}

    def training_run(self, training: Mapping[str, Any], started: float) -> Entry:
        """The child run of one fit, with its curves so far. Variants that share a fit share it."""
        owner, name = self.parent or self, f"train {training['name']}"
        if (key := training.get("fingerprint", name)) not in owner._children:
            known = self.experiment.find(PARENT, owner.entry.id)
            same = [c for c in known if c.tags.get(_TRAINING, c.name == name and key) == key]
            tags = {PARENT: owner.entry.id, _TRAINING: key, "mlflow.user": self.job.user}
            name += f": {self.job.variant}" if self.parent else ""
            owner._children[key] = same[0] if same else self.experiment.create(name, started, tags)
        child = owner._children[key]
        child.log_curve("loss", training.get("loss_curve", []))
        child.log_curve("validation", training.get("metric_curve", []))
        return child

    def end(
        self,
        at: float,
        status: str = FINISHED,
        error: str | None = None,
        tables: Mapping[str, Table] = {},
    ) -> None:
        """`error` is "KIND: message", and may quote a claim. `tables` are by file."""
        entry, seconds = self.entry, self._seconds(at)
        if status != FINISHED:
            self.update(at)
        else:
            entry.untag(_PROGRESS)
        for file, rows in tables.items():
            entry.log_table(file, rows)
        log_datasets(entry, self.datasets)  # MLflow keeps the first size that it hears of each
        done = {"progress": 1.0} if status == FINISHED and "progress" in entry.metrics else {}
        tags = {_ERROR: error if entry.takes_texts else error and error.partition(":")[0]}
        entry.log({_SECONDS: seconds, **done}, tags=tags, step=int(seconds), at=at)
        _end(self.experiment, entry, status, at)

    def discard(self, at: float) -> None:
        """The job made nothing new, and the run of the one that it repeated stands for it."""
        if self._entry:
            self.end(at)
            self.entry.client.delete_run(self.entry.id)
