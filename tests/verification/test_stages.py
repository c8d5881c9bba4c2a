import pickle
import subprocess
import sys

import numpy as np
import pytest

from dream import tables
from dream.config import load_settings
from dream.errors import InputError
from dream.labels import LABELS, NOT_ENOUGH_INFO
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.verdicts.stage import selector_name
from dream.verification.graph_network import GraphNetwork
from dream.verification.model_folder import VerifierModel
from tests.claim_rows import ROWS, RuleJudge, claim_row, judging_stages, table_of


@pytest.fixture
def settings(checkpoints):
    def load(kind="fever", **changes):
        verifier = {"model": checkpoints["deberta"], **changes}
        others = {"selector.model": checkpoints["bert"], "claims.kind": kind}
        return load_settings(overrides={"verifier": verifier, **others})

    return load


@pytest.fixture
def stages(settings):
    """`verify` and `calibrate`."""
    return lambda **changes: judging_stages(settings(**changes))


@pytest.fixture
def trained_folder(checkpoints, tmp_path):
    folder = Location.of(tmp_path)
    Location.of(checkpoints["deberta"]).copy_to(folder / "encoder")
    (tmp_path / "graph").mkdir()
    GraphNetwork(32, 8, 2, residual=False).save(tmp_path / "graph")
    parts = [Checkpoint.resolve(str(folder / part)) for part in ("encoder", "graph")]
    VerifierModel(*parts, trained=("graph",)).write_manifest(folder)
    return folder


def verdicts(stages, rows):
    table = table_of(rows)
    for stage in pickle.loads(pickle.dumps(stages)):
        stage.setup()
        output = stage(table.select(stage.reads))
        for name in stage.writes.names:
            table = table.append_column(name, output[name])
    return table.select(tables.VERDICT.names).to_pylist()


def chances(verdict):
    return [verdict[name] for name in tables.PROBABILITY_COLUMNS]


def test_a_verdict_is_the_likeliest_label(stages):
    for verdict in verdicts(stages(), ROWS):
        assert sum(chances(verdict)) == pytest.approx(1)
        assert verdict["confidence"] == max(chances(verdict))
        assert verdict["verdict"] == LABELS[np.argmax(verdict["logits"])]
        assert verdict["attention"] is None and verdict["verify_flags"] == []
    assert verdicts(stages(), []) == []
    verify, calibrate = (stage.notes() for stage in stages())
    assert verify["trained_parts"] == [] and "none was trained" in verify["word_head_left_out"]
    assert calibrate == {"calibrated_on": None}


@pytest.mark.parametrize("sentences", [[], [" "]])
def test_no_evidence_is_not_enough_info(stages, sentences):
    verdict, _ = verdicts(stages(), [claim_row("A claim", sentences), ROWS[0]])
    assert (verdict["verdict"], verdict["verify_flags"]) == (NOT_ENOUGH_INFO, ["no_evidence"])


@pytest.mark.parametrize(
    ("changes", "read"),
    [
        ({}, [0, 2, 1]),
        ({"graph_order": False}, [0, 1, 2]),
        ({"score_margin": 1.5}, [0, 1]),
        ({"score_margin": 0.3, "kind": "other", "passage_words": None}, [0, 1]),
        ({"kind": "other"}, [0, 1, 2, 3, 4]),
        ({"sentences": 5, "score_margin": None}, [0, 4, 2, 3, 1]),
    ],
)
def test_it_reads_the_best_sentences_in_the_graphs_order(stages, changes, read):
    row = claim_row("1 2 3 4 5", list("12345"), scores=[9, 8, 7, 6, -5], order=[0, 4, 2, 3, 1])
    assert verdicts(stages(**changes), [row])[0]["evidence_read"] == read


