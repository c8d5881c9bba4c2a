from pathlib import Path

import pytest

from dream.config import load_settings
from dream.tracking.client import connect


class Store:
    """What a test sees of its own experiment, through MLflow's client."""

    def __init__(self, experiment):
        self.overrides = ["tracking.enabled=true", f"tracking.experiment={experiment}"]
        self.settings = load_settings(None, self.overrides)
        self.flags = [f"--set={override}" for override in self.overrides]

    @property
    def client(self):
        return connect(self.settings.tracking)

    def runs(self):
        """The earliest first."""
        found = self.client.get_experiment_by_name(self.settings.tracking.experiment)
        runs = self.client.search_runs([found.experiment_id]) if found else []
        return sorted(runs, key=lambda r: (r.info.start_time, "mlflow.parentRunId" in r.data.tags))

    def curve(self, run, metric):
        history = self.client.get_metric_history(run.info.run_id, metric)
        return sorted((point.step, point.value) for point in history)

    def file(self, run, name, folder):
        return Path(self.client.download_artifacts(run.info.run_id, name, str(folder)))


@pytest.fixture
def store(request, tmp_path, monkeypatch, without_ray):
    monkeypatch.chdir(tmp_path)
    return Store(request.node.name)
