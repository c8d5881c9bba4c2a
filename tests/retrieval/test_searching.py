import pytest

from dream.retrieval import lucene
from dream.retrieval.lucene import searching

TEXTS = {
    **{f"filler {number}": "film actor city" for number in range(20)},
    "plain": "zebra okapi grass leaf",
    "both": "zebra okapi film actor",
    "twin b": "zebra film river hill",
    "twin a": "zebra film river hill",
    "twin c": "zebra film river hill",
}


@pytest.fixture
def search(tmp_path):
    lucene.write(tmp_path, (lucene.Entry(page, "", "", text, page) for page, text in TEXTS.items()))
    searcher = lucene.Searcher(tmp_path)

    def search(words, count):
        hits = searcher.search(searcher.query(words.split()), count)
        return [(searcher.raw(hit.number), round(hit.score, 4)) for hit in hits]

    return search


@pytest.mark.parametrize(
    ("words", "count"),
    [("zebra okapi film actor", 4), ("zebra okapi film", 8), ("film actor city", 3)],
    ids=["they reorder", "rare words find too few", "no word is rare"],
)
def test_common_words_still_count_where_they_are_not_searched(search, monkeypatch, words, count):
    exact = search(words, count)
    monkeypatch.setattr(searching, "_MOST_POSTINGS", 0)
    assert search(words, count) == exact
    assert len(exact) == count


def test_equal_scores_rank_by_page(search):
    assert [page for page, _ in search("rivers", 2)] == ["twin a", "twin b"]


def test_unknown_words_and_stop_words_find_nothing(search):
    assert search("the unicorn", 3) == search("", 3) == []
