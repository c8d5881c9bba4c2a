import json
import os
import subprocess
import sys
import threading

import pyarrow as pa
import pytest

import dream
from dream.cli.main import main
from tests.runs import computed, read_jsonl, verdicts, write_jsonl

pytestmark = pytest.mark.usefixtures("without_ray")

CLAIMS = ["Oliver Stone is a filmmaker.", "Savages is a thriller.", "The Beatles were a group."]
FOUND = [("page", pa.string()), ("line", pa.int64()), ("text", pa.string())]
VERDICT = {"verdict": pa.string(), "confidence": pa.float64()}


class Made(dream.Stage):
    def __init__(self, name, reads, writes, row=None, setting=0):
        self.name, self.reads, self.writes = name, reads, pa.schema(writes)
        self.row, self.setting = row, setting

    def identity(self):
        return {"setting": self.setting}

    def __call__(self, table):
        return pa.Table.from_pylist([self.row(**row) for row in table.to_pylist()], self.writes)


def rating(setting=0):
    def row(verdict, price):
        return {"rating": 10 // price + setting, "rating_flags": ["rated"] * bool(verdict)}

    writes = {"rating": pa.int64(), "rating_flags": pa.list_(pa.string())}
    return Made("rate", ("verdict", "price"), writes, row, setting)


def test_an_added_stage_is_published_resumed_reused_and_isolated(tiny, tmp_path):
    rows = [
        {"claim": c, "price": p, "rating": "mine"} for c, p in zip(CLAIMS, (5, 0, 2), strict=True)
    ]
    job = tiny | {"out": tmp_path / "out"}
    summary = dream.backfill(rows, stages=[rating()], **job)
    published = verdicts(job["out"])
    assert [(r["rating"], r["input_rating"]) for r in published] == [(2, "mine"), (5, "mine")]
    assert summary["flag_counts"]["rated"] == 2 and "seconds" in summary["stages"]["rate"]
    [reject] = read_jsonl(job["out"] / "rejects.jsonl")
    assert reject["reason"].startswith("rate failed: ZeroDivisionError")
    checked = dream.Checker(stages=[rating()], **tiny).check(rows)
    assert [row for row in checked if not row.pop("reject")] == published

    rows[1]["price"] = 1
    moved = dream.backfill(rows, stages=[rating()], reuse=job["out"], out=tmp_path / "new", **tiny)
    assert {name: n for name, n in computed(moved).items() if n} == {"rate": 1}
    changed = dream.backfill(rows, stages=[rating(1)], **job)
    assert {name: n for name, n in computed(changed).items() if n} == {"rate": 3}


def test_a_stage_may_give_a_reason_for_a_row_which_the_next_job_tries_again(tiny, tmp_path):
    class Choosy(Made):
        def __call__(self, table):
            is_away = not (tmp_path / "back").exists()
            rows = [
                {"reject": "busy"}
                if is_away and "Stone" in claim
                else {"verdict": "true", "confidence": 1}
                for claim in table["claim"].to_pylist()
            ]
            return pa.Table.from_pylist(rows, self.writes.append(pa.field("reject", pa.string())))

    job = tiny | {"out": tmp_path / "out", "stages": [Choosy("verify", ("claim",), VERDICT)]}
    assert dream.backfill(CLAIMS, **job)["verdicts"] == 2
    assert read_jsonl(tmp_path / "out" / "rejects.jsonl")[0]["reason"] == "busy"
    (tmp_path / "back").touch()
    summary = dream.backfill(CLAIMS, **job)
    assert summary["verdicts"] == 3 and computed(summary)["verify"] == 1


@pytest.mark.parametrize("column", ["candidates", "evidence"])
def test_a_retriever_needs_no_index_and_no_more_than_three_fields(tiny, column):
    kind = pa.list_(pa.struct(FOUND + [("score", pa.float64())] * (column == "evidence")))
    found = [{"page": "ours", "line": 3, "text": "Oliver Stone makes films.", "score": 1}]
    stage = Made("retrieve", ("statement",), {column: kind}, lambda statement: {column: found})
    checker = dream.Checker(config=tiny["config"], stages=[stage])
    [row] = checker.check(CLAIMS[0])
    assert row["verdict"] and [(s["page"], s["line"]) for s in row["evidence"]] == [("ours", 3)]
    assert ("select" in [stage.name for stage in checker.stages]) == (column == "candidates")


def test_a_judge_gives_verdicts_or_logits_and_the_built_in_is_never_looked_up(tiny, tmp_path):
    def by_word(statement):
        return {"verdict": "maybe" if "Beatles" in statement else "false", "confidence": 0.75}

    job = tiny | {"overrides": {"verifier.model": str(tmp_path / "none"), "report.stances": 9}}
    judge = Made("verify", ("statement",), VERDICT, by_word)
    summary = dream.backfill(CLAIMS, out=tmp_path / "out", stages=[judge], **job)
    assert summary["verdict_counts"]["REFUTES"] == 2 and "calibrate" not in summary["stages"]
    assert "'maybe' is none of" in read_jsonl(tmp_path / "out" / "rejects.jsonl")[0]["reason"]
    assert main(["report", str(tmp_path / "out")]) == 0

    logits = {"logits": pa.list_(pa.float64())}
    judge = Made("verify", ("evidence",), logits, lambda evidence: {"logits": [0, 9, 0]})
    [row] = dream.Checker(stages=[judge], **job).check(CLAIMS[0])
    assert row["verdict"] == "REFUTES" and row["p_refutes"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (Made("a", ("statment",), {"x": pa.int8()}), "a reads statment, which no stage writes"),
        (Made("a", ("label",), {"x": pa.int8()}), "no stage may see gold"),
        (Made("retrieve", ("verdict",), {"x": pa.int8()}), "no stage before it writes"),
        (Made("retrieve", ("claim",), {"x": pa.int8()}), "select reads candidates"),
        (Made("retrieve", ("claim",), {"candidates": pa.string()}), "string where list"),
        (Made("select", ("claim",), {"evidence": pa.list_(pa.struct(FOUND))}), "its field score"),
        (Made("verify", ("claim",), {"x": pa.int8()}), "must write a verdict"),
        (Made("verify", ("claim",), {"verdict": pa.string()}), "no confidence"),
        (Made("a", ("claim",), {"id": pa.string()}), "may not write id"),
        (Made("a.b", ("claim",), {"x": pa.int8()}), "needs a `name`"),
        (Made("a", "claim", {"x": pa.int8()}), "needs `reads`"),
        (Made("a", ("claim",), {"x": pa.int8()}, setting={1}), "JSON values"),
        (Made("a", ("claim",), {"x": pa.int8()}, threading.Lock()), "cannot be sent"),
        (Made, "give an instance"),
    ],
)
def test_what_does_not_fit_is_reported_before_the_job_starts(tiny, tmp_path, stage, message):
    with pytest.raises(dream.InputError, match=message):
        dream.backfill(CLAIMS, out=tmp_path / "out", stages=[stage], **tiny)
    assert not (tmp_path / "out" / "work").exists()


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (pa.table({"y": [1]}), "no column 'x'"),
        (pa.table({"x": [1, 2]}), "2 rows for 1"),
        ([], "list"),
    ],
)
def test_a_stage_that_breaks_its_word_stops_the_job(tiny, output, message):
    class Broken(Made):
        def __call__(self, table):
            return output

    stage = Broken("screen", ("claim",), {"x": pa.int8(), "statement": pa.string()})
    output = output.append_column("statement", [["a"] * len(output)]) if output else output
    with pytest.raises(dream.DreamError, match=f"the stage screen returned.*{message}"):
        dream.Checker(stages=[stage], **tiny).check(CLAIMS[0])


