"""Baselines by their commands. Only the last test starts Ray and MLflow."""

import json
import shutil

import pytest

from dream.cli.main import main
from dream.config import load_settings
from dream.labels import LABELS, NOT_ENOUGH_INFO, REFUTES
from dream.store.run import RunFolder
from dream.tracking.client import connect
from dream.workflows.machine import findings
from dream.workflows.track import receipt
from tests.baselines.pairs import ROWS, TOWNS
from tests.runs import computed, verdicts, write_jsonl
from tests.small_index import index_of, write_pages
from tests.tiny_models import tiny_checkpoint

GIVEN = "--evidence-column=sentence"


@pytest.fixture(scope="module")
def config(tmp_path_factory, vector_file, encoder):
    folder = tmp_path_factory.mktemp("settings")
    loop = {"learning_rate": 0.02, "epochs": 8, "batch_size": 16, "evaluations": 2}
    settings = {
        "tracking": {"enabled": False},
        "retrieval": {"pages": 1, "candidates": 2, "hop_candidates": 0},
        "selector": {"model": tiny_checkpoint(folder / "selector", "bert", ["relevant"])},
        "verifier": {"model": encoder, "node_size": 8, "score_margin": None, "brief": False},
        "train": {"graph": loop, "validation_share": 0.2},
        "baselines": {
            "vectors": vector_file,
            "nli_model": encoder,
            "grid_search": False,
            "lstm_size": 12,
            "lstm_dropout": 0,
            "attention_size": 16,
            "simplelstm": loop,
            "te": loop,
        },
    }
    (folder / "tiny.yaml").write_text(json.dumps(settings))
    return folder / "tiny.yaml"


@pytest.fixture
def dream(config, tmp_path, monkeypatch, capsys):
    def run(*arguments, status=0):
        capsys.readouterr()
        assert main([*map(str, arguments), f"--config={config}"]) == status
        return capsys.readouterr()[bool(status)]

    monkeypatch.chdir(tmp_path)
    two_sentences = ROWS[0] | {"sentence": f"{ROWS[0]['sentence']} {ROWS[1]['sentence']}"}
    write_jsonl("dev.jsonl", [*ROWS[:6], ROWS[2] | {"sentence": ""}, two_sentences])
    return run


def summary(folder):
    return RunFolder.open(str(folder)).summary()


@pytest.mark.parametrize("name", ["simplelstm", "te", "xi-svm", "xgboost"])
def test_a_trained_pair_model_moves_and_runs_a_backfill(dream, here, pair_file, name):
    dream("train", name, "--train", pair_file, "--out", "trained")
    assert summary("trained")["metrics"]["label_f1"] > 0.9
    assert summary("trained")["pairs"] == {"train": 96, "validation": 12, "test": 12}

    shutil.move("trained", "moved")
    dream("backfill", "dev.jsonl", "--models", "moved", "--out", "run", GIVEN)
    assert [row["verdict"] for row in verdicts("run")[:7]] == [*LABELS * 2, NOT_ENOUGH_INFO]
    assert "no_evidence" in verdicts("run")[6]["flags"]
    assert summary("run")["stages"]["verify"]["baseline"] == name


def test_two_way_models_are_compared_but_check_no_claims(dream, here, config):
    write_jsonl("two.jsonl", [row for row in ROWS if row["label"] != LABELS[0]])
    for name in ("nli", "xi-rf"):
        dream("train", name, "--train", "two.jsonl", "--out", name, "--split", "disjoint")
    checkpoint, forest = json.loads(dream("compare", "nli", "xi-rf", "--json"))
    gain = forest["metrics"]["label_accuracy"] - checkpoint["metrics"]["label_accuracy"]
    assert forest["paired_claims"] == 8
    assert forest["differences"]["label_accuracy"]["value"] == pytest.approx(gain)
    assert {row["verdict"] for row in verdicts("nli")} <= {REFUTES, NOT_ENOUGH_INFO}

    command = ("backfill", "dev.jsonl", "--models", "xi-rf", "--out", "run", GIVEN)
    assert "only tells REFUTES from NOT ENOUGH INFO" in dream(*command, status=2)
    assert "two-way" in findings._baseline("xi-rf/models/verifier").detail


