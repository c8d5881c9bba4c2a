import json

import pytest

from dream.errors import InputError
from dream.evaluation import fever
from dream.formats.submissions import read_predictions
from dream.runtime.location import Location
from dream.workflows.review.evaluate import evaluate
from tests.runs import write_jsonl

DIVIDES_BY_ZERO = "edge/all_evidence_wrong_upstream_divides_by_zero"


def run_case(kind, given, folder):
    limit = given.get("max_evidence")
    if kind == "dataset":
        predictions = write_jsonl(folder / "predictions", given["predictions"])
        gold = write_jsonl(folder / "gold", given["gold"]) if given["gold"] else predictions
        return evaluate(str(predictions), str(gold), limit)
    row = given["instance"]
    if kind == "label_match":
        return {"value": fever.labels_match(row["label"], row["predicted_label"])}
    if kind == "evidence_format" or fever.is_verifiable(row["label"]):
        file = write_jsonl(folder / "row", [{"predicted_label": "", **row}])
        list(read_predictions(Location.of(file)))
    if kind == "evidence_format":
        return {}
    gold = [[tuple(entry[2:]) for entry in group] for group in row.get("evidence", [])]
    predicted = [tuple(pair) for pair in row.get("predicted_evidence", [])][:limit]
    if kind == "strict_match":
        label, guess = row["label"], row["predicted_label"]
        return {"value": fever.is_strictly_correct(label, guess, gold, predicted)}
    score = fever.FeverScore()
    score.add(row["label"], row["label"], gold, predicted)
    value = score.metrics()[kind.removeprefix("claim_")] * score.verifiable
    return {"value": value, "weight": score.verifiable}


def test_the_official_cases(data, tmp_path):
    cases = json.loads((data / "scorer" / "cases.json").read_text())["cases"]
    assert len(cases) == 82
    for case in cases:
        expected = {"f1": 0} if case["name"] == DIVIDES_BY_ZERO else case["expected"]
        try:
            found = run_case(case["kind"], case["input"], tmp_path) | {"error": False}
        except InputError:
            found = {"error": True}
        assert {key: found.get(key) for key in expected} == pytest.approx(expected), case["name"]


def test_the_official_fixture(data):
    folder = data / "scorer"
    expected = json.loads((folder / "cases.json").read_text())["not_inlined"]["realdata/all_9999"]
    found = evaluate(str(folder / "predictions.jsonl"), str(folder / "actual.jsonl"))
    assert found == pytest.approx(expected["expected"], abs=1e-9)


@pytest.fixture
def score(tmp_path):
    gold = [{"id": n, "label": "SUPPORTS", "evidence": [[[0, 0, "A", n]]]} for n in (1, 2, 3)]

    def score(ids):
        rows = [
            {"id": n, "predicted_label": "SUPPORTS", "predicted_evidence": [["A", n]]} for n in ids
        ]
        files = write_jsonl(tmp_path / "p", rows), write_jsonl(tmp_path / "g", gold)
        return evaluate(*map(str, files))

    return score


def test_rows_pair_by_id(score):
    assert score([3, 1, 2])["fever_score"] == 1


def test_missing_and_repeated_ids_are_named(score):
    with pytest.raises(InputError, match=r"lacks 2 ids.*: 1, 3"):
        score([2])
    with pytest.raises(InputError, match="row 3: id 1 is already used in row 1"):
        score([1, 2, 1, 3])
