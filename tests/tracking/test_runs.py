"""What jobs and comparisons leave in the default store."""

import hashlib
import json
import logging
import shutil
import socket
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
import pytest

import dream
from dream.cli.main import main
from dream.config import load_settings
from dream.errors import InputError
from dream.labels import LABELS
from dream.pipeline.intake import ClaimRows
from dream.pipeline.own_stages import OwnStage
from dream.runtime.places import data_home
from dream.runtime.progress import announce
from dream.store.run import RunFolder
from dream.tracking import link
from dream.tracking.client import is_server, sends_texts
from dream.tracking.entry import Experiment
from dream.tracking.job import Job
from dream.tracking.live import LiveRun
from dream.tracking.mirror import run_key
from dream.workflows.backfill import check_into
from dream.workflows.models import with_models
from dream.workflows.runs import open_run
from dream.workflows.train import ablate
from tests.runs import numbered_claims, snapshot, write_jsonl
from tests.small_index import PAGES, index_of, write_pages
from tests.toy_stages import toy_backfill, toy_stages

ROWS = [row | {"label": LABELS[row["id"] % 3]} for row in numbered_claims(range(30))]


@pytest.fixture
def backfill(store):
    write_jsonl("claims.jsonl", ROWS)

    def run(*overrides, out="out", **options):
        return toy_backfill(
            "claims.jsonl", out, overrides=[*store.overrides, *overrides], **options
        )

    return run


@pytest.fixture
def warnings(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("dream"), "propagate", True)
    return lambda: [r.getMessage() for r in caplog.records if r.levelno >= logging.WARNING]


def datasets(run):
    return {each.tags[0].value: each.dataset for each in run.inputs.dataset_inputs}


def table(store, run, name, folder):
    stored = json.loads(store.file(run, name, folder).read_text())
    assert {"path": name, "type": "table"} in json.loads(run.data.tags["mlflow.loggedArtifacts"])
    return [dict(zip(stored["columns"], row, strict=True)) for row in stored["data"]]


def test_a_job_is_one_run_that_says_what_it_did_on_what(store, backfill, tmp_path):
    index_of(write_pages(tmp_path / "wiki.jsonl", PAGES), tmp_path / "index")
    summary = backfill("data.index=index", "verifier.max_tokens=99", "srl.engine=bert")
    [run] = store.runs()
    assert run.info.run_name == "out: verifier.max_tokens=99"
    assert run.info.start_time == round(summary["job"]["started"] * 1000)
    assert {key.partition(".")[0] for key in run.data.params} == {
        *("data", "claims", "selector", "graph", "verifier")
    }
    assert run.data.tags["mlflow.user"] and run.data.tags["dream.version"] == dream.__version__
    assert run.data.tags.get("mlflow.source.git.commit") == summary["job"]["commit"]

    claims = datasets(run)["evaluation"]
    assert hashlib.sha256(Path("claims.jsonl").read_bytes()).hexdigest().startswith(claims.digest)
    assert (claims.name, json.loads(claims.profile)["num_rows"]) == ("claims.jsonl", 30)
    assert (
        run.data.tags["dream.index_identity"] in (tmp_path / "index" / "manifest.json").read_text()
    )

    right = summary["confusion"]["REFUTES"]["REFUTES"]
    assert run.data.metrics["by_label.REFUTES.recall"] == right / 10
    said = summary["verdict_counts"]["REFUTES"]
    assert run.data.metrics["by_label.REFUTES.precision"] == right / said
    for chart, words in (
        ("confusion", f"{right} ({right}0%)"),
        ("reliability", "calibration error"),
    ):
        drawing = ElementTree.parse(store.file(run, f"{chart}.svg", tmp_path))
        assert words in "".join(drawing.getroot().itertext())


