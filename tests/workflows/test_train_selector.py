import pytest
import torch

from dream.cli.main import main
from dream.config import load_settings
from dream.errors import InputError
from dream.retrieval.mining import sentence_examples
from dream.runtime.location import Location
from dream.training.job import Job
from dream.training.loop import train
from dream.workflows.train import selector as workflow
from dream.workflows.train.mining import gold_claims, mine
from tests.runs import write_jsonl
from tests.small_index import actors_in_process, index_of, write_pages
from tests.tiny_models import tiny_checkpoint

TOWNS = [f"Towné{letter}" for letter in "abcdefghijkl"]


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    """The gold sentence shares no word with its claim, so only training can find it."""
    folder = tmp_path_factory.mktemp("towns")
    lines = ["it is a film", "he was born", "river river river", "not a county", "she is", "no"]
    corpus = write_pages(folder / "wiki.jsonl", dict.fromkeys(TOWNS, lines))
    claims = [
        {
            "id": number,
            "claim": f"{town} is wet",
            "label": "SUPPORTS",
            "evidence": [[[None, None, town.replace("é", "e\u0301"), 2]]],
        }
        for number, town in enumerate(TOWNS)
    ]
    return str(write_jsonl(folder / "train.jsonl", claims)), index_of(
        corpus, folder / "index"
    ).index


def fit_in_process(task, loop, settings, out, work):
    train(job := Job(task, loop, settings.train, work), torch.device("cpu"))
    return job.publish(out)


def test_negatives_come_from_retrieved_pages_and_no_page_is_on_both_sides(towns, tmp_path):
    settings = load_settings()
    arguments = (
        sentence_examples,
        gold_claims(towns[0], settings),
        towns[1],
        Location.of(tmp_path),
    )
    with actors_in_process():
        sides = [list(side) for side in mine(*arguments, settings)]
    training, held_out = ({e["gold"][0]["page"] for e in side} for side in sides)
    assert held_out and sorted([*training, *held_out]) == TOWNS
    assert all(sorted(s["line"] for s in e["hard"]) == [0, 1, 3, 4, 5] for e in sides[0])
    with actors_in_process(mapper=None):
        assert [list(side) for side in mine(*arguments, settings)] == sides


def test_one_command_trains_and_scores_roberta_and_xlnet(
    towns, tmp_path, monkeypatch, without_ray, capsys
):
    monkeypatch.setattr(workflow, "fit", fit_in_process)
    command = ["train", "selector", "--train", towns[0], "--dev", towns[0], f"--index={towns[1]}"]
    for family in ("roberta", "xlnet"):
        command += ["--backbone", tiny_checkpoint(tmp_path / family, family, None)]
    for setting in (
        *("tracking.enabled=false", "selector.sentences=1", "train.selector.epochs=15"),
        "train.selector.learning_rate=0.003",
    ):
        command += ["--set", setting]
    with actors_in_process():
        assert main([*command, "--out", str(tmp_path / "out")]) == 0
    header, *rows = [line.split() for line in capsys.readouterr().out.splitlines()[-3:]]
    assert header == ["Model", "Precision", "Recall", "F1"]
    assert [row[1:] for row in rows] == [["100.00"] * 3] * 2


def test_claims_without_gold_evidence_are_refused(tmp_path):
    file = write_jsonl(tmp_path / "train.jsonl", [{"claim": "A claim.", "label": "SUPPORTS"}])
    with pytest.raises(InputError, match="no claim has gold evidence"):
        gold_claims(str(file), load_settings())
