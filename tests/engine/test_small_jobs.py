"""Jobs that nobody sent to a cluster: small ones run in the driver, and others in processes."""

import os
import pickle
import re
import subprocess
import sys
import threading
import time
from contextlib import closing
from unittest.mock import Mock

import psutil
import pyarrow as pa
import pytest

from dream.config.execution import EngineSettings
from dream.engine import pool, processes, resources, runner
from dream.engine.dispatch import Pool
from dream.engine.pool import map_on_actors
from dream.engine.session import Session
from dream.errors import DreamError, Outage
from dream.pipeline import retrying, stage_runner
from dream.runtime.location import Location
from tests.runs import computed, numbered_claims, write_jsonl
from tests.toy_stages import ToySelect, ToyVerify, toy_backfill


class RayWantedError(Exception):
    pass


class ProcessesWantedError(Exception):
    pass


@pytest.fixture(autouse=True)
def no_ray(monkeypatch):
    def connect(self):
        raise RayWantedError

    monkeypatch.setattr(Session, "connect", connect)


def test_what_counts_is_the_rows_that_are_left(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "Processes", Mock(side_effect=ProcessesWantedError))

    def job(rows):
        claims = write_jsonl(tmp_path / "claims.jsonl", numbered_claims(range(rows)))
        return computed(toy_backfill(claims, tmp_path / "out"))["verify"]

    with pytest.raises(ProcessesWantedError):
        job(runner.SMALL_JOB_ROWS + 1)
    assert job(runner.SMALL_JOB_ROWS) == runner.SMALL_JOB_ROWS
    assert job(runner.SMALL_JOB_ROWS + 1) == 1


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


class Fragile(ToySelect):
    users_code = "theirs"

    def row(self, claim):
        if claim == "EXIT":
            sys.exit(0)
        if claim == "HANG":
            re.match("(a+)+b", "a" * 99)  # it holds the interpreter
        return super().row(claim)


def reasons(stage, claims, folder, **settings):
    tables, settings = [pa.table({"claim": claims})], EngineSettings(**settings)
    with runner.run_stages([stage], tables, Location.of(folder), settings) as outcome:
        return next(outcome.tables())["reject"].to_pylist()


def test_a_user_s_stage_cannot_take_the_driver_with_it(tmp_path, monkeypatch):
    monkeypatch.setattr(retrying, "_STRIKES", 2)
    found = reasons(Fragile(), ["One", "KILL", "Three"], tmp_path)
    assert found == [None, "select failed: it crashed its process (Killed)", None]
    with pytest.raises(DreamError, match=r"the stage select called sys.exit\(0\)"):
        reasons(Fragile(), ["EXIT"], tmp_path)


def test_a_stage_that_hangs_is_named_and_given_up(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr(
        stage_runner.logger, "warning", lambda text, *more: warnings.append(text % more)
    )
    monkeypatch.setattr(stage_runner, "_SET_UP_ROWS", 10**6)
    monkeypatch.setattr(retrying.Attempts, "_stage_works", lambda _: False)
    monkeypatch.setattr(retrying, "_STRIKES", 1)
    with pytest.raises(DreamError, match=r"select failed: it gave no answer .* rows 1 to 1"):
        reasons(Fragile(), ["HANG"], tmp_path, hang_seconds=0.2, retry_seconds=0)
    assert warnings[0].startswith("The stage select has been at rows 1 to 1 for")


def test_the_shard_that_a_driver_died_over_is_done_apart(tmp_path, monkeypatch):
    claims = ["One", "Two"]
    with monkeypatch.context() as dying, pytest.raises(KeyboardInterrupt):
        dying.setattr(Location, "remove", lambda _: None)
        dying.setattr(ToySelect, "row", Mock(side_effect=KeyboardInterrupt))
        reasons(ToySelect(), claims, tmp_path)
    monkeypatch.setattr(ToySelect, "row", lambda *_, **__: pytest.fail("it ran in the driver"))
    assert reasons(ToySelect(), claims, tmp_path) == [None, None]


def test_rows_computed_on_one_device_are_not_reused_on_another(tmp_path, monkeypatch):
    claims = write_jsonl(tmp_path / "claims.jsonl", numbered_claims(range(3)))
    monkeypatch.setattr(ToyVerify, "wants_gpu", True)
    for gpus, rows in ((0, 3), (1, 3), (0, 0)):
        monkeypatch.setattr(resources, "usable_gpus", lambda gpus=gpus: gpus)
        summary = toy_backfill(claims, tmp_path / "out")
        assert computed(summary)["verify"] == rows and (summary["device"] == "cuda") == gpus
    assert computed(summary)["select"] == 0


def test_other_work_says_itself_whether_it_is_small(capfd, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    job = (lambda _: print("It ran.") or os.getpid(), [1], EngineSettings())
    assert list(map_on_actors(*job, is_small=True)) == [os.getpid()]
    assert list(map_on_actors(*job)) != [os.getpid()]
    assert capfd.readouterr().out.count("It ran.") == 2


def test_gpus_are_shared_out_by_ray(monkeypatch):
    monkeypatch.setattr(resources, "usable_gpus", lambda: 1)
    with pytest.raises(RayWantedError):
        list(map_on_actors(str, [1], EngineSettings(), wants_gpu=True))


def test_a_job_s_processes_keep_their_models_until_it_ends(tmp_path, monkeypatch):
    class Loaded(ToySelect):
        def setup(self):
            self.loaded_in = os.getpid()

    monkeypatch.setattr(runner, "SMALL_JOB_ROWS", 0)
    claims, settings = [pa.table({"claim": ["One", "Two"]})], EngineSettings()
    with runner.planned_stages([Loaded()], claims, Location.of(tmp_path), settings) as outcome:
        outcome.compute()
        assert outcome.stages["select"].rows_computed == 2
        [worker] = outcome.with_stages(lambda stage, _: stage.loaded_in, ["select"], [None])
        assert psutil.Process(worker).ppid() == os.getpid()
    assert not psutil.pid_exists(worker)


def test_an_item_that_a_process_died_over_goes_on_as_a_suspect():
    fragile = Pool("cpu", lambda item: os._exit(1) if item == "fatal" else item)
    with closing(processes.Processes(fragile, attempts=2)) as actors:
        assert sorted(actors.results(["a", "fatal", "b"], str.upper)) == ["FATAL", "a", "b"]


def test_an_item_that_keeps_killing_its_process_fails_the_job_by_name():
    with pytest.raises(DreamError, match="the item took down its actor 1 times"):
        list(map_on_actors(lambda _: os._exit(1), ["the item"], EngineSettings(shard_attempts=1)))


def test_in_an_outage_work_in_hand_is_finished_and_no_more_begun(monkeypatch, tmp_path):
    def work(number):
        if not number:
            (tmp_path / "down").touch()
            raise Outage("it is down")
        while not (tmp_path / "down").exists():
            time.sleep(0.01)
        return number

    monkeypatch.setattr(processes, "usable_cpus", lambda: 2)
    done = []
    with pytest.raises(Outage):
        for number in map_on_actors(work, range(10_000), EngineSettings()):
            done.append(number)
    assert done[0] == 1 and len(done) < 9_999


KILLED_DRIVER = """
import os, signal, time
from dream.runtime.child import Child

class Busy:
    def __init__(self):
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(600)

(child := Child()).send(Busy)
child.receive()
"""


def test_a_busy_process_ends_with_its_driver():
    # The output closes only once the child has gone too.
    ended = subprocess.run([sys.executable, "-c", KILLED_DRIVER], capture_output=True, timeout=60)
    assert ended.returncode == -9
