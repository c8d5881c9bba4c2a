"""A real Ray whose one GPU is only a number in its books."""

import json
import os
import re
import signal
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pytest
import ray

import dream
from dream.config.execution import EngineSettings
from dream.engine.dispatch import Dispatcher, Usage
from dream.engine.load import describe, load_notes
from dream.engine.pool import map_on_actors
from dream.engine.runner import planned_stages, run_stages
from dream.engine.session import ray_session
from dream.errors import DreamError
from dream.runtime.devices import best_device
from dream.runtime.location import Location
from dream.stage import Stage
from tests.pipeline.test_ladder import PLAIN, SOURCE, Told, asked
from tests.toy_stages import TakesAll

SETTINGS = EngineSettings(cpus=1, actors_per_gpu=2, shard_size=4, max_reject_share=1)
CLAIMS = [pa.table({"claim": [*"abcdefghij", "RAISE", "a"]})]


@pytest.fixture(scope="module", autouse=True)
def logical_gpu():
    with pytest.MonkeyPatch.context() as patch, ray_session(SETTINGS) as session:
        patch.setenv("RAY_OVERRIDE_RESOURCES", json.dumps({"GPU": 1}))
        yield session.connect()


class Where(Stage):
    """Adds the kind of its actor to what the stage before it wrote."""

    def __init__(self, name, source, wants_gpu=False, death_certificate=None):
        self.name, self.reads, self.wants_gpu = name, (source,), wants_gpu
        self.writes, self.death_certificate = pa.schema([(name, pa.string())]), death_certificate

    def identity(self):
        return {}

    def __call__(self, table):
        texts = table[self.reads[0]].to_pylist()
        if self.wants_gpu and "RAISE cpu" in texts:
            raise ValueError("not this one")
        if self.death_certificate and not Path(self.death_certificate).exists():
            Path(self.death_certificate).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        kind = "gpu" if ray.get_gpu_ids() else "cpu"
        return pa.table([[f"{text} {kind}" for text in texts]], schema=self.writes)


class NeedsTheGpu(Where):
    def setup(self):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        best_device()


def test_a_shard_crosses_only_where_it_must_and_a_lost_gpu_actor_costs_nothing(
    tmp_path, monkeypatch
):
    names = ["claim", "retrieve", "select", "parse", "verify", "decide", "weigh", "cite", "last"]
    models = ["select", "verify", "weigh", "cite"]
    stages = [Where(name, source, name in models) for source, name in pairwise(names)]
    stages[-2].death_certificate = str(tmp_path / "died")
    for stage in stages:
        stage.is_cheap = stage.name in ("decide", "last")
    visits, receive = Counter(), Dispatcher._receive

    def counting(self, answer):
        crew, member, *_ = self._calls[answer]
        if member.errand and crew.pool.name == "gpu":
            visits[member.errand.item.number] += 1
        return receive(self, answer)

    with planned_stages(stages, CLAIMS, Location.of(tmp_path), SETTINGS) as outcome:
        with monkeypatch.context() as patch:
            patch.setattr(Dispatcher, "_receive", counting)
            outcome.compute()
        rows = pa.concat_tables(outcome.tables()).to_pylist()
        later = outcome.with_stages(lambda *_: bool(ray.get_gpu_ids()), ["verify", "decide"], [0])
        assert list(later) == [True]

    # The shard that an actor died over comes again, for one stage at a time.
    assert sorted(visits.values()) == [2, 2, 2 + 3]
    assert rows.pop(10)["reject"] == "select failed: ValueError: not this one"
    ways = [row["last"].replace(" gpu", "+").replace(" cpu", "-") for row in rows]
    assert all(re.fullmatch(r".-\+-\+[+-]\+\+-", way) for way in ways)
    assert [way[0] for way in ways] == [*"abcdefghija"]
    assert [totals.rows_computed for totals in outcome.stages.values()] == [12, 12, *[11] * 6]
    pools = outcome.notes["pools"]
    assert pools["gpu"]["stages"] == models
    assert pools["cpu"]["stages"] == ["retrieve", "parse", "decide", "last"]
    assert all(0 < pool["busy_share"] <= 1 for pool in pools.values())


class OnTheGpu(Told):
    wants_gpu = True


def test_a_later_judge_on_the_gpu_is_not_asked_again_when_only_the_first_changes(tmp_path):
    claims, log = ["Oslo leans leans denies.", "Oslo sure leans denies."], tmp_path / "asked"
    for first, read in ((1, claims[:1]), (2, claims)):
        summary = dream.backfill(
            [{"claim": claim, "source": SOURCE} for claim in claims],
            out=tmp_path / "run",
            overrides=PLAIN | {"engine": SETTINGS.model_dump()},
            stages=[TakesAll()],
            judge=[OnTheGpu(first), OnTheGpu(3, log)],
        )
        assert "verify-2" in summary["pools"]["gpu"]["stages"] and asked(log) == read


def test_mapped_work_that_wants_a_gpu_gets_one():
    found = map_on_actors(lambda _: bool(ray.get_gpu_ids()), [0], SETTINGS, wants_gpu=True)
    assert list(found) == [True]


def test_an_actor_that_cannot_use_its_gpu_fails_the_job(tmp_path):
    stages, claims = [NeedsTheGpu("verify", "claim", True)], [CLAIMS[0][:1]]
    with (
        pytest.raises(DreamError, match=r"given a GPU and cannot use it: .+ engine.gpus=0"),
        run_stages(stages, claims, Location.of(tmp_path), SETTINGS),
    ):
        pass


@pytest.mark.parametrize(
    ("gpu_seconds", "advice"), [(10, "CPU machines for parse"), (39, "GPU machines for verify")]
)
def test_the_advice_names_the_slowest_stage_of_the_busiest_pool(gpu_seconds, advice):
    usage = {"cpu": Usage(8, 60, 80), "gpu": Usage(4, gpu_seconds, 40)}
    seconds = {"cpu": {"retrieve": 20, "parse": 40}, "gpu": {"select": 2, "verify": 8}}
    notes = load_notes(usage, seconds)
    assert notes["pools"]["cpu"]["busy_share"] == 0.75
    assert describe(notes).endswith(advice)
