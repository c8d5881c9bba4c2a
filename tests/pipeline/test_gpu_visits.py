"""The real stages in the GPU layout, with both pools' workers in this process."""

from unittest.mock import Mock

import pytest

import dream
from dream.engine import layout, runner
from dream.engine.actor import Onward
from dream.pipeline.stage_runner import JobRunner
from tests.pipeline.test_ladder import SOURCE, Told
from tests.runs import verdicts

pytestmark = pytest.mark.usefixtures("without_ray")


class OnACard(Told):
    wants_gpu = True


@pytest.mark.parametrize(
    ("has_index", "expected"),
    [
        (False, ["select", "verify", "verify-2"]),
        (True, ["select", "rescore", "verify-2", "stances"]),
    ],
)
def test_a_shard_visits_once_for_each_judge(tiny, tmp_path, monkeypatch, has_index, expected):
    """With no parse, nothing for CPUs lies between FEVER's `rescore` and `verify`."""
    rows = [{"claim": f"Savages {word} denies.", "source": SOURCE} for word in ("sure", "leans")]
    changes = {"graph.enabled": False, "claims.evidence_column": None if has_index else "source"}
    changes["report.stances"] = 2
    index, visits = tiny["index"] if has_index else None, []

    def run(name):
        job = {"config": tiny["config"], "overrides": changes, "index": index}
        summary = dream.backfill(rows, out=tmp_path / name, judge=["dream", OnACard(2)], **job)
        stances = [file.read_text() for file in (tmp_path / name).glob("work/stances/*")]
        assert bool(stances) == has_index
        computed = [stage["rows_computed"] for stage in summary["stages"].values()]
        return verdicts(tmp_path / name), computed, stances

    def actors_of(pools, _):
        workers = {pool.name: pool.worker for pool in pools}

        def result(task):
            answer = Onward("cpu", task)
            while isinstance(answer, Onward):
                if answer.pool == "gpu":
                    visits.append(answer.item.step.stage if hasattr(task, "step") else "stances")
                answer = workers[answer.pool](answer.item)
            return answer

        return Mock(results=lambda tasks, *_: map(result, tasks), usage={"cpu": runner.Usage()})

    on_cpus = run("cpus")
    monkeypatch.setattr("dream.engine.session.Session.is_optional", False)
    monkeypatch.setattr(runner, "available_gpus", lambda _: 1)
    monkeypatch.setattr(runner, "require_visible", Mock())
    monkeypatch.setattr(runner, "actors_of", actors_of)
    monkeypatch.setattr(layout, "JobRunner", lambda *job, **_: JobRunner(*job, False, False))
    assert run("gpus") == on_cpus
    assert visits == expected
