import os
import signal

import pyarrow as pa
import pytest

from dream.config.execution import EngineSettings
from dream.engine import layout, sharding
from dream.engine.pool import map_on_actors
from dream.engine.resources import fits
from dream.engine.sharding import input_columns, into_shards
from dream.errors import DreamError
from dream.pipeline.own_stages import OwnStage
from tests import toy_stages
from tests.runs import numbered_claims, read_jsonl, write_jsonl
from tests.toy_stages import ToyGraph, ToySelect, ToyVerify, toy_backfill


def test_a_killed_actor_s_item_is_done_by_another_with_the_real_home(cluster, tmp_path):
    def die_once(number):
        if number == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number, os.environ["HOME"]

    results = map_on_actors(die_once, range(8), EngineSettings())

    assert sorted(results) == [(number, os.environ["HOME"]) for number in range(8)]
    assert (tmp_path / "died").exists()


def test_a_row_that_kills_its_actor_is_rejected_by_name(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(
        toy_stages, "toy_stages", lambda: [OwnStage(ToySelect()), ToyGraph(), ToyVerify()]
    )
    rows = [*numbered_claims(range(40)), {"id": 40, "claim": "KILL the actor."}]
    claims = write_jsonl(tmp_path / "claims.jsonl", rows)
    assert toy_backfill(claims, tmp_path / "out")["verdicts"] == 40
    [reject] = read_jsonl(tmp_path / "out" / "rejects.jsonl")
    assert (reject["id"], reject["reason"]) == (
        40,
        "select failed: it crashed its process (Killed)",
    )


def test_an_item_that_keeps_killing_its_actor_fails_the_job_by_name(cluster):
    with pytest.raises(DreamError, match="the item took down its actor 1 times"):
        list(map_on_actors(lambda _: os._exit(1), ["the item"], EngineSettings(shard_attempts=1)))


def test_shards_do_not_depend_on_how_the_rows_arrive():
    table = pa.table({"claim": list(map(str, range(700)))})
    pieces = [table[start : start + 13] for start in range(0, 700, 13)]
    assert list(into_shards(pieces, 512)) == list(into_shards([table], 512))


def test_large_rows_make_short_shards(monkeypatch):
    monkeypatch.setattr(sharding, "_MOST_BYTES", 1000)
    table = pa.table({"claim": ["a" * 200] * 8 + ["a" * 2000] + ["a"] * 40})
    shards = list(into_shards([table], 512))
    assert list(map(len, shards)) == [4, 4, 1, 32, 8]
    assert list(into_shards([table[row : row + 1] for row in range(len(table))], 512)) == shards


def test_no_stage_may_read_gold():
    cheat = ToySelect()
    cheat.reads = ("claim", "label")
    with pytest.raises(ValueError, match="may not read label"):
        input_columns([cheat])


def stage(name, wants_gpu=False):
    made = ToySelect()
    made.name, made.wants_gpu = name, wants_gpu
    return made


@pytest.mark.parametrize(("cpus", "gpus"), [(1, 1), (2, 1), (16, 3), (64, 8)])
@pytest.mark.parametrize("sharing", [None, 1, 3, 7])
def test_the_gpu_pool_fills_the_gpus_and_has_only_their_stages(cpus, gpus, sharing):
    stages = [stage("retrieve"), stage("select", True), stage("hop"), stage("verify", True)]
    settings = EngineSettings(gpus=gpus, actors_per_gpu=sharing)

    cpu, gpu = layout.plan_pools(stages, "job", {}, gpus, settings)

    assert list(gpu.worker.runner.stages) == ["select", "verify"]
    assert fits([cpu.bundle] * cpus + [gpu.bundle] * gpu.largest, [{"CPU": cpus, "GPU": gpus}])
    assert gpu.gpus * gpu.largest == pytest.approx(gpus, rel=0.01)


def test_a_user_s_model_has_a_gpu_to_itself():
    stages = [stage("verify", True), OwnStage(stage("mine", True))]
    assert layout.plan_pools(stages, "job", {}, 2, EngineSettings())[1].gpus == 1
