import json
import random

import pytest

from dream.errors import InputError
from dream.pipeline.verdict_rows import VerdictRows
from dream.runtime.location import Location
from dream.store.run import RunFolder, seconds_per_claim
from dream.workflows.review.diff import Diff
from dream.workflows.review.evaluate import evaluate
from dream.workflows.review.status import status
from tests.formats.claim_files import every_form
from tests.runs import computed, numbered_claims, read_jsonl, snapshot, verdicts, write_jsonl
from tests.toy_stages import toy_backfill

pytestmark = pytest.mark.usefixtures("without_ray")


@pytest.fixture
def claims(tmp_path):
    return write_jsonl(tmp_path / "claims.jsonl", numbered_claims(range(100)))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_every_row_is_a_verdict_or_a_reject(tmp_path, out):
    file = tmp_path / "claims.jsonl"
    file.write_text(
        '{"id": 1, "claim": "Rome is a city.", "verdict": "mine", "team": 4}\n'
        '{"id": "007", "claim": "Bond is a spy."}\n'
        '{"id": 3, "claim": "This makes a stage RAISE."}\n'
        '{"id": 4, "claim": \n'
        '{"id": 5, "claim": "Zo\\u00eb is a name."}\n'
    )
    summary = toy_backfill(file, out)

    assert (summary["claims"], summary["verdicts"], summary["rejects"]) == (5, 3, 2)
    rows = verdicts(out)
    assert [row["id"] for row in rows] == ["1", "007", "5"]
    assert (rows[0]["input_verdict"], rows[0]["team"]) == ("mine", 4)
    rejects = read_jsonl(out / "rejects.jsonl")
    assert [(reject["file"], reject["row"]) for reject in rejects] == [
        (str(file), 3),
        (str(file), 4),
    ]
    assert rejects[0]["reason"] == "select failed: ValueError: cannot read this"
    predictions = read_jsonl(out / "predictions.jsonl")
    assert [row["id"] for row in predictions] == [1, "007", 3, 5]
    assert predictions[2]["predicted_label"] == "NOT ENOUGH INFO"
    assert predictions[3]["predicted_evidence"][0] == ["Zoe\u0308", 0]


def test_twenty_claims_get_the_same_verdicts_in_every_form(tmp_path, out):
    results = set()
    for name, content in every_form().items():
        (file := tmp_path / name).write_bytes(content)
        toy_backfill(file, out)
        results.add(tuple((row["claim"], row["verdict"]) for row in verdicts(out)))
    (result,) = results
    assert len(result) == 20


def test_the_summary_scores_as_evaluate_does(tmp_path, out):
    rows = [
        row | {"label": "SUPPORTS", "evidence": [[[None, None, f"Page{row['id']}", row["id"] % 8]]]}
        for row in numbered_claims(range(40))
    ]
    file = write_jsonl(tmp_path / "gold.jsonl", rows)
    summary = toy_backfill(file, out)

    assert summary["metrics"].pop("balanced_accuracy") == summary["metrics"]["label_accuracy"]
    assert summary["metrics"] == evaluate(str(out), str(file)) | {"page_recall": 1.0}
    assert summary["metrics"]["recall"] == 5 / 8
    assert summary["errors"]["sentence_missed"] == 15


def test_labels_alone_give_accuracy_alone(tmp_path, out):
    file = tmp_path / "claims.csv"
    file.write_text("claim,label\nRome is a city.,true\nRome is a cat.,false\n")
    assert list(toy_backfill(file, out)["metrics"]) == ["label_accuracy", "balanced_accuracy"]


def test_paragraphs_get_one_rolled_up_verdict_across_shards(tmp_path, out):
    rows = [{"id": n, "claim": f"Rome is old. It has {n} hills. It is big."} for n in range(30)]
    toy_backfill(write_jsonl(tmp_path / "p.jsonl", rows), out, overrides=["claims.split=sentences"])

    sentences, predictions = verdicts(out), read_jsonl(out / "predictions.jsonl")
    assert len(sentences) == 90
    assert [row["id"] for row in predictions] == list(range(30))
    for prediction in predictions:
        own = [row for row in sentences if row["parent_id"] == str(prediction["id"])]
        assert {row["parent_verdict"] for row in own} == {prediction["predicted_label"]}
        is_refuted = any(row["verdict"] == "REFUTES" for row in own)
        assert (prediction["predicted_label"] == "REFUTES") == is_refuted


@pytest.mark.parametrize("bad", ["", "RAISE"])
def test_too_many_rejects_fail_the_job_with_reasons(tmp_path, out, bad):
    rows = [{"id": n, "claim": bad if n % 2 else "Fine."} for n in range(10)]
    file = write_jsonl(tmp_path / "claims.jsonl", rows)
    with pytest.raises(InputError, match=r"5 of 10 rows were rejected.*(empty|cannot read)"):
        toy_backfill(file, out)
    assert not (out / "summary.json").exists()
    assert toy_backfill(file, out, overrides=["engine.max_reject_share=0.6"])["rejects"] == 5


def test_an_answer_s_passages_are_not_held_once_for_each_sentence(tmp_path, out, monkeypatch):
    held, completed = [], VerdictRows.completed

    def watched(self, tables):
        for table in completed(self, tables):
            held.append(table.nbytes)
            yield table

    monkeypatch.setattr(VerdictRows, "completed", watched)
    rows = [{"claim": "Rome is old. " * 100, "source": ["A wall stands. " * 200] * 30}]
    options = ["claims.split=sentences", "claims.evidence_column=source"]
    toy_backfill(write_jsonl(tmp_path / "p.jsonl", rows), out, overrides=options)
    assert len(verdicts(out)) == 100 and max(held) < 1_000_000


