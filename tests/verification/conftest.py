import pytest

from tests.tiny_models import FAMILIES, tiny_checkpoint


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verifiers")
    return {family: tiny_checkpoint(folder / family, family) for family in FAMILIES}
