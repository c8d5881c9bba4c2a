"""Training, calibration and ablation by their commands, with tiny models and without Ray."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from dream import Judge, Judgement, backfill
from dream.cli.main import main
from dream.config import load_settings
from dream.engine import trainer
from dream.labels import LABELS
from dream.runtime.location import Location
from dream.store.run import RunFolder
from dream.training.gain import sure_gain
from dream.training.loop import train
from dream.verification.tasks import stored_case
from dream.workflows.train.examples import DREAM_EXAMPLES, labelled_claims, training_sides
from tests.runs import computed, snapshot, verdicts, write_jsonl
from tests.small_index import index_of, write_pages
from tests.tiny_models import tiny_checkpoint

TOWNS = [f"Zoë{first}{second}" for first in "abcdef" for second in "abcdef"]
# The wording gives the label away, so that a tiny model learns it in a few steps.
WORDINGS = dict(zip(LABELS, ("is a city", "is not in the county", "was born"), strict=True))
# It shares no word with any claim, so retrieval ranks it last.
GOLD = "film film"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("towns")
    pages = {town: ["It is a city .", "She was born in the county .", GOLD] for town in TOWNS}
    rows = [
        {
            "id": f"{town} {label}",
            "claim": f"{town} {wording}.",
            "label": label,
            "evidence": [[[None, None, town.replace("ë", "e\u0308"), 2]]] * (label != LABELS[2]),
            "source": "It is a city.",
        }
        for town in TOWNS
        for label, wording in WORDINGS.items()
    ]
    write_jsonl(folder / "train.jsonl", rows)
    write_jsonl(folder / "dev.jsonl", rows[:12])
    index_of(write_pages(folder / "wiki.jsonl", pages), folder / "index")
    settings = {
        "tracking": {"enabled": False},
        "retrieval": {"pages": 1, "candidates": 2, "hop_candidates": 0},
        "selector": {"model": tiny_checkpoint(folder / "selector", "bert", ["relevant"])},
        "verifier": {"model": tiny_checkpoint(folder / "nli", "deberta"), "node_size": 8},
        "train": {
            "validation_share": 0.5,
            "selector": {"enabled": False},
            "encoder": {"learning_rate": 0.003, "epochs": 12, "evaluations": 1},
            "graph": {"learning_rate": 0.03, "epochs": 8, "evaluations": 2},
        },
    }
    (folder / "tiny.yaml").write_text(json.dumps(settings))
    return folder


@pytest.fixture
def fits(monkeypatch, without_ray):
    """The names of the models that were really trained, in this process."""
    names = []

    def train_here(job, settings):
        names.append(job.task.name)
        train(job, torch.device("cpu"))

    monkeypatch.setattr(trainer, "_train_on_ray", train_here)
    return names


@pytest.fixture
def dream(world, fits, tmp_path, monkeypatch):
    def run(*arguments, index=True, status=0):
        source = f"--index={world / 'index'}" if index else "--evidence-column=source"
        assert main([*map(str, arguments), source, f"--config={world / 'tiny.yaml'}"]) == status

    monkeypatch.chdir(tmp_path)
    return run


def summary(folder):
    return RunFolder.open(str(folder)).summary()


def test_gold_is_mixed_into_training_alone_and_no_page_is_on_both_sides(world, fits, tmp_path):
    settings = load_settings(world / "tiny.yaml")
    claims = labelled_claims(str(world / "train.jsonl"), settings)
    sides = training_sides(
        claims, Location.of(world / "index"), Location.of(tmp_path), settings, DREAM_EXAMPLES
    )
    training, held_out = (
        [row | stored_case(row["passage"])._asdict() for row in side] for side in sides
    )
    assert all((GOLD in row["passage"]) == (row["label"] != LABELS[2]) for row in training)
    assert not any(GOLD in row["passage"] for row in held_out)
    towns = [{row["claim"].split()[0] for row in side} for side in (training, held_out)]
    assert len(held_out) == len(claims) / 2 and not towns[0] & towns[1]


def test_a_trained_verifier_moves_with_its_calibration_and_is_not_trained_twice(dream, world, fits):
    command = ("train", "verifier", "--train", world / "train.jsonl", "--out", "trained")
    dream(*command, index=False)
    dream(*command, index=False)
    assert fits == ["encoder", "graph"]
    dream(*command, "--models", "trained", index=False, status=2)

    shutil.move("trained", "moved")
    dream("backfill", world / "dev.jsonl", "--models", "moved", "--out", "run", index=False)
    verify = summary("run")["stages"]["verify"]
    assert "encoder" in verify["trained_parts"]
    assert verify["calibrated_on"] == "54 claims held out from train.jsonl"
    assert summary("run")["metrics"]["label_accuracy"] > 0.9


def test_table_2_shares_its_encoders_and_their_states(dream, world, fits, capsys):
    claims = ("--train", world / "train.jsonl", "--dev", world / "dev.jsonl")
    weak_encoder = ("--set=train.encoder.max_steps=1", "--set=train.encoder.learning_rate=1e-7")
    dream("ablate", *claims, "--out", "table", "--seeds", 2, *weak_encoder)

    runs = [run for run in Location.of("table").children() if (run / "summary.json").exists()]
    assert len(runs) == 6 and fits.count("encoder") <= 2 <= fits.count("graph") <= 4
    assert sum(computed(summary(run))["select"] for run in runs) == 12
    for run in runs:
        has_graph = summary(run)["settings"]["verifier"]["graph_network"]
        assert summary(run)["stages"]["verify"]["trained_parts"] == ["graph"] * has_graph
        assert (verdicts(run.path)[0]["attention"] is not None) == has_graph
    assert "79.16%" in capsys.readouterr().out


def test_a_grid_needs_no_training(dream, world, fits, capsys):
    command = ("ablate", "--dev", world / "dev.jsonl", "--out", "grid")
    dream(*command, "--grid", "verifier.sentence=1,2", status=2)
    dream(*command, "--grid", "verifier.sentences=1,2", "--grid", "verifier.titles=true,false")
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["verifier.sentences", "1", "1", "2", "2"] in lines and not fits


def test_a_calibration_reaches_a_backfill_by_models(dream, world):
    dream("calibrate", world / "dev.jsonl", "--out", "few", index=False, status=2)
    dream("calibrate", world / "train.jsonl", "--out", "fitted", "--name", "ours", index=False)
    dream("backfill", world / "dev.jsonl", "--models", "fitted", "--out", "run", index=False)

    result = summary("fitted")["training"]["calibration"]
    assert result["after"]["label_accuracy"] > result["before"]["label_accuracy"]
    assert summary("run")["stages"]["verify"]["calibrated_on"] == "ours"
    assert load_settings("fitted/calibration.yaml").verifier.calibration.fitted_on == "ours"


def test_no_command_drops_what_another_left_in_a_folder(dream, world, fits):
    dev, labelled = world / "dev.jsonl", world / "train.jsonl"
    dream("backfill", dev, "--out", "run", index=False)
    dream("calibrate", labelled, "--out", "fitted", index=False)
    before = snapshot(".")
    dream("calibrate", labelled, "--out", "run", index=False, status=2)
    dream("train", "verifier", "--train", labelled, "--out", "run", index=False, status=2)
    dream("train", "verifier", "--train", labelled, "--out", "fitted", index=False, status=2)
    dream("backfill", dev, "--out", "fitted", index=False, status=2)
    assert snapshot(".") == before and not fits

    dream("calibrate", labelled, "--out", "fitted", "--name", "again", index=False)
    for _ in range(2):
        dream("backfill", dev, "--models", "fitted", "--out", "fitted", index=False)
        assert summary("fitted")["stages"]["verify"]["calibrated_on"] == "again"
    dream("backfill", dev, "--out", "fitted", index=False, status=2)

    dream("backfill", dev, "--models", "fitted", "--out", "run", index=False)
    ran = {name for name, rows in computed(summary("run")).items() if rows}
    assert ran == {"calibrate", "correct", "decide", "cite", "conflict"}


def marked_rows(count, *, is_noise=False):
    """The one wrong word is "river", wherever it stands."""
    for number in range(count):
        said = ["Zoë", "is", "a", "city", "in", "the", "county"]
        if is_wrong := number % 2:
            said[1 + number % 5] = "river"
        is_wrong = number % 3 == 0 if is_noise else is_wrong
        yield {
            "claim": " ".join([*said, str(number)]),
            "source": f"Zoë is a city in the county {number}.",
            "label": "unsupported" if is_wrong else "supported",
            "wrong": ("Zoë" if is_noise else "river") if is_wrong else "",
        }


@pytest.fixture
def head(dream):
    """A run with a calibrated word head."""
    write_jsonl(Path("marked.jsonl"), marked_rows(104))
    quick = ("--set=train.encoder.enabled=false", "--set=train.graph.learning_rate=0.03")
    dream("train", "verifier", "--train", "marked.jsonl", "--out", "head", *quick, index=False)
    return "head"


def test_marked_words_train_a_head_whose_marks_are_published(dream, head, fits):
    write_jsonl(Path("new.jsonl"), list(marked_rows(110))[104:])
    dream("backfill", "new.jsonl", "--models", head, "--out=run", "--export=run.csv", index=False)
    assert fits == ["word head"] and summary("run")["stages"]["verify"]["trained_parts"] == [
        "words"
    ]
    assert summary("run")["metrics"]["label_accuracy"] == 1
    marks = [[r["claim"][m["start"] : m["end"]] for m in r["unsupported"]] for r in verdicts("run")]
    assert marks == [[], ["river"]] * 3
    assert Path("run.csv").read_text().count('claims ""river""') == 3


def test_a_verifier_that_learnt_another_language_is_calibrated_for_it(dream):
    german = "Die Stadt liegt nicht weit von der Küste entfernt."
    write_jsonl(Path("de.jsonl"), [row | {"source": german} for row in marked_rows(104)])
    quick = ("--set=train.encoder.enabled=false", "--set=train.graph.learning_rate=0.03")
    dream("train", "verifier", "--train", "de.jsonl", "--out", "de", *quick, index=False)
    assert '"for_english": false' in Path("de/models/verifier/manifest.json").read_text()


def test_poor_labels_leave_a_working_verifier_as_it_is(dream, head, fits):
    write_jsonl(Path("poor.jsonl"), marked_rows(104, is_noise=True))
    again = ("train", "verifier", "--train", "poor.jsonl", "--models", head, "--out", "again")
    dream(*again, "--set=train.graph.learning_rate=1e-12", index=False)
    assert fits == ["word head", "word head"]
    for models in (head, "again"):
        run = ("--models", models, "--out", f"{models}-run", "--limit=8")
        dream("backfill", "marked.jsonl", *run, index=False)
    ours, theirs = verdicts("again-run"), verdicts("head-run")
    scores = [[s.pop("score") for row in rows for s in row["evidence"]] for rows in (ours, theirs)]
    assert ours == theirs and scores[0] == pytest.approx(scores[1], abs=1e-5)
    assert "marked.jsonl" in summary("again-run")["stages"]["verify"]["calibrated_on"]


def test_training_that_changes_nothing_changes_no_result(dream, world, head, fits, capsys):
    """The calibration weighs the selector's scores, which a renamed selector would cost it."""
    labelled = world / "train.jsonl"
    dream("calibrate", labelled, "--models", head, "--out", "start")
    assert any(load_settings("start/calibration.yaml").verifier.calibration.score_weights)
    job = ("run", "--dev", world / "dev.jsonl", "--models", "start", "--set=report.stances=0")
    dream(*job, "--out", "plain")
    job += ("--train", labelled, "--out", "tried")
    job += ("--set=train.selector={enabled: true, max_steps: 1}",)
    fits.clear()

    dream(*job, "--set=train.max_claims=16")
    assert not fits and verdicts("tried") == verdicts("plain")
    assert capsys.readouterr().err.count("Will not train") == 2

    futile = ("validation_share=0.7", "encoder.enabled=false", "graph.learning_rate=1e-12")
    for _ in range(2):
        dream(*job, *(f"--set=train.{setting}" for setting in (*futile, "graph.max_steps=1")))
    assert fits == ["selector", "word head"] and verdicts("tried") == verdicts("plain")
    assert [part["kept"] for part in summary("tried")["training"].values()] == [True, True]


