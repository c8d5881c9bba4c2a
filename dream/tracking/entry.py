"""One run in MLflow. Telling it a thing again changes nothing, so any step can be repeated."""

from __future__ import annotations

import html
import json
import re
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dream.config.tracking import TrackingSettings
from dream.formats.files import without_surrogates
from dream.runtime.places import data_home
from dream.runtime.redaction import redacted
from dream.tracking.client import ImpatientClient, is_server, sends_texts, tracking_uri

RUNNING, FINISHED, FAILED, KILLED = "RUNNING", "FINISHED", "FAILED", "KILLED"
PARENT = "mlflow.parentRunId"

_OUR_NAME = "dream.name"
_DESCRIPTION = "mlflow.note.content"
_TABLES = "mlflow.loggedArtifacts"
# An interface that heeds it opens on the runs, and not on traces of language models.
_KIND = "mlflow.experimentKind"

Table = Sequence[Mapping[str, Any]]


def _name(key: str) -> str:
    """A user's stage may name its counters and parameters as MLflow would not."""
    return re.sub(r"[^\w. -]", "_", key)[:250]


def _text(value: object) -> str:
    return without_surrogates(redacted(str(value)))[:6000]


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]#]", r"\\\g<0>", html.escape(text, quote=False))


class Experiment:
    """A deleted one keeps its name, and somebody wanted it gone: runs then go to `NAME-2`."""

    def __init__(self, settings: TrackingSettings) -> None:
        self.client, self.settings = ImpatientClient(settings), settings
        self.name, number = settings.experiment, 1
        while (found := self._named(self.name)).lifecycle_stage != "active":
            self.name = f"{settings.experiment}-{(number := number + 1)}"
        self.id = found.experiment_id
        if found.tags.get(_KIND, "inferred").endswith("inferred"):
            self.client.set_experiment_tag(self.id, _KIND, "custom_model_development")

    def _named(self, name: str) -> Any:
        from mlflow.exceptions import MlflowException

        if found := self.client.get_experiment_by_name(name):
            return found
        # With no server, MLflow would put artifacts below the current folder, which may not last.
        is_served = is_server(tracking_uri(self.settings))
        artifacts = None if is_served else (data_home() / "artifacts").as_uri()
        try:
            return self.client.get_experiment(self.client.create_experiment(name, artifacts))
        except MlflowException:
            if found := self.client.get_experiment_by_name(name):  # another job was quicker
                return found
            raise

    def find(self, tag: str, value: str) -> list[Entry]:
        """The latest first. `value` is an id or a fingerprint."""
        runs = self.client.search_runs([self.id], f"tags.`{tag}` = '{value}'")
        return [Entry(self.client, run, self.settings) for run in runs]

    def create(self, name: str, started: float, tags: Mapping[str, object]) -> Entry:
        told = {key: _text(value) for key, value in tags.items() if value is not None}
        told[_OUR_NAME] = name = _text(name)
        run = self.client.create_run(self.id, round(started * 1000), told, name)
        return Entry(self.client, run, self.settings)


class Entry:
    def __init__(self, client: Any, run: Any, settings: TrackingSettings) -> None:
        self.client, self.id, self.artifact_uri = client, run.info.run_id, run.info.artifact_uri
        self.name, self.status = run.info.run_name, run.info.status
        self.started: float = run.info.start_time / 1000
        self.tags, self.parameters = dict(run.data.tags), dict(run.data.params)
        self.metrics = dict(run.data.metrics)
        self.takes_texts = sends_texts(settings)
        # The last step of each curve, where that is known.
        self._steps: dict[str, int] = {}

    def log(
        self,
        metrics: Mapping[str, float] = {},
        parameters: Mapping[str, str] = {},
        tags: Mapping[str, object] = {},
        step: int = 0,
        at: float | None = None,
    ) -> None:
        """A parameter keeps its first value: MLflow allows no other."""
        from mlflow.entities import Metric, Param, RunTag

        now = round((at or time.time()) * 1000)
        points = {_name(k): v for k, v in metrics.items() if self.metrics.get(_name(k)) != v}
        new = {_name(k): _text(v) for k, v in parameters.items() if _name(k) not in self.parameters}
        told = {k: _text(v) for k, v in tags.items() if v is not None}
        told = {k: v for k, v in told.items() if self.tags.get(k) != v}
        self.client.log_batch(
            self.id,
            [Metric(key, value, now, step) for key, value in points.items()],
            [Param(*pair) for pair in new.items()],
            [RunTag(*pair) for pair in told.items()],
        )
        self.metrics |= points
        self.parameters |= new
        self.tags |= told

    def log_curve(self, name: str, curve: Sequence[Sequence[float]]) -> None:
        """Of its (step, value) points, those after the last that MLflow has."""
        from mlflow.entities import Metric

        if name not in self._steps:
            self._steps[name] = max((point.step for point in self.history(name)), default=-1)
        now, last = round(time.time() * 1000), self._steps[name]
        points = [Metric(name, value, now, int(step)) for step, value in curve if step > last]
        self.client.log_batch(self.id, points)
        self._steps[name] = points[-1].step if points else last

    def write(self, file: str, text: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (local := Path(folder) / file).parent.mkdir(parents=True, exist_ok=True)
            local.write_bytes(text.encode())
            self.client.log_artifacts(self.id, folder)

    def log_table(self, file: str, rows: Table) -> bool:
        """False if it has claims, and may not go. MLflow's own `log_table` would add to a table."""
        columns = list(dict.fromkeys(name for row in rows for name in row))
        if "claim" in columns and not self.takes_texts:
            return False
        data = [[row.get(name) for name in columns] for row in rows]
        self.write(file, json.dumps({"columns": columns, "data": data}, default=str))
        tables, ours = json.loads(self.tags.get(_TABLES, "[]")), {"path": file, "type": "table"}
        # The oldest give way, since a tag's length is limited.
        self.log(tags={_TABLES: json.dumps([*(t for t in tables[-30:] if t != ours), ours])})
        return True

    def describe(self, text: str, tag: str) -> None:
        """As `tag`, which the interface cuts short, and as the description if it is free."""
        is_ours = self.tags.get(_DESCRIPTION, "") in ("", _as_markdown(self.tags.get(tag, "")))
        self.log(tags={tag: text, _DESCRIPTION: _as_markdown(_text(text)) if is_ours else None})

    def untag(self, tag: str) -> None:
        if self.tags.pop(tag, None) is not None:
            self.client.delete_tag(self.id, tag)

    def history(self, metric: str) -> list[Any]:
        return self.client.get_metric_history(self.id, metric) if metric in self.metrics else []

    def rename(self, name: str) -> None:
        """Unless somebody has given it a name of their own."""
        if _text(name) != self.name == self.tags.get(_OUR_NAME):
            self.client.update_run(self.id, name=_text(name))
            self.log(tags={_OUR_NAME: name})

    def resume(self) -> None:
        self.client.update_run(self.id, status=RUNNING)
        self.status = RUNNING

    def end(self, status: str, at: float) -> None:
        self.client.set_terminated(self.id, status, round(max(at, self.started) * 1000))
        self.status = status
