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
        order = ["attributes.start_time"]
        return self.client.search_runs([found.experiment_id], order_by=order) if found else []

    def curve(self, run, metric):
        history = self.client.get_metric_history(run.info.run_id, metric)
        return sorted((point.step, point.value) for point in history)

    def file(self, run, name, folder):
        return Path(self.client.download_artifacts(run.info.run_id, name, str(folder)))


@pytest.fixture
def store(request, tmp_path, monkeypatch, without_ray):
    monkeypatch.chdir(tmp_path)
    return Store(request.node.name)
