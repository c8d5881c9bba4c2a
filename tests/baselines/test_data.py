"""Reading pairs and word vectors, splitting, and scoring."""

import json
import struct
from collections import Counter

import pytest

from dream.baselines import names
from dream.baselines.pair_files import read_pairs
from dream.baselines.pairs import Pair, Triple
from dream.baselines.splits import claim_key, label_scores, split_pairs
from dream.baselines.vectors import VectorSource
from dream.config import Settings, load_settings
from dream.config.baselines import BaselineSettings
from dream.errors import InputError
from dream.labels import LABELS, NOT_ENOUGH_INFO, REFUTES, SUPPORTS
from dream.runtime.location import Location


def test_fever_simples_quirks_are_read(tmp_path):
    rows = [
        {"claim": "A is b.", "sentence": "A  ( x )  is b .", "triples": [["A", "is", "b"]]},
        {"claim": "C is d.", "sentence": [], "triples": []},
    ]
    file = tmp_path / "fever_sup.json"
    file.write_text(json.dumps([rows[0] | {"lablel": 1}, rows[1] | {"lablel": 0}]))
    assert read_pairs(str(file), Settings()) == [
        Pair("A is b.", ("A (x) is b.",), (Triple("A", "is", "b"),), SUPPORTS),
        Pair("C is d.", (), (), NOT_ENOUGH_INFO),
    ]


def test_the_reject_set_has_the_papers_counts(data):
    pairs = read_pairs(str(data / "fever-simple" / "fever_rej.json"), Settings())
    assert Counter(pair.label for pair in pairs) == {REFUTES: 2955, NOT_ENOUGH_INFO: 2955}


def test_numbers_as_labels_are_not_guessed(tmp_path):
    file = tmp_path / "mine.csv"
    file.write_text('claim,evidence,label,triples\nA,B,1,"[[""a"",""b"",""c""]]"\nC,D,0,\n')
    with pytest.raises(InputError, match=r"row 2: .*--labels"):
        read_pairs(str(file), Settings())
    pairs = read_pairs(str(file), load_settings(None, ["baselines.labels=nei,refuted"]))
    assert [(pair.label, len(pair.triples)) for pair in pairs] == [(REFUTES, 1), (LABELS[2], 0)]


@pytest.mark.parametrize("method", ["random", "disjoint"])
def test_only_the_disjoint_split_keeps_a_claim_on_one_side(method):
    pairs = [Pair(text.format(n), (text,)) for n in range(100) for text in ("Is {}.", "is {}")]
    split = split_pairs(pairs, method, 0)
    assert list(map(len, split)) == [160, 20, 20]
    assert Counter(pair for side in split for pair in side) == Counter(pairs)
    distinct = sum(len(set(map(claim_key, side))) for side in split)
    assert (distinct == 100) == (method == "disjoint")


def test_two_way_scores_are_the_first_labels_and_three_way_scores_are_means():
    gold, predicted = [REFUTES] * 2 + [NOT_ENOUGH_INFO] * 2, [REFUTES] * 3 + [NOT_ENOUGH_INFO]
    two_way = label_scores(gold, predicted, LABELS[1:])
    assert list(two_way.values()) == pytest.approx([3 / 4, 2 / 3, 1, 4 / 5])
    assert label_scores(gold, predicted, LABELS)["label_recall"] == pytest.approx(1 / 2)


def test_a_binary_word2vec_file_is_read_up_to_the_limit(tmp_path):
    rows = {"Oslo": (1, 2), "city": (3, 4), "river": (5, 6)}
    body = b"".join(word.encode() + b" " + struct.pack("<2f", *row) for word, row in rows.items())
    (file := tmp_path / "news.bin").write_bytes(b"3 2\n" + body)
    settings = BaselineSettings(vectors=str(file), max_vectors=2)
    vectors = VectorSource.prepare(settings, Location.of(tmp_path / "copy")).load()
    oslo, city, river, again = vectors.embed(["oslo", "City", "river", "River"]).tolist()
    assert [oslo, city] == [[1, 2], [3, 4]] and river == again != [5, 6]


@pytest.mark.parametrize("content", ["", "city 0.1 0.2\n", "2 2\ncity 0.1 0.2\n", "1 1\na nan\n"])
def test_a_file_that_is_not_word2vecs_is_refused(content, tmp_path):
    (file := tmp_path / "vectors.txt").write_text(content)
    with pytest.raises(InputError, match=r"vectors\.txt"):
        VectorSource.prepare(BaselineSettings(vectors=str(file)), Location.of(tmp_path / "copy"))


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setattr(names, "find_spec", lambda name: None)
    names.require_extra("simplelstm")
    with pytest.raises(InputError, match=r"\[baselines\]"):
        names.require_extra("xgboost")
