"""Real drivers, each with an embedded Ray on one CPU, stopped in the middle of a job."""

import sys

import pytest

from dream.errors import InputError
from dream.workflows.review.status import status
from tests.faults import Commits, Job
from tests.runs import numbered_claims, verdicts, write_jsonl
from tests.toy_stages import toy_backfill

SLOW_TOY_COMMAND = """
import sys
from dream.cli.main import main
from dream.workflows import backfill
from tests.toy_stages import toy_stages
backfill.build_stages = lambda *_: toy_stages(seconds_a_row=0.02)
sys.exit(main(sys.argv[1:]))
"""


def test_a_job_finishes_after_sigkill_and_ctrl_c(tmp_path, without_ray):
    claims, out = write_jsonl(tmp_path / "c.jsonl", numbered_claims(range(400))), tmp_path / "out"
    command = [sys.executable, "-c", SLOW_TOY_COMMAND, "backfill", claims, "--out", out]
    command += [
        "--set",
        "pipeline.stages=[tests.toy_stages:ToySelect]",  # so that it needs no index
        "--set",
        "claims.kind=other",
        "--config",
        "fast",
        "--set",
        "engine.cpus=1",
        "--set",
        "tracking.enabled=false",
    ]
    commits = Commits(out, "work/shards/*/verify.*.json")

    job = Job(command, tmp_path / "log")
    job.wait_for(commits.count)
    with pytest.raises(InputError, match=f"in use by process {job.driver.pid}"):
        toy_backfill(claims, out)
    job.kill_driver()
    assert status(str(out))["state"] == "stopped"

    job, before = Job(command, tmp_path / "log"), commits.count()
    job.wait_for(lambda: commits.count() > before)
    assert job.press_ctrl_c() == 130
    assert "Traceback" not in job.log.read_text()

    committed = status(str(out))["stages"]["verify"]
    assert toy_backfill(claims, out)["stages"]["verify"]["rows_reused"] == committed > 0
    assert commits.count() == 13
    assert not commits.redone
    toy_backfill(claims, tmp_path / "calm")
    assert verdicts(out) == verdicts(tmp_path / "calm")
