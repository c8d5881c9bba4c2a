"""However claims come in, they leave as the same rows."""

import datetime
import json
import random

import pandas as pd
import pyarrow as pa
import pytest

import dream
from dream.cli.main import main
from tests.runs import read_jsonl, verdicts, write_jsonl

pytestmark = pytest.mark.usefixtures("without_ray")

SENTENCES = [
    *("Oliver Stone is a filmmaker.", "He is a veteran.", "Savages is a thriller."),
    *("Beyoncé is from Houston.", "Zzz qqq xxx.", "The Beatles were a group.", "=1+1 is 2."),
]


@pytest.mark.parametrize("seed", range(4))
def test_a_file_a_list_a_frame_the_checker_and_the_command_agree(tiny, seed, tmp_path, capsys):
    chance = random.Random(seed)
    texts = [" ".join(chance.sample(SENTENCES, chance.randint(1, 3))) for _ in range(6)]
    texts[chance.randrange(1, 4)] = " "
    rows = [{"id": number, "claim": text} for number, text in enumerate(texts, 1)]
    overrides = [
        f"claims.split={['none', 'sentences'][seed % 2]}",
        f"claims.limit={chance.choice([4, 5, 'null'])}",
        f"claims.kind={['auto', 'other'][seed // 2]}",
    ]
    job = tiny | {"overrides": overrides}

    forms = {
        "file": write_jsonl(tmp_path / "c.jsonl", rows),
        "list": rows,
        "df": pd.DataFrame(rows),
    }
    results = {}
    for name, claims in forms.items():
        dream.backfill(claims, out=tmp_path / name, **job)
        results[name] = verdicts(tmp_path / name)
    flags = [f"--{key}={value}" for key, value in tiny.items()] + [f"--set={o}" for o in overrides]
    capsys.readouterr()
    assert main(["check", *texts, "--json", *flags]) == 0
    printed = list(map(json.loads, capsys.readouterr().out.splitlines()))
    for name, checked in (("checker", dream.Checker(**job).check(rows)), ("command", printed)):
        assert sum(bool(row["reject"]) for row in checked) == 1
        results[name] = [row for row in checked if not row.pop("reject")]

    assert len({row["id"].partition("#")[0] for row in results["file"]}) in (3, 4, 5)
    for name, found in results.items():
        assert found == results["file"], name


def test_a_label_belongs_to_its_paragraph(tiny, tmp_path):
    rows = [{"claim": " ".join(SENTENCES[:2]), "label": "REFUTES"}]
    summary = dream.backfill(rows, out=tmp_path, overrides=["claims.split=sentences"], **tiny)
    labels = [(row["gold_label"], row["parent_gold_label"]) for row in verdicts(tmp_path)]
    assert labels == [(None, "REFUTES")] * 2 and summary["labelled"] == 1


def test_a_row_that_the_checker_rejects_keeps_its_columns(tiny):
    rows = [{"id": 1, "claim": "", "team": "a"}, {"id": 2, "claim": SENTENCES[0], "team": "b"}]
    checked = dream.Checker(**tiny).check([*rows, rows[1] | {"n": 7}])
    assert [(row["team"], row["n"], bool(row["reject"])) for row in checked] == [
        ("a", None, True),
        ("b", None, False),
        ("b", 7, True),
    ]
    assert checked[2]["claim"] == SENTENCES[0] and checked[2]["verdict"] is None


def test_a_frame_keeps_its_index_and_its_types(tiny, tmp_path):
    frame = pd.DataFrame(
        {
            "claim": SENTENCES[:2],
            "at": pd.to_datetime(["2024-03-01 10:00:00.000000001", None]),
            "zoned": pd.date_range("2024-03-01", periods=2, tz="Europe/Oslo"),
            "took": pd.to_timedelta([1, 2], "s"),
            "count": pd.array([None, 3], "Int32"),
        },
        index=pd.Index([70, 30], name="ticket"),
    )
    dream.backfill(frame, out=tmp_path, **tiny)
    checker = dream.Checker(**tiny)
    for result in (pd.read_parquet(tmp_path / "verdicts"), checker(frame).to_pandas()):
        result = result.set_index("ticket")
        columns = ["at", "zoned", "took"]
        pd.testing.assert_frame_equal(result[columns], frame[columns])
        assert frame.join(result["verdict"])["verdict"].notna().all()
    assert checker(frame).schema.field("count").type == pa.int32()
    assert checker(frame.rename_axis(None))["index"].to_pylist() == [70, 30]
    assert checker.check(frame.to_dict("records"))[0]["zoned"] == frame["zoned"].iloc[0]
    day = pa.table({"claim": SENTENCES[:1], "day": [datetime.date(2024, 3, 1)]})
    assert checker(day)["day"].equals(day["day"])


@pytest.mark.parametrize("texts", [("A one.", "A two."), ("", "A two."), ("A one.", ""), ("", "")])
def test_an_id_has_one_line_of_predictions(tiny, tmp_path, texts):
    rows = [{"id": 1, "claim": text} for text in texts] + [{"id": 2, "claim": "Other."}]
    dream.backfill(rows, out=tmp_path, **tiny)
    predicted = read_jsonl(tmp_path / "predictions.jsonl")
    assert [row["id"] for row in predicted] == [1, 2]
    given = {int(row["id"]): row["verdict"] for row in verdicts(tmp_path)}
    assert predicted[0]["predicted_label"] == given.get(1, "NOT ENOUGH INFO")


def test_evaluate_and_the_summary_are_one_scorer(tiny, tmp_path, capsys):
    rows = [
        {"id": id, "claim": SENTENCES[3], "label": label, "evidence": [[[0, 0, page, 0]]]}
        for id, page, label in (
            ("é", "Beyonc\u00e9", "SUPPORTS"),
            (2, "Beyonce\u0301", "refuted"),
            (2, "Beyonc\u00e9", "true"),
        )
    ]
    summary = dream.backfill(write_jsonl(tmp_path / "g.jsonl", rows), out=tmp_path / "out", **tiny)
    rows[0]["id"] = "e\u0301"
    gold = write_jsonl(tmp_path / "g.jsonl", rows)
    assert main(["evaluate", str(tmp_path / "out"), str(gold), "--json"]) == 0
    scored = json.loads(capsys.readouterr().out)
    assert scored["recall"] == pytest.approx(2 / 3) and scored.items() <= summary["metrics"].items()


def test_the_kind_of_claims_follows_the_index_unless_it_is_set(tiny, tmp_path):
    assert dream.backfill(SENTENCES[:1], out=tmp_path, **tiny)["claim_kind"] == "fever"
    told = dream.backfill(SENTENCES[:1], out=tmp_path, overrides=["claims.kind=other"], **tiny)
    assert told["claim_kind"] == "other"
    given = dream.Checker(config=tiny["config"], overrides=["claims.evidence_column=text"])
    assert given.settings.claims.kind == "other"


def test_a_checklist_for_another_document_sets_the_old_results_aside(tiny, tmp_path):
    for page in ("Oliver_Stone", "Oliver_Stone", "The_Beatles"):
        rows = [{"claim": claim, "page": page} for claim in SENTENCES[:2]]
        dream.backfill(rows, out=tmp_path, overrides=["claims.within_column=page"], **tiny)
    [old] = (tmp_path / "replaced").iterdir()
    assert {row["page"] for row in verdicts(old)} == {"Oliver_Stone"}
