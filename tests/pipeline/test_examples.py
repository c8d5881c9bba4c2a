"""The files in `examples/`, against servers on loopback."""

import json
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


def test_only_doubtful_rows_get_a_second_opinion(tiny, server, monkeypatch):
    first = sorted(dream.Checker(**tiny).check(CLAIMS), key=lambda row: row["confidence"])
    claims = [row["claim"] for row in first]
    other = "SUPPORTS" if first[0]["verdict"] == "REFUTES" else "REFUTES"
    answers = {claims[0]: f"{other.title()}.", claims[1]: "I would rather not say."}

    def reply(request):
        claim = json.loads(request["messages"][1]["content"])["claim"]
        return {"choices": [{"message": {"content": answers[claim]}}]}

    server.reply, server.faults = reply, [429, 503]
    monkeypatch.setenv("OPENAI_API_KEY", "a-key")
    below = (first[1]["confidence"] + first[2]["confidence"]) / 2
    stage = using("second_opinion.py:SecondOpinion", url=server.url, model="m", below=below)
    checker = dream.Checker(overrides=stage, **tiny)
    overruled, unanswered, sure = checker.check(claims)

    assert [key for _, key in server.requests] == ["Bearer a-key"] * 2
    assert (overruled["verdict"], overruled["first_verdict"]) == (other, first[0]["verdict"])
    assert overruled["confidence"] == first[0][f"p_{other.lower()}"]
    assert "overruled" in overruled["flags"] and "no_second_opinion" in unanswered["flags"]
    assert [unanswered["verdict"], sure["verdict"]] == [row["verdict"] for row in first[1:]]

    server.faults = [401]
    with pytest.raises(dream.DreamError, match="answered 401"):
        checker.check(claims[:1])
