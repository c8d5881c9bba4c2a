import pickle
import subprocess
import sys

import numpy as np
import pytest

from dream import tables
from dream.config import load_settings
from dream.errors import InputError
from dream.labels import LABELS, NOT_ENOUGH_INFO
from dream.location import Location
from dream.runtime.checkpoints import Checkpoint
from dream.verification.graph_network import GraphNetwork
from dream.verification.model_folder import VerifierModel
from dream.verification.stages import Verify
from tests.claim_rows import ROWS, claim_row, table_of


@pytest.fixture
def stage(checkpoints):
    def build(**changes):
        verifier = {"model": checkpoints["deberta"], **changes}
        selector = {"model": checkpoints["bert"]}
        return Verify(load_settings(overrides={"verifier": verifier, "selector": selector}))

    return build


@pytest.fixture
def trained_folder(checkpoints, tmp_path):
    folder = Location.of(tmp_path)
    Location.of(checkpoints["deberta"]).copy_to(folder / "encoder")
    (tmp_path / "graph").mkdir()
    GraphNetwork(32, 8, 2, residual=False).save(tmp_path / "graph")
    parts = [Checkpoint.resolve(str(folder / part)) for part in ("encoder", "graph")]
    VerifierModel(*parts, trained=("graph",)).write_manifest(folder)
    return folder


def verdicts(stage, rows):
    stage = pickle.loads(pickle.dumps(stage))
    stage.setup()
    table = stage(table_of(rows))
    assert table.schema == tables.VERDICT
    return table.to_pylist()


def chances(verdict):
    return [verdict[name] for name in tables.PROBABILITY_COLUMNS]


def test_a_verdict_is_the_likeliest_label(stage):
    for verdict in verdicts(stage(), ROWS):
        assert sum(chances(verdict)) == pytest.approx(1)
        assert verdict["confidence"] == max(chances(verdict))
        assert verdict["verdict"] == LABELS[np.argmax(verdict["logits"])]
        assert verdict["attention"] is None and verdict["verify_flags"] == []
    assert verdicts(stage(), []) == []
    assert stage().notes() == {"trained_parts": [], "calibrated_on": None}


@pytest.mark.parametrize("sentences", [[], [" "]])
def test_no_evidence_is_not_enough_info(stage, sentences):
    verdict, _ = verdicts(stage(), [claim_row("A claim", sentences), ROWS[0]])
    assert (verdict["verdict"], verdict["verify_flags"]) == (NOT_ENOUGH_INFO, ["no_evidence"])


@pytest.mark.parametrize(
    ("changes", "read"),
    [
        ({}, [0, 2, 1]),
        ({"graph_order": False}, [0, 1, 2]),
        ({"score_margin": 1.5}, [0, 1]),
        ({"sentences": 5, "score_margin": None}, [0, 4, 2, 3, 1]),
    ],
)
def test_it_reads_the_best_sentences_in_the_graphs_order(stage, changes, read):
    row = claim_row("A claim", list("abcde"), scores=[9, 8, 7, 6, -5], order=[0, 4, 2, 3, 1])
    assert verdicts(stage(**changes), [row])[0]["evidence_read"] == read


def test_long_text_is_cut_and_flagged(stage):
    rows = [claim_row("A claim", ["城🙂" * 50_000, "unread"]), claim_row("x" * 50_000, ["a"])]
    for verdict in verdicts(stage(), rows):
        assert (verdict["verify_flags"], verdict["evidence_read"]) == (["truncated"], [0])


def test_attention_covers_the_published_graphs(stage, trained_folder):
    row = claim_row("Oslo is big", ["a b", "far too weak", "c"], scores=[9, 0, 9])
    verify = stage(model=str(trained_folder))
    attention = np.array(verdicts(verify, [row, *ROWS])[0]["attention"])
    assert verify.trained_parts() == ["graph"]
    assert attention.shape == (3, 6) and not attention[:, 2:5].any()
    assert attention.sum(axis=1) == pytest.approx(1)


def test_without_its_graph_network_a_model_is_its_encoder(stage, trained_folder):
    verify = stage(model=str(trained_folder), graph_network=False)
    assert verify.fingerprint == stage().fingerprint and verify.trained_parts() == []


@pytest.mark.parametrize(
    ("manifest", "message"),
    [({"format": 2}, "upgrade"), ({"format": 1}, "unfinished")],
)
def test_a_newer_or_unfinished_folder_is_refused(stage, trained_folder, manifest, message):
    (trained_folder / "manifest.json").write_json({"kind": "verifier", **manifest})
    with pytest.raises(InputError, match=message):
        stage(model=str(trained_folder)).identity()


def test_a_calibration_applies_only_to_the_models_it_was_fitted_for(stage):
    plain = stage()
    fitted = {"model": plain.model.name, "selector": plain.selector_name, "fitted_on": "ours"}
    fitted |= {"score_weights": [0, 50, 0], "score_center": -5}
    fitted |= {"weights": np.eye(3).tolist(), "bias": [0, 0, 0], "shift_outside_fever": None}
    given = claim_row("A claim", ["A sentence"], title="input")
    searched, unsearched = verdicts(stage(calibration=fitted), [ROWS[0], given])
    assert searched["p_refutes"] == pytest.approx(1)
    assert chances(unsearched) == pytest.approx(chances(verdicts(plain, [given])[0]), abs=1e-5)
    assert stage(calibration=fitted).notes()["calibrated_on"] == "ours"
    assert stage(calibration=fitted).fingerprint != plain.fingerprint
    assert stage(calibration=fitted | {"model": "other"}).fingerprint == plain.fingerprint
    assert not any(stage(calibration=fitted | {"selector": "other"}).calibration.score_weights)


def test_a_sentences_stance_is_its_verdict_when_alone(stage):
    verify, row = stage(), ROWS[0]
    verify.setup()
    stances, none = verify.stances([row["statement"], "Other"], [row["evidence"], []])
    alone = [claim_row(row["statement"], [sentence["text"]]) for sentence in row["evidence"]]
    assert none == []
    np.testing.assert_allclose(stances, list(map(chances, verdicts(stage(), alone))), atol=1e-5)


def test_planning_loads_no_torch():
    modules = "dream.verification.stages, dream.workflows.train.verifier"
    check = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
