"""A key that a user's code was given stays out of all that a job writes or says."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dream
from dream.cli.main import main
from dream.config import load_settings
from dream.pipeline.stage_runner import JobRunner, StageRunner
from tests.runs import read_jsonl, snapshot, write_jsonl

ARGUMENTS = {"auth": "hunter-1", "headers": {"X": "Token hunter-2"}, "at": "http://h/x?k=hunter-3"}


class Talkative:
    def __init__(self, auth, headers, at, fails=""):
        self.auth, self.headers, self.at, self.fails = auth, headers, at, fails
        self._may_fail("init")

    def identity(self):
        return vars(self)

    def setup(self):
        self._may_fail("setup")

    def _said(self):
        return f"{self.at} refused {self.auth} and {self.headers['X'].split()[1]}"

    def _may_fail(self, when):
        if self.fails == when:
            raise (SystemExit if when == "exit" else dream.DreamError)(self._said())


class Stage(Talkative, dream.Stage):
    name, reads, writes = "mine", ("claim",), pa.schema([("mine", pa.bool_())])

    def __call__(self, table):
        self._may_fail("call")
        self._may_fail("exit")
        claims = table["claim"].to_pylist()
        if "It raises." in claims:
            raise dream.RowError(self._said())
        reasons = [self._said() if claim == "It tells." else None for claim in claims]
        return pa.table({"mine": [True] * len(table), "reject": pa.array(reasons, pa.string())})


class Judge(Talkative, dream.Judge):
    def __call__(self, cases):
        failure = dream.RowError(self._said())
        return [failure if "judged" in case.claim else dream.Judgement(0.9) for case in cases]


@pytest.fixture
def backfill(tiny, tmp_path, monkeypatch, without_ray, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(JobRunner, "_caller", StageRunner._caller)  # no process for each
    claims = ["It works.", "It raises.", "It tells.", "It is judged."]
    write_jsonl("claims.jsonl", [{"claim": claim, "text": claim} for claim in claims])

    def run(fails=""):
        stage = {"use": f"{__name__}:Stage", "arguments": ARGUMENTS | {"fails": fails}}
        flags = [f"--set=pipeline.stages={json.dumps([stage])}", f"--judge={__name__}:Judge"]
        flags += [f"--set=judge.arguments={json.dumps(ARGUMENTS)}", "--set=graph.enabled=false"]
        flags += [f"--config={tiny['config']}", "--evidence-column=text", "--out=out"]
        return main(["backfill", "claims.jsonl", *flags]), "".join(capfd.readouterr())

    return run


def test_a_run_holds_no_key(backfill):
    status, said = backfill()
    reasons = [row["reason"] for row in read_jsonl("out/rejects.jsonl")]
    assert status == 0 and [reason[-19:] for reason in reasons] == ["refused *** and ***"] * 3
    tables = [pq.read_table(file).to_pylist() for file in Path("out").rglob("*.parquet")]
    assert "hunter" not in f"{said}{snapshot('out')}{tables}"


@pytest.mark.parametrize("when", ["init", "setup", "call", "exit"])
def test_a_job_that_stops_shows_no_key(backfill, when):
    status, said = backfill(when)
    assert status and "refused *** and ***" in said and "hunter" not in said


@pytest.mark.parametrize("value", ["[{use: a:B, arguments: {k: hunter}", "[{use: a:B, k: hunter}]"])
def test_a_slip_in_the_settings_shows_no_key(value, tmp_path):
    (file := tmp_path / "settings.yaml").write_text(f"pipeline:\n  stages: {value}")
    for given in ({"config": file}, {"overrides": [f"pipeline.stages={value}"]}):
        with pytest.raises(dream.InputError) as caught:
            load_settings(**given)
        assert "hunter" not in str(caught.value)
