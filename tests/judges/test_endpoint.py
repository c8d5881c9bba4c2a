import json
import threading
import time

import pytest

import dream
from dream.config.judge import JudgeSettings
from dream.judges.endpoint import Endpoint


def echo(request):
    """A model that answers with the claim."""
    claim = json.loads(request["messages"][1]["content"])["claim"]
    choice = {"message": {"content": claim}, "finish_reason": "stop"}
    return {"choices": [choice], "usage": {"prompt_tokens": 20, "completion_tokens": 3}}


@pytest.fixture
def judge(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "a-key")
    server.reply = echo

    def ready(concurrency=1):
        judge = Endpoint("m", JudgeSettings(concurrency=concurrency))
        judge.setup()
        return judge, lambda *claims: judge([dream.Case(claim, "A passage.") for claim in claims])

    return ready


def test_only_a_plain_verdict_is_one(judge):
    _, ask = judge()
    plain = [
        "Supports.",
        "**Verdict:** REFUTES\nIt says May.",
        "<think>\nSUPPORTS\n</think>neutral",
    ]
    assert [answer[:2] for answer in ask(*plain)] == [(0.9, 0.05), (0.05, 0.9), (0.05, 0.05)]
    assert ask("Not supported")[0][:2] == (0.1, None)
    vague = ["", "Yes", "It hardly SUPPORTS it.", "SUPPORTS\nREFUTES", "<think>\nSUPPORTS"]
    assert all(isinstance(answer, Exception) for answer in ask(*vague))


def test_faults_are_retried_and_never_verdicts_and_nothing_is_paid_twice(judge, server):
    endpoint, ask = judge()
    server.faults = [429, 503, None, 400]
    passed, refused = ask("SUPPORTS", "supports")
    assert passed.supports == 0.9 and "400" in str(refused)
    server.faults = [None, *[503] * 6]
    paid, failed, spared = ask("REFUTES", "refutes", "Refutes")
    assert paid.refutes == 0.9 and isinstance(refused, dream.RowError)
    assert isinstance(failed, ConnectionError) and "503" in str(failed) and spared is failed
    assert all(answer.refutes == 0.9 for answer in ask("refutes", "refutes"))
    assert endpoint.counters() == {"calls": 4, "input_tokens": 60, "output_tokens": 9}
    assert [(set(sent), key) for sent, key in server.requests] == [
        ({"model", "messages"}, "Bearer a-key")
    ] * 3


def test_calls_run_together_up_to_the_cap(judge, server):
    together, open_calls, most = threading.Barrier(3, timeout=20), [], []

    def reply(request):
        open_calls.append(1)
        together.wait()
        time.sleep(0.01)
        most.append(len(open_calls))
        open_calls.pop()
        return echo(request)

    server.reply = reply
    judge(concurrency=3)[1](*(f"SUPPORTS{'.' * dots}" for dots in range(9)))
    assert max(most) == 3
