import pytest

from dream.runtime import cache
from dream.srl.dependency import DependencyEngine
from dream.srl.parser import RoleParser
from tests.tiny_tagger import tiny_tagger


@pytest.fixture(autouse=True)
def private_model_cache(tmp_path, monkeypatch):
    """Archives are unpacked beside the test. spaCy's model stays in the shared cache."""

    def cached_folder(name, fill):
        with monkeypatch.context() as patch:
            patch.setenv("DREAM_CACHE", str(tmp_path / "cache"))
            return cache.cached_folder(name, fill)

    monkeypatch.setattr("dream.srl.model_source.cached_folder", cached_folder)


@pytest.fixture(scope="session")
def rules():
    return RoleParser(DependencyEngine())


@pytest.fixture(scope="session")
def tagger(tmp_path_factory):
    return tiny_tagger(tmp_path_factory.mktemp("tagger"))