def test_a_repeated_job_starts_nothing_and_a_changed_one_is_another_run(
    store, backfill, monkeypatch
):
    backfill(seconds_a_row=0.001)
    with monkeypatch.context() as patch:
        patch.setattr(link._Process, "running", lambda: pytest.fail("it had nothing to tell"))
        backfill()
    Path("out/mlflow.json").unlink()
    backfill()
    [first] = store.runs()
    assert json.loads(Path("out/mlflow.json").read_text())["run_id"] == first.info.run_id
    backfill("claims.split=sentences", out="reused", reuse=["out"])
    _, second = store.runs()
    assert first.info.status == second.info.status == "FINISHED"
    assert second.info.run_name == "reused: claims.split=sentences (reused)"
    then, now = first.data.metrics, second.data.metrics
    assert now["seconds_per_claim.all"] == then["seconds_per_claim.all"] > 0
    assert {"seconds", "stage_seconds.verify", "share.REFUTES"} <= then.keys() - now.keys()
    assert {"share_of_sentences.REFUTES", "share_of_whole_rows.REFUTES"} <= now.keys()


def test_a_deleted_experiment_stays_deleted_and_runs_go_on(store, backfill, warnings):
    store.client.delete_experiment(Experiment(store.settings.tracking).id)
    backfill()
    run = store.client.get_run(json.loads(Path("out/mlflow.json").read_text())["run_id"])
    new = store.client.get_experiment(run.info.experiment_id)
    assert new.name == f"{store.settings.tracking.experiment}-2" and new.name in warnings()[0]
    assert new.tags["mlflow.experimentKind"] == "custom_model_development"


@pytest.mark.parametrize(
    ("uri", "server", "texts"),
    [
        ("arn:aws:sagemaker:eu-west-1:1:mlflow-tracking-server/ours", True, False),
        ("azureml://example.invalid/mlflow/v1.0/ours", True, False),
        ("databricks", True, False),
        ("postgresql+psycopg2://example.invalid/ours", False, False),
        ("sqlite:////data/mlflow.db", False, True),
        ("/data/mlruns", False, True),
    ],
)
def test_a_store_is_told_by_its_address(uri, server, texts, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert (is_server(uri), sends_texts(load_settings().tracking)) == (server, texts)
    assert sends_texts(load_settings(None, [f"tracking.uri={uri}"]).tracking)


@pytest.mark.parametrize(
    ("error", "status"), [(InputError("no such column"), "FAILED"), (KeyboardInterrupt(), "KILLED")]
)
def test_a_job_that_ends_badly_says_so_and_the_next_try_goes_on(store, error, status):
    fit = {"name": "selector", "fingerprint": "f", "loss_curve": [[1, 0.9]], "metric_curve": []}
    with pytest.raises(type(error)), open_run("out", store.settings, trains=["selector"]):
        announce("training", **fit)
        raise error
    job, step = store.runs()
    assert (job.info.status, step.info.status) == (status, status)
    assert job.data.tags.get("dream.error") == (
        "InputError: no such column" if str(error) else None
    )
    assert "train.selector.epochs" in job.data.params and "verifier.model" not in job.data.params

    with open_run("out", store.settings, trains=["selector"]) as run:
        run.adopt("selector", fit | {"loss_curve": [[1, 0.9], [2, 0.5]], "kept": True})
    assert "model" not in json.loads((run.folder / "mlflow.json").read_bytes())
    job, step = store.runs()
    assert job.info.status == step.info.status == "FINISHED" and "dream.error" not in job.data.tags
    assert store.curve(step, "loss") == [(1, 0.9), (2, 0.5)]


def test_a_run_that_lost_its_machine_is_ended_by_dream_track(store):
    with RunFolder.claim("out") as folder:
        live = LiveRun(Job.starting(folder.location, store.settings, []), store.settings.tracking)
        live.update(live.job.started + 70)
    assert main(["track", "out", *store.flags]) == 2
    [run] = store.runs()
    assert run.info.status == "KILLED" and run.info.end_time - run.info.start_time == 70_000


@pytest.mark.parametrize("hangs", [False, True])
def test_a_server_that_is_away_costs_a_warning(store, backfill, warnings, monkeypatch, hangs):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "3")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if hangs:
            server.listen()
        summary = backfill(f"tracking.uri=http://me:hunter2@127.0.0.1:{server.getsockname()[1]}")
    [warning] = warnings()
    assert "MLflow did not take the run" in warning and "hunter2" not in warning
    assert ("no answer within 1 s" in warning) == hangs

    write_jsonl("claims.jsonl", ROWS[:5])
    assert main(["track", "out", *store.flags]) == 0
    [run] = store.runs()
    assert run.info.status == "FINISHED" and run.data.metrics["claims"] == 30
    assert run.info.start_time == round(summary["job"]["started"] * 1000)
    assert datasets(run)["evaluation"].digest == summary["data_fingerprint"]
    assert b"hunter2" not in b"".join(
        snapshot(run.info.artifact_uri.removeprefix("file://")).values()
    )


