"""One run in MLflow. Telling it a thing again changes nothing, so any step can be repeated."""

from __future__ import annotations

import html
import json
import re
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dream.config.loading import flatten
from dream.formats.files import without_surrogates
from dream.tracking.redaction import redacted

RUNNING, FINISHED, FAILED, KILLED = "RUNNING", "FINISHED", "FAILED", "KILLED"
PARENT = "mlflow.parentRunId"

_OUR_NAME = "dream.name"
_DESCRIPTION = "mlflow.note.content"
_TABLES = "mlflow.loggedArtifacts"
# MLflow's limits.
_PARAMETERS_A_CALL = 100
_METRICS_A_CALL = 1000
_LONGEST_NAME = 250
_LONGEST_VALUE = 6000

Table = Sequence[Mapping[str, Any]]


def numbers(tree: Mapping[str, Any], prefix: str = "") -> dict[str, float]:
    flat = flatten(tree, prefix)
    return {key: float(value) for key, value in flat.items() if isinstance(value, int | float)}


def _name(key: str) -> str:
    """A user's stage may name its counters and parameters as MLflow would not."""
    return re.sub(r"[^\w. -]", "_", key)[:_LONGEST_NAME]


def _text(value: object) -> str:
    return without_surrogates(redacted(str(value)))[:_LONGEST_VALUE]


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]#]", r"\\\g<0>", html.escape(text, quote=False))


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


@dataclass(frozen=True)
class Experiment:
    client: Any
    id: str

    def find(self, tag: str, value: str) -> list[Entry]:
        """The latest first. `value` is an id or a fingerprint."""
        runs = self.client.search_runs([self.id], f"tags.`{tag}` = '{value}'")
        return [Entry(self.client, run) for run in runs]

    def create(self, name: str, started: float, tags: Mapping[str, object]) -> Entry:
        told = {key: _text(value) for key, value in tags.items() if value is not None}
        told[_OUR_NAME] = name = _text(name)
        run = self.client.create_run(self.id, _milliseconds(started), told, name)
        return Entry(self.client, run)


class Entry:
    def __init__(self, client: Any, run: Any) -> None:
        self.client, self.id, self.artifact_uri = client, run.info.run_id, run.info.artifact_uri
        self.name, self.status = run.info.run_name, run.info.status
        self.started: float = run.info.start_time / 1000
        self.tags, self.parameters = dict(run.data.tags), dict(run.data.params)
        self.metrics = dict(run.data.metrics)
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

        now = _milliseconds(at or time.time())
        points = {_name(k): v for k, v in metrics.items() if self.metrics.get(_name(k)) != v}
        new = {_name(k): _text(v) for k, v in parameters.items() if _name(k) not in self.parameters}
        told = {k: _text(v) for k, v in tags.items() if v is not None}
        told = {k: v for k, v in told.items() if self.tags.get(k) != v}
        self._send("params", [Param(*pair) for pair in new.items()])
        self._send("tags", [RunTag(*pair) for pair in told.items()])
        self._send("metrics", [Metric(key, value, now, step) for key, value in points.items()])
        self.metrics |= points
        self.parameters |= new
        self.tags |= told

    def log_curve(self, name: str, curve: Sequence[Sequence[float]]) -> None:
        """Of its (step, value) points, those after the last that MLflow has."""
        from mlflow.entities import Metric

        if name not in self._steps:
            self._steps[name] = max((point.step for point in self.history(name)), default=-1)
        now, last = _milliseconds(time.time()), self._steps[name]
        points = [Metric(name, value, now, int(step)) for step, value in curve if step > last]
        self._send("metrics", points)
        self._steps[name] = points[-1].step if points else last

    def _send(self, kind: str, items: Sequence[Any]) -> None:
        size = _METRICS_A_CALL if kind == "metrics" else _PARAMETERS_A_CALL
        for start in range(0, len(items), size):
            self.client.log_batch(self.id, **{kind: items[start : start + size]})

    def write(self, file: str, text: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (local := Path(folder) / file).parent.mkdir(parents=True, exist_ok=True)
            local.write_bytes(text.encode())
            self.client.log_artifacts(self.id, folder)

    def log_table(self, file: str, rows: Table) -> None:
        """As MLflow's own `log_table` stores one, which would add to a table and not replace it."""
        columns = list(dict.fromkeys(name for row in rows for name in row))
        data = [[row.get(name) for name in columns] for row in rows]
        self.write(file, json.dumps({"columns": columns, "data": data}, default=str))
        tables, ours = json.loads(self.tags.get(_TABLES, "[]")), {"path": file, "type": "table"}
        # The oldest give way, since a tag's length is limited.
        self.log(tags={_TABLES: json.dumps([*(t for t in tables[-30:] if t != ours), ours])})

    def describe(self, text: str, tag: str) -> None:
        """As `tag`, which the interface cuts short, and as the description if it is free."""
        earlier = self.tags.get(tag, "")
        is_ours = self.tags.get(_DESCRIPTION, "") in ("", _as_markdown(earlier))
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
            self.name = _text(name)
            self.log(tags={_OUR_NAME: name})

    def resume(self) -> None:
        self.client.update_run(self.id, status=RUNNING)
        self.status = RUNNING

    def end(self, status: str, at: float) -> None:
        self.client.set_terminated(self.id, status, _milliseconds(max(at, self.started)))
        self.status = status