def test_a_storage_error_is_never_a_reject(tmp_path, out):
    file = write_jsonl(tmp_path / "claims.jsonl", [{"claim": "The DISK is full."}])
    with pytest.raises(OSError, match="No space"):
        toy_backfill(file, out)


def test_unusable_input_leaves_the_earlier_results(tmp_path, claims, out):
    toy_backfill(claims, out)
    before = verdicts(out)
    with pytest.raises(InputError):
        toy_backfill(write_jsonl(tmp_path / "bad.jsonl", [{"id": 1, "claim": ""}]), out)
    assert verdicts(out) == before
    assert status(str(out))["state"] == "finished"


def test_a_changed_verifier_reruns_only_verify(claims, out):
    toy_backfill(claims, out)
    assert computed(toy_backfill(claims, out)) == {"select": 0, "graph": 0, "verify": 0}
    assert computed(toy_backfill(claims, out, verifier=1)) == {
        "select": 0,
        "graph": 0,
        "verify": 100,
    }


def test_reuse_costs_only_the_new_claims_and_leaves_the_old_run(tmp_path, claims, out):
    toy_backfill(claims, out)
    before = snapshot(out)
    rows = numbered_claims(range(107))
    random.Random(0).shuffle(rows)
    moved = write_jsonl(tmp_path / "moved.jsonl", rows)

    summary = toy_backfill(moved, tmp_path / "new", reuse=[out])

    assert computed(summary) == {"select": 7, "graph": 7, "verify": 7}
    assert summary["stages"]["verify"]["rows_reused"] == 100
    assert snapshot(out) == before
    cost = seconds_per_claim(RunFolder.open(out).summary())
    assert seconds_per_claim(summary) == cost and list(cost) == ["select", "graph", "verify"]
    assert seconds_per_claim(toy_backfill(moved, tmp_path / "new")) == cost
    toy_backfill(moved, tmp_path / "fresh")
    assert verdicts(tmp_path / "new") == verdicts(tmp_path / "fresh")


def test_a_shorter_edited_input_leaves_no_old_rows(claims, out, monkeypatch):
    monkeypatch.setattr("dream.workflows.publish.ROWS_A_FILE", 10)
    toy_backfill(claims, out)
    write_jsonl(claims, [{"id": 5, "claim": "Edited."}, *numbered_claims([70, 3])])

    assert computed(toy_backfill(claims, out))["verify"] == 1
    assert [row["id"] for row in verdicts(out)] == ["5", "70", "3"]
    assert len(list((out / "work" / "shards").iterdir())) == 1


@pytest.mark.parametrize("pattern", ["select.*.parquet", "verify.*.parquet", "done.*", "input.*"])
def test_a_truncated_file_is_recomputed(claims, out, pattern):
    toy_backfill(claims, out)
    before = verdicts(out)
    file = next((out / "work").rglob(pattern))
    file.write_bytes(file.read_bytes()[:40])

    assert sum(computed(toy_backfill(claims, out)).values()) <= 32
    assert verdicts(out) == before


def test_a_folder_of_other_files_is_refused_untouched(claims, tmp_path):
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="holds other files"):
        toy_backfill(claims, tmp_path)
    assert snapshot(tmp_path) == before


def test_notes_left_in_a_run_folder_survive(claims, out):
    toy_backfill(claims, out)
    notes = [out / "notes.txt", out / "verdicts" / "_notes.txt"]
    for note in notes:
        note.write_text("mine")
    toy_backfill(claims, out, verifier=1)
    assert all(note.read_text() == "mine" for note in notes)


def test_a_newer_format_is_refused(claims, out):
    toy_backfill(claims, out)
    (out / "manifest.json").write_text(json.dumps({"kind": "run", "format": 99}))
    with pytest.raises(InputError, match=r"format 99.*upgrade"):
        toy_backfill(claims, out)


def test_status_of_a_dead_and_a_running_job(tmp_path, out):
    rows = [*numbered_claims(range(70)), {"id": 70, "claim": "The DISK is full."}]
    with pytest.raises(OSError):
        toy_backfill(write_jsonl(tmp_path / "claims.jsonl", rows), out)

    found = status(str(out))
    assert (found["state"], found["claims"], found["stages"]["verify"]) == ("stopped", 71, 64)
    with RunFolder.claim(Location.of(out)):
        assert status(str(out))["state"] == "running"


def test_diff_lists_flips_with_their_evidence(tmp_path, claims, out):
    toy_backfill(claims, out)
    later = write_jsonl(tmp_path / "later.jsonl", numbered_claims(range(90, 103)))
    toy_backfill(later, tmp_path / "later", verifier=1)

    diff = Diff.of(str(out), str(tmp_path / "later"))
    flips = list(diff.flips())

    assert (diff.flipped, diff.compared, diff.only_before, diff.only_after) == (10, 10, 90, 3)
    assert flips[0]["before"]["verdict"] != flips[0]["after"]["verdict"]
    assert flips[0]["before"]["evidence"][0]["page"] == "Page90"
    assert not list(Diff.of(str(out), str(out)).flips())
