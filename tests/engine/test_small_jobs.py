"""Jobs that nobody sent to a cluster, and that would end before Ray has started."""

import os
import pickle
import threading

import pyarrow as pa
import pytest

from dream.config.execution import EngineSettings
from dream.engine import runner
from dream.engine.pool import map_on_actors
from dream.engine.session import Session
from dream.runtime.location import Location
from tests.runs import computed, numbered_claims, write_jsonl
from tests.toy_stages import ToySelect, ToyVerify, toy_backfill


class RayWantedError(Exception):
    pass


@pytest.fixture(autouse=True)
def no_ray(monkeypatch):
    def connect(self):
        raise RayWantedError

    monkeypatch.setattr(Session, "connect", connect)


def test_what_counts_is_the_rows_that_are_left(tmp_path):
    def job(rows):
        claims = write_jsonl(tmp_path / "claims.jsonl", numbered_claims(range(rows)))
        return computed(toy_backfill(claims, tmp_path / "out"))["verify"]

    with pytest.raises(RayWantedError):
        job(runner.SMALL_JOB_ROWS + 1)
    assert job(runner.SMALL_JOB_ROWS) == runner.SMALL_JOB_ROWS
    assert job(runner.SMALL_JOB_ROWS + 1) == 1


def test_reused_rows_and_cheap_stages_need_no_actors(tmp_path, monkeypatch):
    claims = write_jsonl(tmp_path / "claims.jsonl", numbered_claims(range(40)))
    toy_backfill(claims, tmp_path / "first")
    monkeypatch.setattr(runner, "SMALL_JOB_ROWS", 1)
    with pytest.raises(RayWantedError):
        toy_backfill(claims, tmp_path / "costly", reuse=[tmp_path / "first"], verifier=1)
    monkeypatch.setattr(ToyVerify, "is_cheap", True)
    summary = toy_backfill(claims, tmp_path / "cheap", reuse=[tmp_path / "first"], verifier=1)
    assert computed(summary) == {"select": 0, "graph": 0, "verify": 40}


@pytest.mark.parametrize(
    "wish", ["address=local", "address=head:6379", "workers=1", "cpus=1", "gpus=0", "gpus=1"]
)
def test_a_job_goes_where_it_is_sent(tmp_path, wish):
    claims = write_jsonl(tmp_path / "claims.jsonl", numbered_claims(range(3)))
    with pytest.raises(RayWantedError):
        toy_backfill(claims, tmp_path / "out", overrides=[f"engine.{wish}"])


def test_a_submitted_job_stays_on_its_cluster(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "head:6379")
    assert not Session(EngineSettings()).is_optional


def test_a_stage_that_ran_here_can_still_be_sent_to_actors(tmp_path, monkeypatch):
    monkeypatch.setattr(ToySelect, "setup", lambda self: setattr(self, "lock", threading.Lock()))
    stage, claims = ToySelect(), [pa.table({"claim": ["A claim."]})]
    with runner.run_stages([stage], claims, Location.of(tmp_path), EngineSettings()) as outcome:
        assert outcome.stages["select"].rows_computed == 1
    assert pickle.loads(pickle.dumps(stage)).fingerprint == stage.fingerprint


def test_other_work_says_itself_whether_it_is_small(tmp_path):
    job = (lambda _: os.getpid(), [1], EngineSettings(), Location.of(tmp_path))
    assert list(map_on_actors(*job, is_small=True)) == [os.getpid()]
    with pytest.raises(RayWantedError):
        list(map_on_actors(*job))
