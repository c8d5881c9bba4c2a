"""Planning a backfill, running it every night, and checking a run's claims again."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from dream.cli.main import main
from dream.labels import LABELS
from dream.runtime.location import Location
from dream.store.plan import Plan
from dream.store.run import RunFolder
from dream.workflows import backfill as workflow
from dream.workflows.review.status import status
from tests.runs import computed, numbered_claims, read_jsonl, verdicts, write_jsonl
from tests.small_index import index_of, write_pages
from tests.toy_stages import ToySelect, ToyVerify, toy_backfill

QUIET = ["--set=tracking.enabled=false", "--set=report.stances=0"]
MANUAL = Path(__file__).parents[2] / "docs" / "backfills.md"


class Select(ToySelect):
    reads = ("claim", "context")

    def row(self, claim, context):
        return super().row(f"{claim} {context}")


class Paid(ToyVerify):
    """It supports what does not say "wrong", and a second variant nothing that ends in 0."""

    calls = 0

    def row(self, claim, evidence):
        self.calls += 1
        is_wrong = "wrong" in claim or (self.variant and claim.endswith("0."))
        chances = {"p_supports": 0.01 if is_wrong else 0.98, "confidence": 0.98}
        return super().row(claim, evidence) | chances | {"verdict": LABELS[bool(is_wrong)]}

    def counters(self):
        return {"calls": self.calls, "input_tokens": 10 * self.calls}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, without_ray):
    """The real command, over toy stages. Returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workflow, "evidence_source", lambda index, *_: index and Location.of(index))

    def run(line, status=0, judge=0):
        monkeypatch.setattr(workflow, "build_stages", lambda *_: [Select(), Paid(judge)])
        code = main([*shlex.split(line), *QUIET])
        printed = "".join(capsys.readouterr())
        assert status in (code, None), printed
        return printed if status is not None else (code, printed)

    return run


def summary(folder):
    return RunFolder.open(folder).summary()


def test_a_sample_speaks_for_the_whole_input_and_is_reused(command):
    rows = [{"id": n, "claim": f"It is {n}, {'wrong' if n >= 450 else 'so'}."} for n in range(600)]
    write_jsonl("claims.jsonl", rows)
    assert "Core-hours" in command("backfill claims.jsonl --out run --sample 100")
    ids, whole = [int(row["id"]) for row in verdicts("run")], summary("run")["estimate"]
    assert len(ids) == 100 and ids == sorted(ids)
    assert whole["shares"]["REFUTES"]["low"] < 0.25 < whole["shares"]["REFUTES"]["high"]
    assert (whole["rows"], whole["calls"], whole["input_tokens"]) == (600, 600, 6000)
    assert whole["core_hours"] > 0 and whole["worker_memory_bytes"] > 1e7
    assert "of an input of 600 rows" in command("status run")
    command("backfill claims.jsonl --out run --sample 100")
    assert summary("run")["estimate"] == whole and computed(summary("run"))["verify"] == 0

    command("backfill claims.jsonl --out run")
    assert computed(summary("run"))["verify"] == 500 and "estimate" not in summary("run")
    assert not Path("run/replaced").exists()


def test_a_sample_takes_whole_answers_and_counts_rejects(command):
    rows = [{"id": n, "claim": "" if n % 4 == 1 else f"It is {n}. It is big."} for n in range(40)]
    write_jsonl("answers.jsonl", rows)
    command("backfill answers.jsonl --split --out run --sample 30")
    found = summary("run")
    assert (found["estimate"]["rows"], found["estimate"]["claims"]) == (40, 70)
    assert found["parents"]["count"] + found["rejects"] == 30
    assert found["verdicts"] == 2 * found["parents"]["count"]
    assert found["failing_share"] == found["estimate"]["shares"]["rejected"]["value"] > 0
    assert "1 or more" in command("backfill answers.jsonl --out run --sample 0", status=2)


def test_the_alarm_counts_rejects_and_comes_after_publishing(command):
    claims = ["It is wrong.", "It is wrong too.", "", *(f"It is {n}." for n in range(7))]
    write_jsonl("claims.jsonl", [{"id": n, "claim": claim} for n, claim in enumerate(claims)])
    said = command("backfill claims.jsonl --out run --fail-above 0.29 --export all.csv", status=3)
    assert "30.00% of 10 rows fail (2 REFUTES, 1 rejected)" in said
    assert len(verdicts("run")) == 9 and Path("all.csv").exists()
    command("backfill claims.jsonl --out run --fail-above 30%")
    for flags in ("--fail-above 30", "--fail-above nan", "--fail-above 0.3 --until select"):
        command(f"backfill claims.jsonl --out other {flags}", status=2)


