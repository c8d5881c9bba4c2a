"""Jobs against the real MLflow server that `dream ui` starts."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import requests

import dream
from dream.cli.main import main
from dream.config import load_settings
from dream.runtime.places import data_home
from dream.runtime.progress import announce
from dream.workflows.models import with_models
from dream.workflows.runs import open_run
from dream.workflows.track import receipt
from tests.runs import numbered_claims, snapshot, write_jsonl
from tests.small_index import PAGES, index_of, write_pages
from tests.tiny_models import tiny_checkpoint
from tests.toy_stages import toy_backfill

ROOT = Path(dream.__file__).parents[1]
FIT = {
    "name": "selector",
    "fingerprint": "f1",
    "loss_curve": [[1, 0.9], [2, 0.4]],
    "metric_curve": [[2, 0.7]],
}
# It stops for good in the shard that holds the claim of this number.
STALLING_JOB = """
import sys, time
from tests import toy_stages
from dream.engine import runner
runner.SMALL_JOB_ROWS = 1000
row = toy_stages.ToyVerify.row
toy_stages.ToyVerify.row = lambda self, claim, evidence: (
    time.sleep(600) if f"claim {sys.argv[1]}." in claim else row(self, claim, evidence)
)
toy_stages.toy_backfill("claims.jsonl", "out", overrides=sys.argv[2:])
"""
# The server of `mlflow models serve`, in a process that finds no dream but the model's.
MODEL_SERVER = """
import importlib.util, os, sys
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder)]
sys.path[:] = [p for p in sys.path if not os.path.isdir(os.path.join(p, "dream"))]
assert not importlib.util.find_spec("dream")
sys.modules["ray"] = None
import mlflow.pyfunc, uvicorn
from mlflow.pyfunc import scoring_server
model = mlflow.pyfunc.load_model(sys.argv[1])
uvicorn.run(scoring_server.init(model), host="127.0.0.1", port=int(sys.argv[2]))
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(look):
    for _ in range(400):
        with suppress(requests.ConnectionError):
            if found := look():
                return found
        time.sleep(0.5)
    raise AssertionError("it never happened")


@contextmanager
def serving(*arguments, **options):
    """`arguments` lack only the port."""
    address = f"http://127.0.0.1:{(port := free_port())}"
    with subprocess.Popen([sys.executable, *arguments, str(port)], **options) as process:
        try:
            eventually(lambda: process.poll() or requests.get(f"{address}/health", timeout=60).ok)
            yield address
        finally:
            process.terminate()


@pytest.fixture(scope="module", autouse=True)
def server():
    with serving("-m", "dream", "ui", "--port") as address, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", address)
        yield address


def test_a_job_shows_live_ends_as_killed_and_resumes_its_run(store):
    write_jsonl("claims.jsonl", [row | {"label": "SUPPORTS"} for row in numbered_claims(range(99))])
    ray_job = json.dumps({"metadata": {"job_submission_id": "raysubmit_7"}})
    environment = os.environ | {"PYTHONPATH": str(ROOT), "RAY_JOB_CONFIG_JSON_ENV_VAR": ray_job}

    def runs_with(status, checked):
        runs = (run for run in store.runs() if run.info.status == status)
        return [run for run in runs if run.data.metrics.get("claims_checked") == checked]

    for checked, how in ((32, signal.SIGKILL), (64, signal.SIGTERM)):
        command = [sys.executable, "-c", STALLING_JOB, str(checked), *store.overrides]
        with subprocess.Popen(command, env=environment) as job:
            try:
                [live] = eventually(lambda: runs_with("RUNNING", checked))  # noqa: B023
                if how == signal.SIGTERM:  # `ray job stop` signals every process of the job
                    for child in psutil.Process(job.pid).children(recursive=True):
                        child.terminate()
            finally:
                job.send_signal(how)
        [killed] = eventually(lambda: runs_with("KILLED", checked))  # noqa: B023
        assert live.data.tags["dream.progress"] == f"Checking claims: {checked} of 99 claims"
        assert killed.data.tags["dream.ray_job_id"] == "raysubmit_7"
        assert killed.data.params["verifier.max_tokens"] == "256"
        assert json.loads(killed.inputs.dataset_inputs[0].dataset.profile)["num_rows"] == 99

    summary = toy_backfill("claims.jsonl", "out", overrides=store.overrides)
    [run] = store.runs()
    assert (run.info.run_id, run.info.status) == (live.info.run_id, "FINISHED")
    assert run.data.tags["dream.attempts"] == "3" and "dream.progress" not in run.data.tags
    assert run.data.metrics["label_accuracy"] == summary["metrics"]["label_accuracy"]
    assert run.info.end_time > killed.info.end_time
    lasted = (run.info.end_time - run.info.start_time) / 1000
    assert killed.data.metrics["running_seconds"] < run.data.metrics["running_seconds"] <= lasted


