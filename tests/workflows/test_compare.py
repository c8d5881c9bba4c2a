import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dream.cli.main import main
from dream.config import load_settings
from dream.errors import RowError
from dream.evaluation.comparison import ClaimScore, paired_differences
from dream.evaluation.pairing import UNPAIRED, claim_likenesses, partners
from dream.formats.claim import Reject
from dream.labels import LABELS, REFUTES, SUPPORTS, UNSUPPORTED
from dream.store.run import RunFolder
from tests.made_runs import made_run, sentence, verdict
from tests.runs import numbered_claims, write_jsonl
from tests.toy_stages import ToyVerify, toy_backfill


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


def made(name, right, *, numbers=range(60), labels=LABELS, extra=lambda n: {}):
    """A run that has the claims in `right` right. With no `labels`, it supports just those."""

    def row(number):
        gold = labels[number % len(labels)] if labels else None
        said = {UNSUPPORTED: REFUTES, None: SUPPORTS}.get(gold, gold)
        wrong = REFUTES if said == SUPPORTS else SUPPORTS
        verdict_ = said if number in right else wrong
        return verdict(number, label=verdict_, gold=gold, extra=extra(number), evidence=[])

    return made_run(Path(name), list(map(row, numbers))).summary()


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        capsys.readouterr()
        assert main(["compare", *command.split()]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in command else printed.out + printed.err

    return run


def test_it_says_better_worse_or_neither_and_gates_on_worse(compare):
    made("base", range(40))
    made("more", range(1, 55))
    made("mixed", range(8, 47))
    assert "more is better than base" in compare("base more --fail-if-worse")
    assert "dream: base is worse than more" in compare("more base --fail-if-worse", status=1)
    assert "is worse" in compare("more base")
    said = compare("base mixed --fail-if-worse")
    assert "mixed is not distinguishable from base at this sample size" in said
    assert "mixed broke 8 verdicts; the 5 surest" in said and "Claim 40 is true." in said

    _, mixed = compare("base mixed --json --metric label_accuracy")
    assert [row["id"] for row in mixed["broken"]] == list(map(str, range(8)))
    assert [row["id"] for row in mixed["fixed"]] == list(map(str, range(40, 47)))
    assert mixed["decided_by"] == "label_accuracy"
    assert "can be judged by label_accuracy" in compare("base mixed --metric recall", status=2)
    assert "needs two runs" in compare("base --fail-if-worse", status=2)


def test_a_handful_of_claims_decides_nothing(compare):
    made("all", range(5), numbers=range(5))
    made("none", (), numbers=range(5))
    assert "too few claims differ" in compare("all none --fail-if-worse")


def test_runs_on_different_claims_are_scored_on_those_in_common(compare):
    made("a", range(30))
    made("b", range(30, 90), numbers=range(20, 90))
    alone = made("common", range(30, 90), numbers=range(20, 60))
    made("apart", range(200), numbers=range(100, 160))
    first_line = compare("a b").splitlines()[0]
    assert first_line.startswith("The runs have different claims: a 60, b 70.")
    a, b = compare("a b --json")
    assert (a["metrics"]["label_accuracy"], b["paired_claims"]) == (0.25, 40)
    assert b["metrics"] == pytest.approx(alone["metrics"] | {"ece": alone["confidence"]["ece"]})
    assert "apart cannot be compared with a" in compare("a apart --fail-if-worse", status=2)


def test_two_way_labels_are_scored_as_the_summary_scores_them(compare):
    labels = (SUPPORTS, SUPPORTS, UNSUPPORTED)
    before, after = made("a", range(20), labels=labels), made("b", range(5, 58), labels=labels)
    _, b = compare("a b --json")
    assert b["differences"].keys() == after["metrics"].keys()
    for name, difference in b["differences"].items():
        assert difference["value"] == pytest.approx(
            after["metrics"][name] - before["metrics"][name]
        )
    assert (len(b["fixed"]), len(b["broken"])) == (38, 5)


def test_a_run_gains_nothing_by_rejecting_claims(compare, without_ray, monkeypatch):
    claims = write_jsonl("claims.jsonl", labelled(range(90)))
    before, row = toy_backfill(claims, "whole"), ToyVerify.row

    def failing(self, claim, evidence):
        if int(claim.split()[0][4:]) < 40:
            raise RowError("too hard")
        return row(self, claim, evidence)

    monkeypatch.setattr(ToyVerify, "row", failing)
    after = toy_backfill(claims, "failing")
    _, column = compare("whole failing --json")
    assert (after["rejects"], column["paired_claims"]) == (40, 90)
    lost = after["metrics"]["fever_score"] - before["metrics"]["fever_score"]
    assert column["differences"]["fever_score"]["value"] == pytest.approx(lost)
    assert column["metrics"]["fever_score"] == after["metrics"]["fever_score"]
    compare("whole failing --fail-if-worse --metric recall", status=1)


def test_figures_break_down_by_a_column_of_the_users(compare):
    def extra(number):
        return {"model": "small" if number < 20 else "large", "flags": number}

    made("a", range(60), extra=extra)
    made("b", range(15, 60), extra=extra)
    groups = compare("a b --by model --json")[1]["groups"]
    assert {value: each["outcome"] for value, each in groups.items()} == {
        "large": "not distinguishable",
        "small": "worse",
    }
    assert groups["small"]["metrics"]["label_accuracy"] == 0.25
    assert re.search(r"\nsmall +20 ", compare("b --by model"))
    assert len(compare("a b --by flags --json")[0]["groups"]) == 60
    assert "no such column" in compare("a b --by prompt", status=2)


def test_without_labels_the_shares_of_all_claims_are_compared(compare):
    made("old", range(10, 100), numbers=range(100), labels=())
    made("new", range(90, 150), numbers=range(90, 190), labels=())
    said = compare("old new --fail-if-worse", status=1)
    assert "new is worse than old: share of claims that fail +30.00" in said
    _, new = compare("old new --json")
    # Agresti and Caffo: 61/102 - 91/102, within 1.96 standard errors of 0.0574.
    expected = {"value": -0.3, "low": -0.4067, "high": -0.1815}
    assert new["share_differences"][SUPPORTS] == pytest.approx(expected, abs=1e-3)
    assert (new["common_claims"], new["common_shares"][SUPPORTS]) == (10, 1)


ROWS = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(LABELS)), max_size=12)


