"""Answers, drafts and contracts, from the command to what it leaves."""

import csv
import json
import os
import time

import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook

import dream
from dream.cli.main import main
from dream.retrieval.staleness import warn_if_stale
from dream.runtime.location import Location
from tests.runs import read_jsonl, verdicts, write_jsonl
from tests.small_index import index_of
from tests.tiny_models import tiny_checkpoint

PASSAGES = [{"id": "a.md", "text": "Plan A costs $99."}, " It is new. Plan B costs $49."]
ANSWER = "Sure, happy to help!\n\n- Plan B costs **$49** [2].\n- Plan A is free."
ROWS = [
    {"id": 1, "claim": ANSWER, "passages": PASSAGES, "label": "hallucinated", "day": "Mon"},
    {"id": 2, "claim": "$49", "question": "What is the price of plan B?", "passages": PASSAGES},
    {"id": 3, "claim": "Plan C costs $5.", "passages": "", "label": "not supported"},
    {"id": 4, "claim": "I don't know.", "passages": PASSAGES, "label": "faithful"},
]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return [
        f"selector.model={tiny_checkpoint(folder / 'selector', labels=['score'])}",
        f"verifier.model={tiny_checkpoint(folder / 'verifier')}",
        "tracking.enabled=false",
    ]


@pytest.fixture
def command(models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line, *more: main([*line.split(), *more, *(f"--set={each}" for each in models)])


@pytest.fixture(scope="module")
def contracts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contracts")
    (corpus := folder / "corpus").mkdir()
    for name, days in (("acme", 30), ("globex", 60), ("initech", 90)):
        (corpus / f"{name}.md").write_text(
            f"# Lease\n\n## Ending\n\nNotice is {days} days. It must be written.\n"
        )
    index_of(corpus, folder / "index")
    return folder


def test_each_answer_gets_a_row_and_each_sentence_its_place(command, tmp_path):
    write_jsonl(tmp_path / "log.jsonl", ROWS)
    backfill = "backfill log.jsonl --evidence-column passages --out run"
    assert command(backfill, "--export", "june.csv", "--split") == 0
    greeting, price, free, short, empty, refusal = verdicts("run")
    assert ANSWER[price["start"] : price["end"]] == price["claim"] == "Plan B costs **$49** [2]."
    assert price["statement"] == "Plan B costs $49."
    assert (short["claim"], short["statement"]) == ("$49", "The price of plan B is $49.")
    assert greeting["flags"] == refusal["flags"] == ["no_claim"]
    assert empty["flags"] == ["no_evidence"] and empty["confidence"] < 0.5
    texts = {"a.md": PASSAGES[0]["text"], "2": PASSAGES[1]}
    assert [texts[s["page"]][s["start"] : s["end"]] for s in price["evidence"]] == [
        s["text"] for s in price["evidence"]
    ]
    assert {s["page"] for s in price["evidence"]} == texts.keys()

    first, _, third, fourth = pq.read_table("run/parents").to_pylist()
    assert (first["id"], first["claim"], first["day"]) == ("1", ANSWER, "Mon")
    assert (first["sentences"], first["checked_sentences"]) == (3, 2)
    assert first["supported_share"] == [price["verdict"], free["verdict"]].count("SUPPORTS") / 2
    assert ANSWER[first["worst_start"] : first["worst_end"]] == first["worst_sentence"]
    assert (third["verdict"], fourth["verdict"]) == ("NOT ENOUGH INFO", "NO CLAIM")
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert summary["verdict_counts"]["NO CLAIM"] == 2
    assert sum(summary["parents"]["verdict_counts"].values()) == 4
    assert summary["confusion"]["SUPPORTS"]["NO CLAIM"] == 1
    assert sum(each["count"] for each in summary["confidence"]["bins"]) == 2
    assert "NO CLAIM" not in (tmp_path / "run" / "predictions.jsonl").read_text()
    caught = (1 + (first["verdict"] != "SUPPORTS")) / 2
    assert summary["by_label"]["UNSUPPORTED"] == {"count": 2, "precision": 1, "recall": caught}
    assert summary["metrics"]["balanced_accuracy"] == (1 + caught) / 2
    assert summary["stages"]["retrieve"]["documents_prepared"] == 1
    with (tmp_path / "june.parents.csv").open(encoding="utf-8-sig") as stream:
        assert [row["id"] for row in csv.DictReader(stream)] == ["1", "2", "3", "4"]
    assert "[passage 2, characters 12-29]" in (tmp_path / "june.csv").read_text()

    assert command(backfill, "--export", "june.xlsx", "--split") == 0
    assert load_workbook("june.xlsx")["parents"].max_row == 5
    assert command(backfill) == 0
    assert not (tmp_path / "run" / "parents").exists()


def test_a_claim_is_checked_within_the_documents_that_it_names(command, contracts, tmp_path):
    named = ["globex.md", "acme.md, initech.md", "globx", "all", ""]
    write_jsonl(tmp_path / "list.jsonl", [{"claim": "Notice is 30 days.", "in": n} for n in named])
    flags = f"--index {contracts / 'index'} --within-column in --set=engine.max_reject_share=1"
    assert command(f"backfill list.jsonl {flags} --out run") == 0
    one, two, anywhere = verdicts("run")
    assert {s["page"] for s in one["evidence"]} == {"globex.md"}
    assert {s["page"] for s in two["evidence"]} == {"acme.md", "initech.md"}
    assert "Ending" in {s["heading"] for s in one["evidence"]}
    assert anywhere["flags"] == ["no_document_named"] and one["flags"] == ["vetoed"]
    unknown, empty = (row["reason"] for row in read_jsonl(tmp_path / "run" / "rejects.jsonl"))
    assert unknown == "the index has no document 'globx'; the nearest is 'globex.md'"
    assert empty.startswith("the column 'in' is empty")


def test_several_indexes_and_a_filter_from_the_shell(command, contracts, tmp_path, without_ray):
    rows = [{"text": f"Notice is {n} days.", "client": name} for name, n in (("a", 7), ("b", 8))]
    write_jsonl(tmp_path / "letters.jsonl", rows)
    assert command("index letters.jsonl --index letters --field client") == 0
    claims = [{"claim": "Notice is 7 days.", "for": name} for name in ("b", {"name": "a"})]
    write_jsonl(tmp_path / "list.jsonl", claims)
    flags = f"--index {contracts / 'index'} --index letters --set=engine.max_reject_share=1"
    flags += " --set=claims.open_indexes=index"
    assert command(f"backfill list.jsonl {flags} --filter client=for --out run --export x.csv") == 0
    [row] = verdicts("run")
    assert [s["text"] for s in row["evidence"] if s["index"] == "letters"] == ["Notice is 8 days."]
    assert "index" in {s["index"] for s in row["evidence"]} and row["for"] == "b"
    assert "line 0, index letters" in (tmp_path / "x.csv").read_text()
    assert "'for' holds neither a value" in (tmp_path / "run" / "rejects.jsonl").read_text()


def test_a_draft_is_checked_and_a_newer_corpus_is_noticed(command, contracts, tmp_path, caplog):
    (tmp_path / "draft.md").write_text("# Acme\n\nIt is a **lease**. Notice is\n30 days.\n")
    warn_if_stale(index := Location.of(contracts / "index"))
    assert "older" not in caplog.text
    os.utime(contracts / "corpus" / "acme.md", (later := time.time() + 60, later))
    warn_if_stale(index)
    assert "older than its corpus" in caplog.text and "acme.md" in caplog.text
    assert command(f"backfill draft.md --index {index} --out run") == 0
    first, second = verdicts("run")
    assert (first["statement"], first["heading"]) == ("Acme is a lease.", "Acme")
    assert (second["claim"], second["line"]) == ("Notice is 30 days.", 3)


def test_one_line_from_python(models):
    checker = dream.Checker(overrides=models)
    [brought] = checker.check([{"claim": "Plan B costs $49.", "documents": PASSAGES}])
    [shared] = checker.check("Plan B costs $49.", against=PASSAGES)
    assert brought["evidence"] == shared["evidence"] != []
    answer, blank = checker.check_answers([ANSWER, " "], against=PASSAGES)
    assert (answer["claim"], answer["checked_sentences"], answer["reject"]) == (ANSWER, 2, None)
    assert blank["reject"] == "the claim is empty"
    with pytest.raises(dream.InputError, match="bring no evidence"):
        checker.check(["Plan B costs $49."])


def test_one_line_from_the_shell(command, tmp_path, capsys):
    (tmp_path / "prices.md").write_text("# Prices\n\nPlan B costs $49.\n")
    (tmp_path / "terms.html").write_text("<h1>Terms</h1><p>Plan A is free for schools.</p>")
    assert command("check --split sentences --against prices.md --against terms.html", ANSWER) == 0
    printed = capsys.readouterr().out
    assert "prices.md, Prices, characters 10-27" in printed and "free for schools" in printed
    assert printed.startswith("NO CLAIM") and "As a whole" in printed
    assert command("check Hello") == command("check Hello --against absent.md") == 2


def test_a_diff_shows_an_edited_sentence(command, tmp_path, capsys):
    for run, price in (("before", 49), ("after", 59)):
        row = {"id": 1, "claim": "Plan B costs $49.", "text": f"Plan B costs ${price} a month."}
        write_jsonl(tmp_path / "rows.jsonl", [row])
        assert command(f"backfill rows.jsonl --evidence-column text --out {run}") == 0
    assert main(["diff", "before", "after"]) == 0
    assert "Plan B costs [-$49-]{+$59+} a month." in capsys.readouterr().out


def test_calibration_takes_the_column_flags_and_shows_each_recall(command, tmp_path, capsys):
    rows = [
        {
            "n": n,
            "a": f"Room {n} is red.",
            "doc": "It is red.",
            "gold": "unsupported"[2 * (n > 9) :],
        }
        for n in range(56)
    ]
    write_jsonl(tmp_path / "rows.jsonl", rows)
    flags = "--id-column n --claim-column a --evidence-column doc --label-column gold"
    assert command(f"calibrate rows.jsonl {flags} --out fitted --recall 80%") == 0
    assert "Recall of UNSUPPORTED" in capsys.readouterr().out
    assert (
        command(f"backfill rows.jsonl {flags} --models fitted --reuse fitted/checked --out r") == 0
    )
    summary = json.loads((tmp_path / "r" / "summary.json").read_text())
    assert summary["by_label"]["UNSUPPORTED"]["recall"] >= 0.8
    assert summary["stages"]["verify"]["rows_computed"] == 0