def test_a_server_that_only_the_environment_names_is_announced_and_gets_no_text(
    store, server, capsys
):
    def held():
        """All that the server has of the runs."""
        runs = store.runs()
        return f"{runs} {snapshot(data_home() / 'artifacts' / runs[0].info.experiment_id)}"

    rows = [row | {"label": "SUPPORTS"} for row in numbered_claims(range(9))]
    for out, verifier in (("a", 0), ("b", 1)):
        toy_backfill(
            write_jsonl("c.jsonl", rows), out, overrides=store.overrides, verifier=verifier
        )
    with pytest.raises(ValueError), open_run("c", store.settings, checks=True):
        raise ValueError(rows[0]["claim"])
    assert main(["compare", "a", "b", *store.flags]) == main(["track", "b", *store.flags]) == 0
    assert f"{server} gets figures only" in capsys.readouterr().out
    assert "label_accuracy" in (found := held()) and "summary.json" in found
    assert not re.search(r"Page\d|report.html|\.parquet", found)

    toy_backfill("c.jsonl", "a", overrides=[*store.overrides, "tracking.texts=true"])
    assert "Page1 is claim 1." in held() and len(store.runs()) == 3


def test_a_trained_model_shows_its_loss_live_and_is_served_without_the_project(store, tmp_path):
    index_of(write_pages(tmp_path / "wiki.jsonl", PAGES), tmp_path / "index")
    changes = [
        "retrieval.pages=3",
        "tracking.texts=true",
        f"verifier.model={tiny_checkpoint(tmp_path / 'nli', 'deberta')}",
    ]
    settings = load_settings(None, [*store.overrides, *changes, "pipeline.stages=absent:Stage"])
    with open_run("run", settings, trains=["selector"]) as training:
        announce("training", **FIT | {"step": 1, "loss_curve": FIT["loss_curve"][:1]})
        [fit] = eventually(lambda: [run for run in store.runs() if "loss" in run.data.metrics])
        assert (fit.info.status, fit.data.metrics["loss"]) == ("RUNNING", 0.9)
        tiny_checkpoint(training.model("selector").path, "bert", ["relevant"])
        training.adopt("selector", FIT)
    job, fit = store.runs()
    assert fit.data.tags["mlflow.parentRunId"] == job.info.run_id and fit.info.status == "FINISHED"
    assert store.curve(fit, "loss") == [(1, 0.9), (2, 0.4)]

    uri = receipt(training.folder, settings.tracking)["model"]
    store.client.set_registered_model_alias("dream", "champion", uri.rpartition("/")[2])
    restored = with_models(load_settings(), "models:/dream@champion")
    assert restored.retrieval.pages == 3 and not restored.pipeline.stages
    assert not (Path(restored.selector.model).parent / "code").exists()
    required = store.file(job, "models/requirements.txt", tmp_path).read_text().split()
    names = {line.partition("==")[0] for line in required}
    assert {"torch", "mlflow"} <= names and not names & {"dream", "ray"}

    rows = [
        {"claim": "The bridge is a city.", "evidence": "It is a city. She was born in the county."},
        {"claim": "", "evidence": "It is a city."},
        {"claim": "She was born.", "evidence": ["It is a film.", "She was born in the county."]},
    ]
    claims = [{"claim": f"{next(iter(PAGES)).replace('_', ' ')} is a city."}]
    own = ["claims.evidence_column=evidence"]
    expected = dream.Checker(models=uri, overrides=own).check(rows)
    expected += dream.Checker("index", models=uri).check(claims)
    example = json.loads(store.file(job, "models/serving_input_example.json", tmp_path).read_text())
    training.folder.location.remove()
    with serving("-c", MODEL_SERVER, uri, env=os.environ | {"PYTHONPATH": ""}) as address:

        def post(**body):
            return requests.post(f"{address}/invocations", json=body, timeout=200).json()

        served = post(dataframe_records=rows)["predictions"]
        served += post(dataframe_records=claims, params={"index": "index"})["predictions"]
        assert post(**example)["predictions"][0]["verdict"]
        assert "lies outside" in str(post(dataframe_records=claims, params={"index": "../index"}))
        assert "give either a column `evidence`" in str(post(dataframe_records=claims))
    assert [bool(row["reject"]) for row in served] == [False, True, False, False]
    for ours, theirs in zip(served, expected, strict=True):
        assert ours["verdict"] == theirs["verdict"]
        assert ours["confidence"] == pytest.approx(theirs["confidence"], abs=1e-4)
        assert bool(ours["evidence"]) == (not ours["reject"])