def test_a_lone_sentence_must_add_a_word_and_a_title_is_not_said_twice(settings):
    sentences = ["Oslo is a city.", "It is an old city.", "Osloers call it the capital."]
    row = claim_row("Oslo is a capital city.", sentences, title="Oslo")
    judge = RuleJudge(lambda _: None)
    for brief in (True, False):
        judging_stages(settings(brief=brief), judge)[0](table_of([row]))
    assert [case.passage for case in judge.cases] == [
        "Oslo is a city. Oslo: Osloers call it the capital.",
        "Oslo: Oslo is a city. Oslo: It is an old city. Oslo: Osloers call it the capital.",
    ]


def test_long_text_is_cut_and_flagged(stages):
    rows = [claim_row("A claim", ["城🙂" * 50_000, "unread"]), claim_row("x" * 50_000, ["a"])]
    for verdict in verdicts(stages(), rows):
        assert (verdict["verify_flags"], verdict["evidence_read"]) == (["truncated"], [0])


def test_attention_covers_the_published_graphs(stages, trained_folder):
    row = claim_row("Oslo is big", ["a b", "far too weak", "c"], scores=[9, 0, 9])
    trained = stages(model=str(trained_folder))
    attention = np.array(verdicts(trained, [row, *ROWS])[0]["attention"])
    assert trained[0].notes()["trained_parts"] == ["graph"]
    assert attention.shape == (3, 6) and not attention[:, 2:5].any()
    assert attention.sum(axis=1) == pytest.approx(1)


def test_without_its_graph_network_a_model_is_its_encoder(stages, trained_folder):
    verify, _ = stages(model=str(trained_folder), graph_network=False)
    assert verify.fingerprint == stages()[0].fingerprint and verify.notes()["trained_parts"] == []


@pytest.mark.parametrize(
    ("manifest", "message"),
    [({"format": 4}, "upgrade"), ({"format": 1}, "unfinished")],
)
def test_a_newer_or_unfinished_folder_is_refused(stages, trained_folder, manifest, message):
    (trained_folder / "manifest.json").write_json({"kind": "verifier", **manifest})
    with pytest.raises(InputError, match=message):
        stages(model=str(trained_folder))


def fitted(stages, settings, **numbers):
    names = {"model": stages()[1].key, "selector": selector_name(settings()), "fitted_on": "ours"}
    plain = {"weights": np.eye(3).tolist(), "bias": [0, 0, 0]}
    return names | plain | numbers


def test_a_calibration_applies_only_to_the_models_it_was_fitted_for(stages, settings):
    numbers = fitted(stages, settings, score_weights=[0, 50, 0], score_center=-5)
    plain, ours = stages(), stages(calibration=numbers)
    given = claim_row("A claim", ["A sentence"], title="input")
    searched, unsearched = verdicts(ours, [ROWS[0], given])
    assert searched["p_refutes"] == pytest.approx(1)
    assert chances(unsearched) == pytest.approx(chances(verdicts(plain, [given])[0]), abs=1e-5)
    assert ours[1].notes()["calibrated_on"] == "ours"
    assert ours[0].fingerprint == plain[0].fingerprint
    assert ours[1].fingerprint != plain[1].fingerprint
    assert stages(calibration=numbers | {"model": "other"})[1].fingerprint == plain[1].fingerprint
    assert not any(stages(calibration=numbers | {"selector": "x"})[1].calibration.score_weights)


@pytest.mark.parametrize("kind", ["fever", "other"])
def test_a_sentences_stance_is_its_verdict_when_alone(stages, settings, kind):
    verify, calibrate = stages(kind=kind)
    statement, evidence = ROWS[0]["statement"], ROWS[0]["evidence"]
    stances = calibrate.verdicts(verify.on_subsets([(ROWS[0], [0]), (ROWS[0], [1])]))
    alone = verdicts(stages(kind=kind), [claim_row(statement, [s["text"]]) for s in evidence])
    np.testing.assert_allclose(*(list(map(chances, each)) for each in (stances, alone)), atol=1e-5)


def test_planning_loads_no_torch():
    modules = "dream.pipeline.steps, dream.workflows.train.verifier"
    check = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
