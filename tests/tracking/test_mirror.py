import logging
import socket
import subprocess
import sys
import time

import pytest
import requests

from dream.config import load_settings
from dream.store.run import RunFolder
from dream.tracking.client import connect
from dream.workflows.models import with_models
from dream.workflows.runs import open_run
from dream.workflows.track import receipt, track
from tests.runs import numbered_claims, write_jsonl
from tests.toy_stages import toy_backfill

FIT = {"name": "selector", "loss_curve": [[1, 0.9], [2, 0.4]], "metric_curve": [[2, 0.7]]}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def tracked_backfill(tmp_path, settings, **options):
    rows = [row | {"label": "SUPPORTS"} for row in numbered_claims(range(9))]
    toy_backfill(write_jsonl(tmp_path / "claims.jsonl", rows), tmp_path / "out", **options)
    track(run := RunFolder.open(str(tmp_path / "out")), settings.tracking)
    return receipt(run, settings.tracking)


def test_a_repeated_job_is_one_run_and_a_changed_one_another(without_ray, tmp_path):
    settings = load_settings()
    first = tracked_backfill(tmp_path, settings)
    (tmp_path / "out" / "mlflow.json").unlink()
    assert tracked_backfill(tmp_path, settings) == first
    assert tracked_backfill(tmp_path, settings, verifier=1)["run_id"] != first["run_id"]

    client = connect(settings.tracking)
    run = client.get_run(first["run_id"])
    assert run.data.params["retrieval.pages"] == "10"
    assert {"label_accuracy", "stage_seconds.verify"} <= run.data.metrics.keys()
    nested = client.search_runs(
        [run.info.experiment_id], f"tags.mlflow.parentRunId = '{first['run_id']}'"
    )
    assert {child.info.run_name for child in nested} == {"select", "graph", "verify"}
    artifacts = {file.path for file in client.list_artifacts(first["run_id"])}
    assert {"predictions.jsonl", "confusion.json"} <= artifacts


def test_a_dead_server_costs_a_warning_and_no_result(without_ray, tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr(logging.getLogger("dream"), "propagate", True)
    assert tracked_backfill(tmp_path, load_settings()) is None
    assert "MLflow did not take the run" in caplog.text
    assert (tmp_path / "out" / "summary.json").exists()


@pytest.fixture
def server():
    """The real MLflow server that `dream ui` starts."""
    port = free_port()
    with subprocess.Popen([sys.executable, "-m", "dream", "ui", "--port", str(port)]) as process:
        try:
            for _ in range(240):
                try:
                    requests.get(f"http://127.0.0.1:{port}/health", timeout=30).raise_for_status()
                    break
                except requests.ConnectionError:
                    time.sleep(0.5)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def test_a_registered_model_comes_back_by_alias(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    monkeypatch.setenv("DREAM_CACHE", str(tmp_path / "cache"))
    settings = load_settings(None, ["tracking.experiment=served", "retrieval.pages=3"])
    with open_run(str(tmp_path / "run"), settings, trains=["selector"]) as training:
        (training.model("selector") / "weights").write_bytes(b"learned")
        training.adopt("selector", FIT)
    client = connect(settings.tracking)
    version = receipt(training.folder, settings.tracking)["model"].rpartition("/")[2]
    client.set_registered_model_alias("dream", "champion", version)

    for reference in ("models:/dream@champion", str(tmp_path / "run")):
        restored = with_models(load_settings(), reference)
        assert restored.retrieval.pages == 3
        with open(f"{restored.selector.model}/weights", "rb") as weights:  # noqa: PTH123
            assert weights.read() == b"learned"
    experiment = client.get_experiment_by_name("served").experiment_id
    (fit,) = client.search_runs([experiment], "attributes.run_name = 'train selector'")
    assert [point.value for point in client.get_metric_history(fit.info.run_id, "loss")] == [
        0.9,
        0.4,
    ]
