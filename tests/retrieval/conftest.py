import pytest

from tests.small_index import PAGES, index_of, write_pages


@pytest.fixture(scope="package")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    return index_of(write_pages(folder / "wiki.jsonl", PAGES), folder / "index").index