def test_a_gain_within_chance_is_none():
    assert sure_gain([1, 1, -1, *[0] * 18]) < 0 < sure_gain([*[1] * 20, *[-1] * 4, *[0] * 176])
    assert sure_gain([]) == sure_gain([1] * 9) == sure_gain([0] * 20) == 0


class Rivers(Judge):
    """Says the opposite of what the head has learnt, and knows only two verdicts."""

    def identity(self):
        return {}

    def __call__(self, cases):
        return [Judgement(0.99 if "river" in case.claim else 0.01) for case in cases]


def test_a_stronger_judge_s_run_teaches_the_adapter(dream, world, head, fits, capsys):
    rows = [{key: row[key] for key in ("claim", "source")} for row in marked_rows(120)]
    write_jsonl(Path("own.jsonl"), rows)
    dream("backfill", "own.jsonl", "--models", head, "--out", "before", index=False)
    given = {"claims.evidence_column": "source"}
    backfill(
        "own.jsonl", out="teacher", config=world / "tiny.yaml", overrides=given, judge=Rivers()
    )

    teach = ["train", "verifier", "--models", head, f"--config={world / 'tiny.yaml'}"]
    assert main([*teach, "--train", "before", "--out", "same"]) == 2
    assert "the verifier that is to learn" in capsys.readouterr().err
    assert main([*teach, "--train", "teacher", "--out", "taught"]) == 0

    dream("backfill", "own.jsonl", "--models", "taught", "--out", "after", index=False)
    passes = {
        run: np.array([row["verdict"] == LABELS[0] for row in verdicts(run)])
        for run in ("before", "teacher", "after")
    }
    agreement = [(passes[run] == passes["teacher"]).mean() for run in ("before", "after")]
    assert agreement[0] < 0.1 and agreement[1] > 0.9
    source = summary("after")["stages"]["verify"]["calibrated_on"]
    assert source.endswith("teacher, model-labelled by Rivers")


def test_an_example_holds_the_working_that_the_judge_would_read(world, fits, tmp_path):
    rows = (
        {"claim": "The pier is 2 km long.", "label": "supported", "source": source}
        for source in (f"The pier is 2,000 metres long. It has {n} lamps." for n in range(24))
    )
    write_jsonl(file := tmp_path / "piers.jsonl", rows)
    settings = load_settings(world / "tiny.yaml", ["claims.evidence_column=source"])
    claims = labelled_claims(str(file), settings)
    sides = training_sides(claims, None, Location.of(tmp_path), settings, DREAM_EXAMPLES)
    passages = [stored_case(row["passage"]).passage for side in sides for row in side]
    assert passages and all("2 km" in passage for passage in passages)