def test_the_manuals_recipe_goes_from_logs_to_a_trend_and_an_alarm(command):
    [recipe] = re.findall(r"## Every night\n+```sh\n(.*?)```", MANUAL.read_text(), re.S)
    Path("logs").mkdir()

    def night(day, wrong):
        answers = [f"It is day {day}. Item {n} is {'wrong' * (n < wrong)}." for n in range(10)]
        write_jsonl(
            f"logs/2026-06-0{day}.jsonl", [{"answer": a, "passages": "It."} for a in answers]
        )
        # The shell's `dream` hands its arguments to this process, which has everything loaded.
        script = f'dream() {{ echo "$*"; read -r code; return "$code"; }}\n{recipe}'
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(["bash", "-c", script], **pipes) as shell:
            outputs = []
            for line in shell.stdout:
                code, printed = command(line, status=None)
                outputs.append(printed)
                print(code, file=shell.stdin, flush=True)
        return shell.returncode, len(outputs), outputs[-1]

    assert night(1, wrong=1)[:2] == night(2, wrong=2)[:2] == (0, 2)
    code, commands, trend = night(3, wrong=6)
    assert (code, commands) == (3, 2)
    assert re.findall(r"\nruns/2026-06-0\d +(\d+)\.0% \[", trend) == ["10", "20", "60"]


@pytest.mark.parametrize("source", ["june", "june/verdicts/*.parquet"])
def test_a_run_is_an_input_with_its_labels_and_columns(command, source):
    rows = [
        {"n": id, "text": f"Page{n} is {n}.", "verdict": "SUPPORTS", "topic": "Pages", "id": n / 2}
        | {"evidence": [[[None, None, f"Page{n}", 3 * n]]], "input_text": [n]}
        for n, id in enumerate([7, "007", "8", "a"])
    ]
    write_jsonl("claims.jsonl", rows)
    flags = "--id-column n --label-column verdict --context-column topic"
    command(f"backfill claims.jsonl {flags} --out june")
    Path("claims.jsonl").unlink()
    command(f"backfill {source} --out july")
    assert pq.read_table("july/verdicts") == pq.read_table("june/verdicts")
    assert read_jsonl("july/predictions.jsonl") == read_jsonl("june/predictions.jsonl")
    assert summary("july")["metrics"]["fever_score"] == 0.5
    assert "would overwrite the input" in command(f"backfill {source} --out june", status=2)


@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("draft.md", "# Rome\n\nRome is old. It is big.\n\n# Oslo\n\nIt is big.\n", ""),
        (
            "answers.csv",
            'claim,label,team\n"Rome is old.\n\n- It is big.",supported,a\n',
            "--split",
        ),
    ],
)
def test_a_run_of_a_draft_or_of_answers_is_an_input_too(command, name, text, flags):
    Path(name).write_text(text)
    command(f"backfill {name} --out june {flags}")
    command("backfill june/verdicts --out july")
    before, after = ([row | {"context": None} for row in verdicts(run)] for run in ("june", "july"))
    assert after == before and summary("july")["fingerprint"] == summary("june")["fingerprint"]


def test_a_rerun_counts_its_flips_and_names_the_diff(command):
    write_jsonl("claims.jsonl", numbered_claims(range(30)))
    assert "Flipped" not in command("backfill claims.jsonl --out run")
    said = command("backfill claims.jsonl --out run", judge=1)
    [listing] = re.findall(r"Flipped +3 of 30 verdicts: dream (diff .*)", said)
    assert "3 of 30 verdicts flipped" in command(listing)


def test_an_updated_index_shows_in_the_status_and_as_a_cause(command):
    index_of(write_pages(Path("pages.jsonl"), {"Rome": ["Rome is old ."]}), "index")
    write_jsonl("claims.jsonl", numbered_claims(range(3)))
    command("backfill claims.jsonl --index index --out june")
    assert "changed" not in command("status june")
    index_of(write_pages(Path("pages.jsonl"), {"Rome": ["Rome is new ."]}), "index", update=True)
    assert "has changed since the run, and is now at generation 2" in command("status june")
    command("backfill june --out july")
    assert re.search(r"index +generation 1 .* generation 2 ", command("compare june july"))


def test_the_time_left_follows_the_pace_of_the_latest_job(command):
    rows = [*numbered_claims(range(95)), {"id": 95, "claim": "The DISK is full."}]
    with pytest.raises(OSError):
        toy_backfill(write_jsonl("claims.jsonl", rows), "run")
    started = Plan.read(Location.of("run/work")).started
    for file, seconds in zip(Path("run/work").rglob("done.*"), (-500, 90), strict=True):
        os.utime(file, (started + seconds,) * 2)
    assert status("run")["seconds_left"] == pytest.approx(90)
    assert "about 1m30s" in command("status run")
