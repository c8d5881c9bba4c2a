"""The real commands on the bundled sample, with tiny random models."""

import json
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest

import dream
from dream.cli.main import main
from dream.config import load_settings
from dream.tracking.client import connect
from dream.workflows.full_pipeline import SAMPLE
from tests.runs import computed, read_jsonl, verdicts, write_jsonl
from tests.tiny_models import tiny_checkpoint
from tests.tiny_tagger import tiny_tagger

CLAIM = read_jsonl(SAMPLE / "dev.jsonl")[0]["claim"]
CLAIMS = [CLAIM, "", "AND (*:* 🙂", CLAIM]


def command(*arguments):
    return main(list(map(str, arguments)))


@pytest.fixture(scope="module")
def run(cluster, tmp_path_factory):
    """A whole run of the `paper` preset, which trains every part."""
    folder = tmp_path_factory.mktemp("run")
    overrides = {
        "data.fallback": "sample",
        "selector.model": tiny_checkpoint(folder / "roberta", "roberta", None),
        "verifier.model": tiny_checkpoint(folder / "xlnet", "xlnet", None),
        "srl.model": tiny_tagger(folder / "tagger"),
        "train.selector.max_steps": 4,
        "report.stances": 0,
        "engine.workers": 1,
    }
    flags = [flag for key, value in overrides.items() for flag in ("--set", f"{key}={value}")]
    places = ["--index", folder / "index", "--out", folder / "out"]
    assert command("run", "--config", "paper", *places, *flags) == 0
    return folder


@pytest.fixture(scope="module")
def checker(run):
    return dream.Checker(run / "index", models=run / "out")


def test_a_run_leaves_what_it_promises(run, capsys):
    out = run / "out"
    summary = json.loads((out / "summary.json").read_text())
    assert summary["verdicts"] == summary["claims"] == len(read_jsonl(SAMPLE / "dev.jsonl"))
    assert {"selector", "verifier"} <= summary["training"].keys()
    assert summary["training"]["verifier"]["graph"]["loss_curve"]
    assert (out / "report.html").exists()
    submitted = [row["id"] for row in read_jsonl(out / "submission.jsonl")]
    assert submitted == [row["id"] for row in read_jsonl(SAMPLE / "test.jsonl")]

    assert command("evaluate", out / "predictions.jsonl", SAMPLE / "dev.jsonl", "--json") == 0
    assert json.loads(capsys.readouterr().out).items() <= summary["metrics"].items()
    logged = json.loads((out / "mlflow.json").read_text())
    metrics = connect(load_settings().tracking).get_run(logged["run_id"]).data.metrics
    assert metrics["fever_score"] == summary["metrics"]["fever_score"]
    assert logged["model"].startswith("models:/dream/")


def test_predictions_are_the_same_without_the_gold_columns(run, tmp_path, without_ray):
    blind = [{"id": row["id"], "claim": row["claim"]} for row in read_jsonl(SAMPLE / "dev.jsonl")]
    summary = dream.backfill(
        write_jsonl(tmp_path / "blind.jsonl", blind),
        run / "index",
        out=tmp_path / "out",
        models=run / "out",
        overrides={"tracking.enabled": False},
    )
    assert computed(summary)["verify"] == len(blind)
    assert "metrics" not in summary
    ours, theirs = (folder / "out" / "predictions.jsonl" for folder in (tmp_path, run))
    assert ours.read_bytes() == theirs.read_bytes()


def test_a_spreadsheet_with_its_own_evidence_needs_no_index(run, tmp_path, without_ray):
    rows = "Claim;Proof;Team\r\n=1+1;Café prices rose. It rained.;007\r\nNo proof.;;008\r\n"
    (tmp_path / "claims.csv").write_bytes(rows.encode("cp1252"))
    flags = [
        "--evidence-column",
        "proof",
        "--models",
        run / "out",
        "--export",
        tmp_path / "x.jsonl",
    ]
    assert command("backfill", tmp_path / "claims.csv", "--out", tmp_path / "out", *flags) == 0

    given, without = verdicts(tmp_path / "out")
    assert {sentence["text"] for sentence in given["evidence"]} == {
        "Café prices rose.",
        "It rained.",
    }
    assert (without["verdict"], without["flags"]) == ("NOT ENOUGH INFO", ["no_evidence"])
    assert [row["Team"] for row in read_jsonl(tmp_path / "x.jsonl")] == ["007", "008"]


def test_until_stops_early_and_the_rest_follows_later(run, tmp_path, without_ray):
    job = {"out": tmp_path / "out", "models": run / "out", "overrides": ["tracking.enabled=false"]}
    early = dream.backfill(SAMPLE / "dev.jsonl", run / "index", until="retrieve", **job)
    assert list(early["metrics"]) == ["page_recall"]
    later = computed(dream.backfill(SAMPLE / "dev.jsonl", run / "index", **job))
    assert (later["retrieve"], later["verify"]) == (0, early["claims"])


@pytest.mark.parametrize(
    "claims", [CLAIMS, pd.DataFrame({"claim": CLAIMS}), pa.table({"claim": CLAIMS})]
)
def test_the_checker_gives_a_result_for_each_claim(checker, claims):
    first, empty, odd, again = checker.check(claims)
    assert first["evidence"]
    assert first["confidence"] == again["confidence"]
    assert (empty["verdict"], empty["reject"]) == (None, "the claim is empty")
    assert odd["verdict"]


def test_the_checker_fits_into_ray_data(run, checker):
    import ray.data

    checked = ray.data.from_arrow(pa.table({"claim": CLAIMS, "n": range(4)})).map_batches(
        dream.Checker,
        fn_constructor_args=(run / "index",),
        fn_constructor_kwargs={"models": run / "out"},
        batch_size=4,
        compute=ray.data.ActorPoolStrategy(size=1),
    )
    rows = checked.take_all()
    assert [row["verdict"] for row in rows] == [row["verdict"] for row in checker.check(CLAIMS)]
    assert rows[2]["n"] == 2


def test_a_mistake_is_one_line_and_leaves_nothing(run, tmp_path, capsys):
    assert (
        command("backfill", "nothing.csv", "--index", run / "index", "--out", tmp_path / "o") == 2
    )
    (line,) = capsys.readouterr().err.splitlines()
    assert "nothing.csv" in line
    assert not (tmp_path / "o").exists()


def test_the_commands_load_nothing_heavy_until_there_is_work():
    probe = (
        "import sys, dream.cli.main as cli, dream.workflows.backfill, dream.workflows.review.diff\n"
        "cli.build_parser()\n"
        "print(sorted({'torch', 'jnius', 'ray', 'mlflow', 'spacy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "[]\n"
