import pytest

from dream.config import load_settings, upgrade
from dream.selection.stages import Select
from dream.selection.stand_in import BACKBONE, stands_in
from tests.selection.test_stages import candidates
from tests.small_index import through


@pytest.mark.parametrize(
    ("preset", "override", "expected"),
    [
        ("default", "claims.kind=fever", True),
        ("default", "claims.kind=other", False),
        ("default", "selector.stand_in=false", False),
        ("default", "selector.model=runs/selector", False),
        ("paper", "claims.kind=fever", False),
    ],
)
def test_it_stands_only_for_the_default_selector_on_fevers_claims(preset, override, expected):
    assert stands_in(load_settings(preset, [override]).scorer) == expected


@pytest.mark.parametrize(("stored", "expected"), [({}, False), ({"selector.stand_in": True}, True)])
def test_stored_models_keep_the_selector_that_they_were_fitted_with(stored, expected):
    settings = upgrade.models_settings({"format": 2, "settings": stored})
    assert settings["selector.stand_in"] == expected


def test_it_scores_by_its_own_layers_and_on_the_default_selectors_scale():
    texts = ["Ada Lovelace was born in London in 1815.", "Chess is a board game for two players."]

    def scores(*overrides):
        stage = Select(load_settings(None, overrides).scorer, "evidence")
        [row] = through([stage], "Ada Lovelace was born in Paris.", candidates=candidates(texts))
        assert [sentence["text"] for sentence in row["evidence"]] == texts
        return stage.fingerprint, [sentence["score"] for sentence in row["evidence"]]

    ours, full, untrained = map(
        scores, ("claims.kind=fever", "claims.kind=other", f"selector.model={BACKBONE}")
    )
    assert len({ours[0], full[0], untrained[0]}) == 3
    assert ours[1] == pytest.approx(full[1], abs=3)
    assert ours[1] != pytest.approx(untrained[1], abs=0.2)