SCRIPT = """
import os, sys
import pyarrow as pa
import dream

class Where(dream.Stage):
    reads = ("claim",)

    def __init__(self, name):
        self.name, self.writes = name, pa.schema([(name, pa.int64())])

    def identity(self):
        return {}

    def __call__(self, table):
        return pa.table([[os.getpid()] * len(table)], schema=self.writes)

if __name__ == "__main__":
    named = [{"use": "elsewhere/stages.py:Where", "arguments": {"name": "named"}}]
    overrides = {"engine.cpus": 1, "engine.workers": 1, "pipeline.stages": named}
    dream.backfill(["A claim."], sys.argv[1], config=sys.argv[2], out="out", overrides=overrides,
                   stages=[Where("scripted")], reuse="before")
    print(os.getpid())
"""


def test_a_change_to_a_stage_s_code_is_not_served_old_results(tiny, tmp_path):
    source = SCRIPT.replace("os.getpid()", "number()") + "\nSTEP = 1\ndef number(): return 1 + STEP"
    named = [{"use": f"{tmp_path}/stage.py:Where", "arguments": {"name": "number"}}]
    edits = [
        ("", ""),
        ("class ", "# A remark.\nclass "),
        ("1 +", "10 +"),
        ("STEP = 1", "STEP = 100"),
    ]
    found = []
    for edit in edits:
        (tmp_path / "stage.py").write_text(source := source.replace(*edit))
        job = tiny | {"out": tmp_path / "out", "overrides": {"pipeline.stages": named}}
        summary = dream.backfill(CLAIMS[:1], **job)
        found.append((computed(summary)["number"], verdicts(job["out"])[0]["number"]))
    assert found == [(1, 2), (0, 2), (1, 11), (1, 110)]


def test_classes_of_a_script_and_of_a_loose_file_reach_ray_s_workers(tiny, tmp_path):
    dream.backfill(["A claim."], out=tmp_path / "before", **tiny)
    (tmp_path / "elsewhere").mkdir()
    for file in ("job.py", "elsewhere/stages.py"):
        (tmp_path / file).write_text(SCRIPT)
    command = [sys.executable, "job.py", tiny["index"], tiny["config"]]
    driver = int(subprocess.check_output(command, cwd=tmp_path).split()[-1])
    [row] = verdicts(tmp_path / "out")
    assert row["named"] == row["scripted"] not in (driver, os.getpid())


def test_commands_take_stages_from_settings_and_models_bring_none(
    tiny, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_stages.py").write_text(SCRIPT)
    flags = [f"--{key}={value}" for key, value in tiny.items()]
    named = "--set=pipeline.stages=[{use: 'my_stages:Where', arguments: {name: pid}}]"
    assert main(["check", CLAIMS[0], "--json", *flags, named]) == 0
    assert json.loads(capsys.readouterr().out)["pid"] == os.getpid()
    for wrong in ("my_stages:Where", "my_stages:Missing", "no_module:Where", "no colon"):
        assert main(["check", CLAIMS[0], *flags, f"--set=pipeline.stages={wrong}"]) == 2
        assert "pipeline.stages" in capsys.readouterr().err

    claims = write_jsonl(tmp_path / "claims.jsonl", [{"claim": CLAIMS[0]}])
    assert main(["backfill", str(claims), "--out=out", *flags, named]) == 0
    assert "pid" in verdicts("out")[0]
    assert not dream.Checker(tiny["index"], models="out").settings.pipeline.stages
