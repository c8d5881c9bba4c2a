import math

import numpy as np
import pytest

from dream.baselines.features import estimators, tosik, xi
from dream.baselines.pair_files import read_pairs
from dream.baselines.pairs import Pair, Triple
from dream.baselines.triples import with_triples
from dream.baselines.vectors import WordVectors
from dream.config import Settings
from dream.config.baselines import BaselineSettings
from dream.config.structure import SrlSettings
from dream.labels import LABELS

VECTORS = WordVectors(np.array([[1.0, 0], [0, 1], [3, 4]]), {"city": 0, "river": 1, "lake": 2}.get)


def named(module, values):
    return dict(zip(module.NAMES, values, strict=True))


def test_xi_features_come_from_the_best_triple_and_the_most_similar_sentence():
    triples = (Triple("Bergen", "has", "rain"), Triple("That 70s Show", "is", "a sitcom"))
    sentences = ("That '70s Show, they say, is really a sitcom.", "That 70s Show is a sitcom")
    claim = "That 70s Show is a sitcom."
    near, exact = xi.xi_features([Pair(claim, sentences[:n], triples) for n in (1, 2)], VECTORS)
    assert near[:8].tolist() == [1, 1, 1, 4, 1, 1, 1, 1]
    assert named(xi, near)["jaccard"] == pytest.approx(3 / 5)
    assert exact[8:] == pytest.approx([1, 1, 1])


def test_xi_features_see_a_partial_match_but_no_word_inside_another():
    pair = Pair(
        "", ("Hopper's director is Parisian",), (Triple("Dennis Hopper", "directed", "par"),)
    )
    features = named(xi, xi.xi_features([pair], VECTORS)[0])
    assert [features[name] for name in xi.NAMES[:8]] == [0, 0, 0, 100, 0, 0.5, 0, 1]


def test_tosiks_twenty_features():
    pairs = [
        Pair("A city", ("Not a lake, a river.",), (Triple("city", "", "lake"),)),
        Pair("A lovely city", ("A lovely city",)),
        Pair("A city", ()),
    ]
    differing, equal, empty = (
        named(tosik, row) for row in tosik.TosikFeatures.fit(pairs, VECTORS, 0)(pairs)
    )
    assert len(differing) == 20
    assert differing["word_movers_distance"] == pytest.approx((math.sqrt(20) + math.sqrt(2)) / 2)
    counts = ("hamming", "subject_overlap", "object_overlap", "evidence_length", "refuting_words")
    assert [differing[name] for name in counts] == [3, 0, 1, 5, 1]
    ones = ("tfidf_cosine", "count_cosine", "ngram_overlap", "word_overlap_at_start")
    assert [equal[name] for name in ones] == pytest.approx([1] * 4)
    assert equal["topics_claim_to_evidence"] == pytest.approx(0) and equal["claim_sentiment"] > 0
    assert [name for name, value in empty.items() if math.isnan(value)] == ["word_movers_distance"]


def test_triples_come_from_the_roles_only_where_the_data_have_none():
    given = (Triple("a", "b", "c"),)
    claims = ["Dennis Hopper did not direct the film.", "Oslo is not a river.", "Hello!"]
    pairs = [Pair("Oslo is a city.", (), given), *(Pair(claim, ()) for claim in claims)]
    assert [pair.triples for pair in with_triples(pairs, SrlSettings())] == [
        given,
        (Triple("Dennis Hopper", "did not direct", "the film"),),
        (Triple("Oslo", "is not", "a river"),),
        (),
    ]


@pytest.mark.parametrize("labels", [LABELS, LABELS[1:]], ids=["three", "two"])
@pytest.mark.parametrize("name", estimators.GRIDS)
def test_a_feature_model_learns_and_loads_equal(name, labels, pair_file, tmp_path):
    pairs = [pair for pair in read_pairs(pair_file, Settings()) if pair.label in labels]
    settings = BaselineSettings(grid_search=False)
    model, result = estimators.FeatureModel.fit(name, pairs, labels, VECTORS, settings, 0)
    model.save(tmp_path)
    logits = estimators.FeatureModel.load(name, tmp_path, VECTORS).logits(pairs)
    np.testing.assert_array_equal(logits, model.logits(pairs))
    assert [labels[best] for best in logits.argmax(axis=1)] == [pair.label for pair in pairs]
    assert result["parameters"] == {key: row[0] for key, row in estimators.GRIDS[name].items()}


def test_the_grid_search_keeps_its_best_point(pair_file, monkeypatch):
    monkeypatch.setitem(estimators.GRIDS, "xi-rf", {"min_samples_leaf": [1000, 1]})
    pairs, settings = read_pairs(pair_file, Settings()), BaselineSettings(split="disjoint", folds=2)
    model, result = estimators.FeatureModel.fit("xi-rf", pairs, LABELS, VECTORS, settings, 0)
    assert [point["accuracy"] for point in result["grid"]] == pytest.approx([1 / 3, 1])
    assert model.estimator[-1].min_samples_leaf == 1
