import json

import numpy as np
import pytest

from dream.cli.main import main
from dream.evaluation.comparison import ClaimScore, paired_differences
from dream.labels import LABELS
from tests.runs import numbered_claims, write_jsonl
from tests.toy_stages import toy_backfill


def labelled(numbers):
    return [
        row
        | {
            "label": LABELS[row["id"] % 3],
            "evidence": [[[None, None, f"Page{row['id']}", row["id"] % 8]]],
        }
        for row in numbered_claims(numbers)
    ]


@pytest.fixture
def summaries(tmp_path, without_ray, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = labelled(range(90))
    return [
        toy_backfill(write_jsonl("a.jsonl", rows), "a"),
        toy_backfill(
            write_jsonl("b.jsonl", rows[::-1]), "b", verifier=1, overrides=["verifier.sentences=2"]
        ),
        toy_backfill(write_jsonl("c.jsonl", labelled(range(90, 99))), "c"),
    ]


def test_differences_agree_with_the_summaries_whatever_the_claims_order(summaries, capsys):
    assert main(["compare", "a", "b", "c", "--json"]) == 0
    first, second, third = json.loads(capsys.readouterr().out)
    assert (first["settings"], second["settings"]) == tuple({"verifier.sentences": n} for n in "32")
    assert second["errors"] == summaries[1]["errors"] and second["claims_per_second"] > 0
    for name, value in summaries[0]["metrics"].items():
        difference = second["differences"][name]
        assert difference["value"] == pytest.approx(summaries[1]["metrics"][name] - value)
        assert difference["low"] <= difference["value"] <= difference["high"]
    assert second["differences"]["recall"] == {"value": 0, "low": 0, "high": 0}
    assert (third["paired_claims"], third["differences"]) == (0, {})


def test_a_rerun_with_nothing_to_do_keeps_the_speed_and_other_work_does_not(summaries):
    again = toy_backfill("a.jsonl", "a")
    assert again["claims_per_second"] == summaries[0]["claims_per_second"] > 0
    assert toy_backfill("a.jsonl", "a", verifier=1)["claims_per_second"] is None


def test_the_table_says_what_cannot_be_paired(summaries, capsys):
    assert main(["compare", "a", "b", "c"]) == 0
    table = capsys.readouterr().out
    assert "over 90 claims" in table and "c shares no labelled claims with a" in table
    assert "Errors: sentence missed" in table
    assert main(["compare", "a", "missing"]) == 2


def test_the_interval_is_as_wide_as_theory_says():
    # 60 claims gained and 30 lost, of 1,000.
    before = [0] * 60 + [1] * 30 + [1] * 700 + [0] * 210
    after = [1] * 60 + [0] * 30 + [1] * 700 + [0] * 210
    scores = (np.array([ClaimScore(right, right) for right in side]) for side in (before, after))
    difference = paired_differences(*scores)["label_accuracy"]
    margin = 1.96 * np.sqrt((0.09 - 0.03**2) / 1000)
    assert difference == pytest.approx((0.03, 0.03 - margin, 0.03 + margin), abs=0.002)
    assert difference.is_clear
