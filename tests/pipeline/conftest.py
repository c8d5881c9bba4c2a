import json

import pytest

from tests.small_index import PAGES, index_of, write_pages
from tests.tiny_models import tiny_checkpoint


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A small index, and a file of settings that names tiny models."""
    folder = tmp_path_factory.mktemp("tiny")
    index_of(write_pages(folder / "pages.jsonl", PAGES), folder / "index")
    settings = {
        "selector.model": tiny_checkpoint(folder / "selector", labels=["score"]),
        "verifier.model": tiny_checkpoint(folder / "verifier"),
        "tracking.enabled": False,
        "report.stances": 0,
        "engine.max_reject_share": 1,
    }
    (folder / "tiny.yaml").write_text(json.dumps(settings))
    return {"index": str(folder / "index"), "config": str(folder / "tiny.yaml")}
