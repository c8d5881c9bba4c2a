"""What each release stored still opens, and programs that follow its docs still run."""

import io
import json
import os
import pkgutil
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import dream
from dream.cli.main import build_parser, main
from dream.store.run import RunFolder
from dream.workflows.models import resolve_settings
from tests.made_runs import made_run, page_data, verdict
from tests.release import write_with_release
from tests.runs import computed, snapshot, verdicts

FIRST, SECOND = "062a2b1", "66bc6ad"
ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.usefixtures("without_ray")


@pytest.fixture(scope="module", params=[FIRST, SECOND])
def commit(request):
    return request.param


@pytest.fixture(scope="module")
def source(commit, tmp_path_factory):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this is no clone that holds the commit {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder := tmp_path_factory.mktemp("source"), filter="data")
    return folder


@pytest.fixture(scope="module")
def written(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    command = [sys.executable, write_with_release.__file__, folder]
    subprocess.run(command, cwd=source, env=os.environ | {"PYTHONPATH": str(source)}, check=True)
    return folder


@pytest.fixture
def stored(written, monkeypatch):
    monkeypatch.chdir(written)
    return written


def assert_same_verdicts(now, then):
    assert len(now) == len(then) > 0
    for ours, theirs in zip(now, then, strict=True):
        for name in ("id", "claim", "verdict", "statement", "evidence_read", "pages", "label"):
            assert ours[name] == theirs[name]
        assert ours["confidence"] == pytest.approx(theirs["confidence"], abs=1e-5)
        assert [s["text"] for s in ours["evidence"]] == [s["text"] for s in theirs["evidence"]]
        assert ours.keys() >= theirs.keys()


@pytest.mark.parametrize("kind", ["fever", "other"])
def test_its_index_models_and_settings_give_its_verdicts(stored, kind):
    checker = dream.Checker(kind, models=f"{kind}-run", config="settings.yaml")
    rows = [json.loads(line) for line in (stored / "claims.jsonl").read_text().splitlines()]
    assert checker.settings.claims.kind == kind
    assert_same_verdicts(checker.check(rows), verdicts(f"{kind}-run"))


@pytest.mark.parametrize("kind", ["fever", "other"])
def test_reusing_or_resuming_its_run_gives_its_verdicts(stored, kind, tmp_path):
    old, before = f"{kind}-run", snapshot(f"{kind}-run")
    shutil.copytree(old, tmp_path / "resumed")
    for job in ({"out": tmp_path / "new", "reuse": old}, {"out": tmp_path / "resumed"}):
        summary = dream.backfill("claims.jsonl", kind, models=old, config="settings.yaml", **job)
        assert_same_verdicts(verdicts(job["out"]), verdicts(old))
        assert summary.keys() >= RunFolder.open(old).summary().keys()
        assert summary["stages"]["verify"].keys() >= {"calibrated_on", "trained_parts"}
    assert snapshot(old) == before


def test_its_models_and_calibrations_keep_the_reading_that_they_were_fitted_on(stored, commit):
    def passage_words(config=None, models=None, changes=()):
        return resolve_settings(
            config, models, ["claims.kind=other", *changes]
        ).reader.passage_words

    assert passage_words("settings.yaml")
    if commit == SECOND:
        assert passage_words("passages/calibration.yaml") and passage_words(models="head")
        return
    assert not passage_words("calibrated/calibration.yaml") and not passage_words(models="trained")
    folder = "verifier.model=trained/models/verifier"
    assert not passage_words(changes=[folder])
    assert passage_words(changes=[folder, "verifier.passage_words=110"]) == 110


def test_its_calibration_file_and_mlflow_model_give_its_verdicts(stored, commit, monkeypatch):
    rows = [json.loads(line) for line in (stored / "claims.jsonl").read_text().splitlines()]
    kind, models, fitted = (
        ("fever", "trained", "calibrated") if commit == FIRST else ("other", "head", "passages")
    )
    named = [f"verifier.calibration={fitted}/calibration.yaml"]
    checker = dream.Checker(kind, config="settings.yaml", models=models, overrides=named)
    assert_same_verdicts(checker.check(rows), verdicts(f"{kind}-run"))
    if commit == SECOND:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{stored}/mlflow.db")
        found = dream.Checker(kind, models="models:/dream/1").check(rows)
        assert_same_verdicts(found, verdicts("other-run"))
        assert all(row["unsupported"] is not None for row in found)


def test_its_verdicts_are_not_reused_for_another_kind_of_claims(stored, tmp_path):
    job = {"config": "settings.yaml", "out": tmp_path, "overrides": ["claims.kind=fever"]}
    summary = dream.backfill("claims.jsonl", "other", reuse="other-run", **job)
    assert computed(summary)["retrieve"] == computed(summary)["verify"] == summary["claims"]


def test_every_command_opens_its_runs(stored, tmp_path):
    for command in (
        "status fever-run",
        "status fever",
        "diff fever-run other-run",
        "compare fever-run other-run",
        f"report fever-run --out {tmp_path / 'page.html'}",
    ):
        assert main(command.split()) == 0
    evidence = [
        s for claim in page_data(tmp_path / "page.html")["claims"] for s in claim["evidence"]
    ]
    assert evidence and all("wikipedia" in s["link"] for s in evidence)
    assert (
        main(
            [
                "backfill",
                "claims.jsonl",
                "--index=fever",
                "--config=settings.yaml",
                "--out=calibrated",
            ]
        )
        == 2
    )


def test_its_flags_are_all_there(stored):
    released = json.loads((stored / "flags.json").read_text())
    assert len(released) > 200 and set(released) <= set(write_with_release.flags(build_parser()))


def test_the_names_in_its_docs_and_jobs_import(source):
    files = [source / "README.md", *source.glob("docs/*.md"), *source.glob("jobs/*.py")]
    text = "\n".join(file.read_text() for file in [*files, source / "cluster" / "head.sh"])
    names = set(re.findall(r"(?<![\w/-])dream(?:\.\w+)+", text))
    names |= {".".join(found) for found in re.findall(r"from (dream\S*) import (\w+)", text)}
    assert {"dream.Checker", "dream.cli.main.main"} <= names
    tracking = "".join(file.read_text() for file in source.glob("dream/tracking/*.py"))
    for name in names - set(re.findall(r'"(dream\.\w+)"', tracking)):  # those are MLflow's tags
        pkgutil.resolve_name(name)


def test_what_they_passed_for_asserting_nothing_reads_as_no_claim(tmp_path):
    run = made_run(tmp_path, [verdict(1), verdict(2, "Hello!", verify_flags=["no_claim"])])
    summary = run.summary()
    run.finish(summary | {"verdict_counts": {"SUPPORTS": 2, "REFUTES": 0, "NOT ENOUGH INFO": 0}})
    [table] = run.verdict_tables(["verdict"])
    assert table.to_pydict() == {"verdict": ["SUPPORTS", "NO CLAIM"]}
    assert list(run.summary()["verdict_counts"].values()) == [1, 0, 0, 1]