class Judge(dream.Stage):
    name, reads = "verify", ("claim",)
    writes = pa.schema([("verdict", pa.string()), ("confidence", pa.float32())])

    def identity(self):
        return {"prompt (v)": 2, "server": "https://me:hunter2@judge/v1", "api_key": "hunter2"}

    def __call__(self, table):
        return pa.table({"verdict": ["SUPPORTS"] * len(table), "confidence": [1.0] * len(table)})


def test_a_users_stage_has_its_timing_and_parameters_and_keeps_its_secrets(store, tmp_path):
    with open_run("out", store.settings, checks=True) as job:
        claims = ClaimRows.in_memory(ROWS, store.settings)
        check_into(job, claims, [toy_stages()[0], OwnStage(Judge())], report=False)
    [run] = store.runs()
    assert run.info.run_name == "out: verify=Judge"
    assert run.data.params["stages.verify.prompt _v_"] == "2"
    assert "verifier.model" not in run.data.params and "stage_seconds.verify" in run.data.metrics
    assert "hunter2" not in f"{run.data}{store.file(run, 'summary.json', tmp_path).read_text()}"
    assert json.loads(datasets(run)["evaluation"].profile) == {"num_rows": 30}


def test_a_calibration_has_the_new_numbers_and_both_sets_of_figures(store, tmp_path):
    def quality(ece):
        return {"ece": ece, "bins": [{"count": 9, "confidence": 0.8, "accuracy": 0.8 - ece}]}

    with open_run("out", store.settings, trains=["calibration"]) as job:
        fitted = {"bias": [1, 2, 3], "fitted_on": "mine"}
        job.trained["calibration"] = {"before": quality(0.3), "after": quality(0.1)}
        job.trained["calibration"]["fitted"] = fitted
    [run] = store.runs()
    assert run.data.params["fitted.bias"] == "[1, 2, 3]" and "mine" not in str(run.data.params)
    assert [run.data.metrics[f"calibration.{when}.ece"] for when in ("before", "after")] == [
        0.3,
        0.1,
    ]
    assert (
        "After: calibration error 0.100" in store.file(run, "reliability.svg", tmp_path).read_text()
    )


def test_variants_and_their_training_are_children_of_the_ablation(store, tmp_path, monkeypatch):
    def train(run, *_):
        fit = {"name": "encoder", "fingerprint": "shared", "loss_curve": [], "metric_curve": []}
        run.trained["verifier"] = fit

    monkeypatch.setattr(ablate, "_train", train)
    monkeypatch.setattr(ablate, "build_stages", lambda s, _: toy_stages(s.verifier.sentences))
    claims = str(write_jsonl("claims.jsonl", ROWS))
    index_of(write_pages(tmp_path / "wiki.jsonl", PAGES), tmp_path / "index")
    variants = ablate.grid_variants(["verifier.sentences=1,2"])
    settings = load_settings(None, [*store.overrides, "claims.kind=other"])
    for _ in range(2):
        ablate.ablate(variants, claims, claims, "index", "grid", settings)
    parent, *children = store.runs()
    assert {run.info.status for run in (parent, *children)} == {"FINISHED"}
    assert {run.data.tags["mlflow.parentRunId"] for run in children} == {parent.info.run_id}
    names = sorted(run.info.run_name for run in children)
    assert names == [
        "train encoder: verifier.sentences=1",
        *(f"verifier.sentences={n}" for n in "12"),
    ]
    assert "verifier.sentences" not in parent.data.params
    assert [row["variant"] for row in table(store, parent, "variants.json", tmp_path)] == names[1:]
    assert len(table(store, parent, "changes.json", tmp_path)) == 30