@given(ROWS, ROWS, st.randoms())
def test_equal_texts_pair_by_id_and_no_row_is_lost_or_paired_twice(ours, theirs, random):
    def rows(pairs, prefix):
        return [
            claim_likenesses(text, f"{prefix}{n}", gold) for n, (text, gold) in enumerate(pairs)
        ]

    first, other = rows(ours, "a"), rows(theirs, "b")
    part = random.sample(range(len(first)), len(first) // 2)
    assert partners(first, [first[place] for place in part]) == part
    pairs = [(a, b) for b, a in enumerate(partners(first, other)) if a != UNPAIRED]
    assert len(dict(pairs)) == len(pairs) and all(ours[a][0] == theirs[b][0] for a, b in pairs)
    shared = Counter(text for text, _ in ours) & Counter(text for text, _ in theirs)
    assert Counter(ours[a][0] for a, _ in pairs) == shared


def test_split_answers_count_once_each_as_in_their_summaries(compare, without_ray):
    rows = [
        {
            "id": number,
            "claim": f"Page{number} is claim {number}. It is also claim {number + 1}.",
            "label": "unsupported" if number % 3 else "supported",
        }
        for number in range(40)
    ]
    claims, split = write_jsonl("claims.jsonl", rows), ["claims.split=sentences"]
    before = toy_backfill(claims, "a", overrides=split)
    after = toy_backfill(claims, "b", overrides=split, verifier=1)
    _, b = compare("a b --json")
    assert (after["claims"], b["paired_claims"], b["decided_by"]) == (80, 40, "balanced_accuracy")
    gain = after["metrics"]["balanced_accuracy"] - before["metrics"]["balanced_accuracy"]
    assert b["differences"]["balanced_accuracy"]["value"] == pytest.approx(gain) and gain


def test_a_claim_that_lost_only_its_evidence_is_broken(compare):
    for name, line in (("a", 0), ("b", 9)):
        found = {"gold_evidence": [[("Page", 0)]], "evidence": [sentence("It is so.", line=line)]}
        made_run(Path(name), [verdict(n, gold=SUPPORTS, **found) for n in range(8)])
    _, b = compare("a b --json")
    assert [row["what"] for row in b["broken"]] == ["evidence"] * 8 and b["outcome"] == "worse"
    assert "SUPPORTS, evidence found" in compare("b a")


def test_it_says_how_many_claims_would_settle_it(compare):
    # 30 gained and 20 lost, of 500. McNemar's test, at 80% power: 2.8² x 0.0996 / 0.02² = 1,954.
    made("a", range(30, 400), numbers=range(500))
    made("b", range(380), numbers=range(500))
    _, b = compare("a b --metric label_accuracy --json")
    assert b["claims_to_settle"] == pytest.approx(1954, rel=0.1)
    said = compare("a b --metric label_accuracy")
    assert f"About {b['claims_to_settle']:,} labelled claims would settle it" in said


def test_causes_that_no_setting_shows_are_named(compare):
    for number, name in enumerate("ab", 1):
        made(name, range(40))
        run = RunFolder.open(name)
        summary = run.summary()
        summary["stages"]["calibrate"] = summary["stages"]["verify"] | {"fingerprint": name}
        index = {"path": "index", "generation": number, "identity": name * 9}
        run.finish(summary | {"indexes": [index], "models": {"mine": name, "same": "1"}})
    _, b = compare("a b --json")
    assert not b["settings"]
    assert list(b["causes"]) == ["index", "model mine", "calibration", "stage calibrate"]
    assert re.search(r"index +generation 1 \(a+\) +generation 2 \(b+\)", compare("a b"))


def test_many_runs_without_labels_give_a_trend_in_which_rejects_fail(compare):
    for day in range(7):
        numbers = range(100 * day, 100 * day + 50)
        rows = [verdict(n, label=REFUTES if n % 100 < 5 * day else SUPPORTS) for n in numbers]
        settings = load_settings(None, [f"verifier.sentences={2 if day < 4 else 3}"])
        rejects = [Reject("claims.jsonl", 51, "empty")] * 10 * (day == 6)
        made_run(Path(f"day-{day}"), rows, settings=settings, rejects=rejects)
    days = " ".join(f"day-{day}" for day in range(7))
    lines = compare(days).splitlines()
    assert lines[0].startswith("day-6 is worse than day-0")
    assert re.fullmatch(r"day-1 +10.0% \[4.3%, 21.4%\] +###", lines[-6])  # Wilson's, for 5 of 50
    assert lines[-3].endswith("verifier.sentences") and " 66.7% [" in lines[-1]


def test_a_date_column_gives_a_trend_by_day_for_each_value_of_another(compare):
    def extra(number):
        when = f"2026-06-{9 - number // 100:02d}T10:{number % 60:02d}:00Z"
        return {"when": when if number else None, "model": "ab"[number % 2]}

    made("log", range(0, 250, 2), numbers=range(300), labels=(), extra=extra)
    [column] = compare("log --by when --by model --json")
    failing = {group: each["failing"]["value"] for group, each in column["groups"].items()}
    assert list(failing.items())[1:] == [
        *((f"2026-06-0{day}, a", 0.5 * (day == 7)) for day in (7, 8, 9)),
        *((f"2026-06-0{day}, b", 1) for day in (7, 8, 9)),
    ]
    # A claim that comes again counts on its own day.
    made("next", (), numbers=range(5), labels=(), extra=lambda n: {"when": "2026-07-01"})
    said = compare("log next --by when")
    assert re.search(r"\n2026-06-07 +75.0% \[", said) and re.search(r"\n2026-07-01 +100.0% ", said)
