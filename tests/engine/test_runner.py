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
from dream.location import Location
from tests.runs import numbered_claims, write_jsonl
from tests.toy_stages import ToySelect, toy_backfill


def test_a_killed_actor_s_item_is_done_by_another_with_the_real_home(cluster, tmp_path):
    def die_once(number):
        if number == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number, os.environ["HOME"]

    results = map_on_actors(die_once, range(8), EngineSettings(), Location.of(tmp_path))

    assert sorted(results) == [(number, os.environ["HOME"]) for number in range(8)]
    assert (tmp_path / "died").exists()


def test_a_shard_that_keeps_killing_its_actor_fails_the_job_by_name(cluster, tmp_path):
    rows = [*numbered_claims(range(40)), {"id": 40, "claim": "KILL the actor."}]
    claims = write_jsonl(tmp_path / "claims.jsonl", rows)
    with pytest.raises(DreamError, match=r"shard 2 \(rows 33 to 41, .*took down its actor 2 times"):
        toy_backfill(claims, tmp_path / "out", overrides=["engine.shard_attempts=2"])
    assert not (tmp_path / "out" / "summary.json").exists()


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


def stage(name, model=None):
    made = ToySelect()
    made.name, made.wants_gpu, made.revisions = name, bool(model), lambda: {model: "1"}
    return made


@pytest.mark.parametrize(("cpus", "gpus"), [(1, 1), (2, 1), (16, 3), (64, 8)])
def test_the_pools_minimums_fit_together(monkeypatch, cpus, gpus):
    nodes = [{"CPU": cpus, "GPU": gpus}]
    monkeypatch.setattr(layout, "possible_nodes", lambda: nodes)
    stages = [stage("retrieve"), stage("select", "small"), stage("hop"), stage("rescore", "small")]
    stages += [stage("parse"), stage("graph"), stage("verify", "large")]

    pools = layout.plan_pools(
        stages, lambda group: [s.name for s in group], EngineSettings(gpus=gpus)
    )

    groups = [["retrieve"], ["select", "hop", "rescore"], ["parse", "graph"], ["verify"]]
    assert [pool.worker for pool in pools] == groups
    assert fits([bundle for pool in pools for bundle in pool.bundles], nodes)
    assert sum(pool.gpus * (pool.largest or 0) for pool in pools) >= gpus
