"""Bad rows, and stages that stop working. The clock is a fake one."""

import random
from collections import Counter
from types import SimpleNamespace
from urllib.error import URLError

import pyarrow as pa
import pytest

from dream.config.execution import EngineSettings
from dream.errors import DreamError, RowError
from dream.pipeline import retrying, stage_runner
from dream.pipeline.retrying import Work
from dream.pipeline.stage_runner import StageRunner
from dream.runtime import devices
from dream.stage import RowsFailed
from tests.runs import computed, numbered_claims, write_jsonl
from tests.toy_stages import ToySelect, toy_backfill

CLAIMS = [f"Claim {number}" for number in range(20)]


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    def sleep(seconds):
        clock.now += seconds

    clock = SimpleNamespace(now=0.0, sleep=sleep, monotonic=lambda: clock.now)
    monkeypatch.setattr(retrying, "time", clock)
    return clock


class Service(ToySelect):
    """It raises what `fails` returns, and charges for each answer."""

    def __init__(self, fails):
        super().__init__()
        self.fails, self.calls, self.bills = fails, 0, Counter()

    def row(self, claim):
        self.calls += 1
        if error := self.fails(self, claim):
            raise error
        answer = super().row(claim)
        self.bills[claim] += 1
        return answer


def compute(stage, claims):
    return StageRunner([stage]).compute(stage, Work(pa.table({"claim": claims})))


@pytest.mark.parametrize("bad", [{0}, {19}, {3, 11}, set(range(12)), set(range(1, 20))])
def test_only_the_rows_that_raise_are_rejected_and_few_are_paid_for_again(bad):
    claims = [claim + " RAISE" * (number in bad) for number, claim in enumerate(CLAIMS)]
    result = compute(stage := Service(lambda *_: None), claims)
    rows = result.output.to_pylist()
    assert not result.outage
    assert {number for number, row in enumerate(rows) if row["reject"]} == bad
    assert all(
        r["reject"] or c in r["evidence"][0]["text"] for r, c in zip(rows, claims, strict=True)
    )
    # Those before the first bad row were lost with their batch, and the witness is asked again.
    assert stage.bills.total() <= len(claims) - len(bad) + min(bad) + 3


@pytest.mark.parametrize("error", [ValueError("the service answered 503"), URLError("refused")])
@pytest.mark.parametrize("start", [0, 7, 19])
def test_half_a_minute_s_outage_is_waited_out_with_few_calls(clock, error, start):
    stage = Service(lambda stage, _: stage.calls > start and clock.now < 30 and error)
    result = compute(stage, CLAIMS)
    assert not result.outage and result.output["reject"].null_count == len(CLAIMS)
    assert stage.calls < 100 and max(stage.bills.values()) <= 2


@pytest.mark.parametrize(
    "error", [ValueError("it answered 503"), type("ReadTimeout", (Exception,), {})()]
)
def test_rows_that_need_no_call_do_not_vouch_for_the_service(error, monkeypatch):
    monkeypatch.setattr(Service, "users_code", "theirs")
    assert compute(Service(lambda _, claim: claim.endswith("7") and error), CLAIMS).outage


@pytest.mark.parametrize("seed", range(20))
def test_a_service_that_fails_now_and_then_costs_no_row(seed):
    chance = random.Random(seed).random
    for fails in (lambda _: chance() < 0.3, lambda stage: stage.calls % (2 + seed % 5) == 0):
        stage = Service(lambda stage, _, fails=fails: fails(stage) and ValueError("503"))
        assert compute(stage, CLAIMS).output["reject"].null_count == len(CLAIMS)


def test_a_stage_that_knows_its_failed_rows_is_asked_only_for_them(clock):
    class Knowing(Service):
        def __call__(self, table):
            errors, rows = {}, []
            for number, claim in enumerate(table["claim"].to_pylist()):
                try:
                    rows.append(self.row(claim))
                except Exception as error:
                    errors[number] = error
                    rows.append({})
            output = pa.Table.from_pylist(rows, self.writes)
            if errors:
                raise RowsFailed(output, errors)
            return output

    errors = {CLAIMS[2]: RowError("too long"), CLAIMS[5]: ConnectionError("503")}
    stage = Knowing(lambda _, claim: (clock.now < 30 or claim == CLAIMS[2]) and errors.get(claim))
    assert compute(stage, CLAIMS).output["reject"].drop_null().to_pylist() == ["too long"]
    assert stage.bills == Counter(set(CLAIMS) - {CLAIMS[2]})


def test_a_stage_that_never_worked_and_has_a_bug_is_not_waited_for(clock):
    assert "NameError" in compute(Service(lambda *_: NameError("typo")), CLAIMS).outage
    assert clock.now < 5


def test_an_outage_fails_the_job_and_the_next_does_only_what_is_missing(
    without_ray, tmp_path, monkeypatch
):
    claims = write_jsonl(tmp_path / "claims.jsonl", numbered_claims(range(50)))
    # The second shard's batch gets 10 answers before it fails, and its rows alone 10 more.
    row, answers = ToySelect.row, iter([*[True] * 42, False, *[True] * 10])

    def failing(self, claim):
        if not next(answers, False):
            raise ValueError("503")
        return row(self, claim)

    with monkeypatch.context() as outage:
        outage.setattr(ToySelect, "row", failing)
        for _ in range(2):
            with pytest.raises(DreamError, match=r"503; 8 of rows 33 to 50 still fail"):
                toy_backfill(claims, tmp_path / "out")
    assert not (tmp_path / "out" / "summary.json").exists()
    summary = toy_backfill(claims, tmp_path / "out")
    assert summary["verdicts"] == 50 and computed(summary)["select"] == 8


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        SystemExit(0),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
        RuntimeError("CUDA out of memory. Tried to allocate 2 GiB"),
        Exception("JVM exception occurred: java.io.IOException"),
    ],
)
def test_faults_of_the_machine_stop_the_job(error):
    with pytest.raises((MemoryError, DreamError)):
        compute(Service(lambda *_: error), ["One"])


@pytest.mark.parametrize(
    ("gpus", "wants_gpu", "device"), [(None, True, "cuda"), (0, True, "cpu"), (None, False, "cpu")]
)
def test_a_gpu_is_used_only_where_it_is_wanted_and_allowed(monkeypatch, gpus, wants_gpu, device):
    for module in (devices, stage_runner):
        monkeypatch.setattr(module, "usable_gpus", lambda: 1)
    monkeypatch.setattr(devices, "why_no_gpu", lambda: None)
    monkeypatch.setattr("torch.cuda.current_device", lambda: 0)
    stage, found = ToySelect(), []
    stage.wants_gpu, stage.setup = wants_gpu, lambda: found.append(devices.best_device().type)
    StageRunner([stage], EngineSettings(gpus=gpus)).compute(stage, Work(pa.table({"claim": ["A"]})))
    assert found == [device]
