import pyarrow as pa
import pytest

from dream import tables
from dream.config import load_settings
from dream.pipeline.steps import build_stages
from dream.selection.stages import Select
from tests.small_index import PAGES, index_of, through, write_pages
from tests.tiny_models import NLI_LABELS, tiny_checkpoint
from tests.toy_stages import TakesAll

CLAIM = "The river is in the city."


def candidates(*rows):
    sentence = {"page": "P", "title": "", "source": None, "title_match": 0.0}
    return pa.array(
        [[sentence | {"line": n + 1, "text": text} for n, text in enumerate(row)] for row in rows],
        tables.CANDIDATES,
    )


def select(model, *rows, overrides=()):
    stages = [
        Select(load_settings(None, [f"selector.model={model}", *overrides]).selector, "evidence")
    ]
    found = through(stages, *[CLAIM] * len(rows), candidates=candidates(*rows))
    stages[0].encoder._remembered.clear()
    return [row["evidence"] for row in found]


@pytest.mark.parametrize(
    ("family", "labels"),
    [("bert", ("score",)), ("roberta", None), ("deberta", NLI_LABELS), ("xlnet", None)],
)
def test_batched_equals_single_whatever_the_backbone(tmp_path, family, labels):
    model = tiny_checkpoint(tmp_path, family, labels)
    texts = ["a river", "the capital of the county is a city", "film [SEP] " * 5000]
    together, nothing = select(model, texts, [])
    alone = {text: select(model, [text])[0][0]["score"] for text in texts}
    assert {s["text"]: s["score"] for s in together} == pytest.approx(alone, abs=1e-4)
    assert [s["text"] for s in together] == sorted(texts, key=alone.get, reverse=True)
    assert nothing == []


def test_five_are_kept_and_ties_break_by_line(tmp_path):
    [evidence] = select(tiny_checkpoint(tmp_path, labels=("score",)), ["a river"] * 7)
    assert [sentence["line"] for sentence in evidence] == [1, 2, 3, 4, 5]


def test_word_overlap_adds_to_the_score_unless_turned_off(tmp_path):
    model = tiny_checkpoint(tmp_path, labels=("score",))
    [[joined]], [[plain]] = (
        select(model, ["a city river"], overrides=[f"selector.lexical={on}"]) for on in (1, 0)
    )
    assert joined["score"] > plain["score"] + 1


def test_the_hop_adds_a_sentence_that_the_claim_alone_cannot_reach(tmp_path):
    index = index_of(write_pages(tmp_path / "wiki.jsonl", PAGES), tmp_path / "index").index
    model = tiny_checkpoint(tmp_path / "model", labels=("score",))
    settings = load_settings(None, [f"selector.model={model}", "retrieval.pages=1"])
    stages = build_stages(settings, index, "select")[1:]
    found, empty = through(stages, "A Milli is a song by a rapper.", "Chess")
    assert [stage.name for stage in stages] == ["retrieve", "select", "hop", "rescore"]
    assert stages[1].encoder is stages[3].encoder
    hops = {(s["page"], s["line"]): s["hop"] for s in found["evidence"]}
    assert len(hops) == len(found["evidence"])
    assert hops["Lil_Wayne", 0] and not hops["A_Milli", 0]
    assert empty["evidence"] == []


def test_no_model_scores_a_given_text_that_fits_the_passage(tmp_path):
    model = tiny_checkpoint(tmp_path, labels=("score",))
    stage = Select(load_settings(None, [f"selector.model={model}"]).selector, "evidence", 8)
    short, long = (
        ["A film.", "The river is wide."],
        ["A film.", "The river is wide, old and slow."],
    )
    given = [[s | {"start": 0} for s in own] for own in candidates(short, long).to_pylist()]
    column = pa.array([*given, *candidates(short).to_pylist()], tables.CANDIDATES)
    whole, *_ = through([stage], *[CLAIM] * 3, candidates=column)
    assert [sentence["text"] for sentence in whole["evidence"]] == short[::-1]
    assert stage.counters() == {"pairs": 4}


def test_the_shipped_calibration_does_not_weigh_the_scores_of_a_users_selector():
    settings = load_settings(None, {"claims": {"kind": "fever", "evidence_column": "source"}})
    ours, theirs = (
        next(s for s in build_stages(settings, None, own=own) if s.name == "calibrate").calibration
        for own in ([], [TakesAll()])
    )
    assert any(ours.score_weights) and not any(theirs.score_weights) and ours.bias == theirs.bias
