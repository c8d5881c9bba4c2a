import re

import pytest

from dream.config import load_settings
from dream.runtime.location import Location
from dream.store.models import PART_SETTINGS
from dream.tracking.job import Job
from dream.tracking.parameters import job_parameters, run_name

STAGES = ("screen", "retrieve", "select", "hop", "rescore", "parse", "graph", "verify")


def parameters(stages=(), preset=None, overrides=(), claims="fever", **kind):
    job = Job.starting(Location.of("/runs/march"), load_settings(preset, overrides), [], **kind)
    return job, job_parameters(job, stages, claims)


@pytest.mark.parametrize(
    ("job", "present", "absent"),
    [
        (
            {"stages": STAGES, "index": "index", "checks": True},
            "retrieval.pages selector.model srl.engine verifier.model",
            "train.seed srl.encoder verifier.node_size index.passage_characters engine.cpus",
        ),
        ({"stages": STAGES, "checks": True}, "retrieval.candidates", "retrieval.pages"),
        ({"stages": STAGES[:2], "index": "index"}, "retrieval.pages", "selector.model"),
        (
            {"trains": ["verifier"]},
            "train.encoder.epochs train.graph.epochs verifier.node_size selector.model",
            "train.selector.epochs train.srl.epochs",
        ),
        (
            {"trains": PART_SETTINGS, "index": "index", "overrides": ["train.graph.enabled=false"]},
            "train.selector.epochs train.encoder.epochs",
            "train.graph.epochs train.nsmn.epochs train.srl.epochs",
        ),
        (
            {"stages": STAGES, "claims": "other", "overrides": ["graph.enabled=false"]},
            "verifier.passage_words graph.enabled",
            "verifier.sentences verifier.graph_order graph.node_types srl.engine judge.use",
        ),
        (
            {"stages": STAGES, "overrides": ["judge.use=org/checker", "srl.model=tagger"]},
            "judge.use verifier.sentences",
            "verifier.model verifier.int8 verifier.passage_words judge.concurrency srl.model",
        ),
        ({"trains": ["srl"]}, "srl.encoder train.srl.epochs", "claims.kind verifier.model"),
        (
            {"trains": ["verifier"], "baseline": "gear"},
            "train.graph.epochs",
            "train.encoder.epochs",
        ),
        ({"trains": ["verifier"], "baseline": "simplelstm"}, "train.seed", "selector.model"),
    ],
)
def test_a_job_has_the_settings_that_bear_on_it(job, present, absent):
    found = parameters(**job)[1].keys()
    assert found >= set(present.split()) and not found & set(absent.split())


@pytest.mark.parametrize(
    ("preset", "overrides", "name"),
    [
        ("fast", [], "march: fast"),
        ("fast", ["retrieval.pages=3", "train.seed=1"], "march: fast, retrieval.pages=3"),
        (
            None,
            ["selector.model=/runs/tuned/models/selector"],
            "march: selector.model=tuned",
        ),
    ],
)
def test_a_name_says_what_differs_from_the_nearest_preset(preset, overrides, name):
    assert run_name(*parameters(STAGES, preset, overrides, index="index", checks=True)) == name


def test_a_calibration_is_one_short_parameter():
    fitted = {"verifier.calibration": {"model": "m", "fitted_on": "900 claims of ours"}}
    job, found = parameters(STAGES, overrides=fitted, checks=True)
    assert [key for key in found if "calibration" in key] == ["verifier.calibration"]
    assert re.fullmatch(r"march: verifier.calibration=\w{8}", run_name(job, found))
