"""Fixtures for the whole suite."""

import math
import os
import pickle
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from dream.runtime.offline import silence_telemetry
from tests.service import server  # noqa: F401 - a fixture

silence_telemetry()
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ.pop("RAY_ADDRESS", None)

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis_settings.load_profile("seeded")

# These take minutes, so they start first, and no worker is left alone with one at the end.
SLOWEST = ("test_end_to_end", "test_machines", "test_autoscaling", "test_trainer", "test_server")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem not in SLOWEST)


@pytest.fixture(scope="session")
def data():
    """The folder of public test data: `DREAM_TEST_DATA`, or `shared/data` beside the checkout."""
    folder = Path(os.environ.get("DREAM_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public test data is absent; set DREAM_TEST_DATA to its folder")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_tracking_store(tmp_path_factory):
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data-home"))
    os.environ.pop("MLFLOW_TRACKING_URI", None)


@pytest.fixture(scope="module")
def cluster():
    """An embedded Ray. It ends with the module, or later jobs would ignore their own address."""
    from dream.config.execution import EngineSettings
    from dream.engine.session import ray_session

    with ray_session(EngineSettings(cpus=2)) as session:
        yield session.connect()


@pytest.fixture
def without_ray(monkeypatch):
    """Shards run in this process, however many there are and whatever Ray is up."""
    from dream.engine import runner, session
    from dream.pipeline import retrying, stage_runner

    monkeypatch.setattr(
        stage_runner,
        "Apart",
        lambda _, pickled, has_gpu: stage_runner.Here(pickle.loads(pickled), has_gpu),
    )
    monkeypatch.setattr(retrying, "_FIRST_PAUSE", 0.001)
    monkeypatch.setattr(session.Session, "is_optional", True)
    monkeypatch.setattr(runner, "SMALL_JOB_ROWS", math.inf)