def test_the_nli_checkpoint_is_applied_as_it_is(dream, here, pair_file):
    dream("train", "nli", "--train", pair_file, "--out", "nli")
    dream("backfill", "dev.jsonl", "--out", "plain", GIVEN)
    dream("backfill", "dev.jsonl", "--models", "nli", "--reuse", "plain", "--out", "run", GIVEN)
    ran = [name for name, rows in computed(summary("run")).items() if rows]
    assert " ".join(ran) == "verify mention mend calibrate correct decide weigh conflict cite"
    for ours, plain in zip(verdicts("run"), verdicts("plain"), strict=True):
        assert ours["logits"] == pytest.approx(plain["logits"], abs=1e-5)
    assert "another run" in dream("train", "nli", "--train", pair_file, "--out", "run", status=2)


def test_a_baseline_can_be_calibrated_and_a_newer_format_is_refused(dream, here, pair_file):
    dream("train", "xi-svm", "--train", pair_file, "--out", "svm")
    dream("calibrate", pair_file, "--models", "svm", "--out", "fitted", "--name", "ours", GIVEN)
    dream("backfill", "dev.jsonl", "--models", "fitted", "--out", "run", GIVEN)
    assert summary("run")["stages"]["verify"]["calibrated_on"] == "ours"

    manifest = RunFolder.open("svm").models / "verifier" / "manifest.json"
    manifest.write_json(manifest.read_json() | {"format": 2})
    command = ("backfill", "dev.jsonl", "--models", "svm", "--out", "other", GIVEN)
    assert "upgrade dream" in dream(*command, status=2)


def test_too_few_pairs_are_refused(dream):
    assert "too few" in dream("train", "te", "--train", "dev.jsonl", "--out", "run", status=2)


def test_a_head_learns_from_retrieved_evidence_and_checks_a_claim(dream, here, tmp_path):
    pages = {town: ["It is a city .", "She was born ."] for town in TOWNS}
    index_of(write_pages(tmp_path / "wiki.jsonl", pages), tmp_path / "index")
    wordings = dict(zip(LABELS, ("is a city", "is not a river", "was born"), strict=True))
    rows = [
        {"claim": f"{town} {text}.", "label": label, "evidence": [[[None, None, town, 0]]]}
        for town in TOWNS[:20]
        for label, text in wordings.items()
    ]
    write_jsonl("train.jsonl", rows)
    write_jsonl("dev.jsonl", rows[:12])
    claims = ("--train", "train.jsonl", "--dev", "dev.jsonl")
    dream(
        "train", "gear", *claims, "--index", "index", "--out", "gear", "--set=train.graph.epochs=30"
    )
    assert summary("gear")["training"]["verifier"]["helped"]
    assert summary("gear")["metrics"]["label_accuracy"] > 0.7

    printed = dream("check", rows[1]["claim"], "--index", "index", "--models", "gear", "--json")
    assert json.loads(printed)["logits"] == pytest.approx(verdicts("gear")[1]["logits"], abs=1e-2)
    assert len(verdicts("gear")[1]["evidence_read"]) == 2


def test_a_network_trains_on_ray_and_is_logged(dream, cluster, pair_file):
    dream(
        "train", "simplelstm", "--train", pair_file, "--out", "run", "--set=tracking.enabled=true"
    )
    tracking = load_settings().tracking
    logged = receipt(RunFolder.open("run"), tracking)
    data = connect(tracking).get_run(logged["run_id"]).data
    assert data.metrics["label_accuracy"] == summary("run")["metrics"]["label_accuracy"] == 1
    assert data.tags["dream.baseline"] == "simplelstm" and logged["model"].startswith("models:/")