def test_runs_compare_by_id_after_their_folder_is_reused_or_gone(
    store, backfill, tmp_path, capsys, monkeypatch
):
    monkeypatch.setenv("DREAM_CACHE", str(tmp_path / "cache"))
    gold = [row | {"evidence": [[[0, 0, f"Page{row['id']}", row["id"] % 8]]]} for row in ROWS]
    write_jsonl("claims.jsonl", gold)
    backfill()
    shutil.copytree("out", "first")
    backfill(verifier=1)
    first, second = (f"runs:/{run.info.run_id}" for run in store.runs())

    def compared(*names):
        assert main(["compare", *names, "--json", *store.flags]) == 0
        return [column | {"name": ""} for column in json.loads(capsys.readouterr().out)]

    expected = compared("first", "out")
    assert compared(first, second) == expected and "fever_score" in expected[1]["differences"]
    shutil.rmtree("out")
    assert compared(first, second) == expected

    run = store.runs()[1]
    assert "evidence_recall" in run.data.metrics and "recall" not in run.data.metrics
    rows = table(store, run, f"comparisons/against-{first[6:]}.json", tmp_path)
    assert rows == [*expected[1]["broken"], *expected[1]["fixed"], *expected[1]["changed"]]
    assert expected[1]["outcome"] in (line := run.data.tags["dream.comparison"])
    assert run.data.tags["mlflow.note.content"] == line.replace("[", r"\[").replace("]", r"\]")
    store.client.set_tag(run.info.run_id, "mlflow.note.content", "my notes")
    *_, last = compared(first, "first", second)
    assert last["failing"]["value"] == run.data.metrics["failing_share"]
    assert (
        store.file(run, "comparisons/trend.svg", tmp_path).read_text().count('opacity="0.3"') == 3
    )
    assert store.runs()[1].data.tags["mlflow.note.content"] == "my notes"
    assert main(["compare", first, "runs:/0123", *store.flags]) == 2


def test_a_version_of_the_first_release_loads_and_dream_track_makes_it_servable(
    store, tmp_path, monkeypatch
):
    monkeypatch.setenv("DREAM_CACHE", str(tmp_path / "cache"))
    with open_run("out", load_settings(None, ["tracking.enabled=false"]), trains=["nsmn"]) as job:
        (job.model("nsmn") / "weights").write_bytes(b"learned")
        job.adopt("nsmn", {"name": "nsmn"})
    summary = job.folder.summary()
    del summary["job"]
    job.folder.finish(summary)
    # As that release logged it: the bare folder.
    tags = {"dream.key": run_key(job.folder, summary), "dream.folder": str(job.folder)}
    old = Experiment(store.settings.tracking).create("out", 0, tags)
    store.client.log_artifacts(old.id, "out/models", "models")
    store.client.create_registered_model("old")
    store.client.create_model_version("old", f"{old.artifact_uri}/models", old.id)
    old.end("FINISHED", 1)

    restored = with_models(store.settings, "models:/old/1")
    assert Path(restored.retrieval.nsmn, "weights").read_bytes() == b"learned"
    shutil.copy(data_home() / "mlflow.db", "registry.db")
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_REGISTRY_URI", f"sqlite:///{tmp_path / 'registry.db'}")
        assert main(["track", "out", "--set=tracking.model_name=apart", *store.flags]) == 0
        assert with_models(store.settings, "models:/apart/1").retrieval.nsmn
    assert not store.client.search_registered_models("name = 'apart'")
    assert main(["track", "out", "--set=tracking.model_name=old", *store.flags]) == 0
    assert json.loads(Path("out/mlflow.json").read_text())["model"] == "models:/old/1"
    [run] = store.runs()
    assert "dream.workflows.served" in store.file(run, "models/MLmodel", tmp_path).read_text()
