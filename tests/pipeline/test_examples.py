"""The files in `examples/`, against servers on loopback."""

from pathlib import Path

import pytest

import dream
from tests.runs import verdicts

EXAMPLES = Path(__file__).parents[2] / "examples"
CLAIMS = ["Oliver Stone is a filmmaker & more?", "Savages is a thriller.", "Beyoncé sings."]


def using(example, **arguments):
    return {"pipeline.stages": [{"use": str(EXAMPLES / example), "arguments": arguments}]}


def test_the_search_service_gives_the_evidence(tiny, server, tmp_path, without_ray):
    hit = {"id": 7, "title": "Ours", "url": "https://example.org/7"}
    server.reply = lambda query: {"hits": [hit | {"text": f"We say: {query['q'][0]}"}]}
    url = f"{server.url}/search?key=hunter2"
    stage = using("search_service.py:SearchService", url=url, seconds=1, retries=2)
    job = {
        "out": tmp_path,
        "config": tiny["config"],
        "overrides": stage | {"engine.retry_seconds": 0},
    }

    server.faults = [503] * 99
    with pytest.raises(dream.DreamError, match="does not answer") as caught:
        dream.backfill(CLAIMS, **job)
    assert "hunter2" not in str(caught.value)
    server.faults = ["hang", 429]
    assert dream.backfill(CLAIMS, **job)["rejects"] == 0
    found = [(s["text"], s["source"]) for row in verdicts(tmp_path) for s in row["evidence"]]
    assert found == [(f"We say: {claim}", hit["url"]) for claim in CLAIMS]
