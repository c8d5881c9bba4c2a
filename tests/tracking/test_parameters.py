import pytest
from hypothesis import given
from hypothesis import strategies as st

from dream.config import load_settings
from dream.runtime.location import Location
from dream.store.models import PART_SETTINGS
from dream.tracking.job import Job
from dream.tracking.parameters import finished_parameters, job_parameters, run_name
from dream.tracking.redaction import redacted

STAGES = ("screen", "retrieve", "select", "hop", "rescore", "parse", "graph", "verify")


def parameters(stages=(), preset=None, overrides=(), **kind):
    job = Job.starting(Location.of("/runs/march"), load_settings(preset, overrides), [], **kind)
    return job, job_parameters(job, stages)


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


@given(st.text("aZ9:@%!$#?/", max_size=8))
def test_no_password_survives_in_a_uri(more):
    secret = f"hunter{more}2"
    uris = [f"postgresql://me:{secret}@db/x", f"see https://host/m.tar.gz?X-Amz-Signature={secret}"]
    hidden = redacted({"uris": uris, "inner": {"api_key": secret}})
    assert "hunter" not in str(hidden) and "@db/x" in hidden["uris"][0]


def test_what_only_looks_like_a_secret_stays():
    plain = {"max_tokens": 9, "model": "org/name@main", "index": "s3://bucket/a@b", "key": "id"}
    assert redacted(plain) == plain


@pytest.mark.parametrize("used", ["ours", "its own"])
def test_a_finished_job_has_only_the_calibration_that_it_used(used):
    job, _ = parameters(checks=True)
    models = {"verifier.calibration.fitted_on": "ours", "verifier.calibration.bias": [0, 0, 1]}
    found = finished_parameters(job, {"stages": {"verify": {"calibrated_on": used}}}, models)
    assert ("verifier.calibration.bias" in found) == (used == "ours")
