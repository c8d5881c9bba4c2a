import pytest

from dream.config import load_settings
from dream.errors import InputError
from dream.formats.document import Document
from dream.formats.trust import Trust, read_trust_table
from dream.retrieval.stages import Hop
from dream.selection.scoring import trust_penalty
from tests.runs import write_jsonl
from tests.small_index import index_of, retrieval_stages, through

CLAIM = "The bridge opened in 1932."


def table_of(tmp_path, text):
    (file := tmp_path / "trust.csv").write_text(text)
    return str(file)


@pytest.fixture(scope="module")
def sourced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sourced")
    rumours = [
        {"id": f"rumour{n}", "text": CLAIM, "url": f"https://forum.example/{n}", "rank": ""}
        for n in range(15)
    ]
    others = [
        {"id": "record", "text": "A bridge was built.", "url": "https://city.example", "rank": 0.8},
        {"id": "banned", "text": CLAIM, "url": "https://spam.example", "rank": 0},
        {"id": "typo", "text": CLAIM, "url": "https://odd.example", "rank": "high"},
    ]
    corpus = write_jsonl(folder / "documents.jsonl", rumours + others)
    return index_of(corpus, folder / "index", "documents.trust_column=rank")


def retrieve(index, *overrides):
    return through(retrieval_stages(load_settings(None, overrides), index), CLAIM)[0]


@pytest.mark.parametrize(
    ("source", "weight"),
    [
        ("https://www.Example.org/news?page=2", 0.9),
        ("http://user@blog.example.org:8080/a", 0.9),
        ("https://example.org/forum/17", 0),
        ("https://example.org/forums", 0.9),
        ("https://notexample.org/", None),
        ("https://other.test/?next=https://example.org", None),
        ("drafts/2024/plan.md", 0.3),
        ("final/drafts.md", None),
        (None, 0.5),
    ],
)
def test_the_most_specific_entry_counts(tmp_path, source, weight):
    text = (
        "Domain;Weight\nexample.org;0,9\nhttps://example.org/forum;0\ndrafts/;30%\nwikipedia.org;.5"
    )
    trust = Trust(read_trust_table(table_of(tmp_path, text)))
    assert trust.of(Document("Page", "Page", "", source)) == weight


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,trust\na.org,high\n", "row 2: the trust 'high' is not a number from 0 to 1"),
        ("source,trust\na.org,80\n", "from 0 to 1"),
        ("source,trust\na.org,nan\n", "from 0 to 1"),
        ("source,trust\na.org,1\nwww.a.org,0\n", "row 3: a.org already has the trust 1"),
        ("source,trust\n,1\n", "names no source"),
        ("source,note\na.org,1\n", "no column is named 'trust'"),
        ("", "names no source"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_trust_table(table_of(tmp_path, text))


def test_a_documents_own_weight_can_shut_it_out(sourced):
    assert (sourced.generation.pages, sourced.generation.skipped) == (17, 1)
    pages = retrieve(sourced.index, "retrieval.pages=50")["pages"]
    assert len(pages) == 16 and "banned" not in pages


def test_pages_that_are_shut_out_leave_their_places_to_others(sourced, tmp_path):
    assert "record" not in retrieve(sourced.index)["pages"]
    table = table_of(tmp_path, "source,trust\nforum.example,0\nspam.example,0.1\n")
    for overrides in ([f"trust.table={table}"], [f"trust.table={table}", "trust.default=0"]):
        found = retrieve(sourced.index, *overrides)["candidates"]
        assert {c["page"]: c["trust"] for c in found} == {"banned": 0.1, "record": 0.8}


def test_the_hop_does_not_follow_a_link_to_a_page_that_is_shut_out(index, tmp_path):
    claim = "A Milli is by a rapper."
    [row] = through(retrieval_stages(load_settings(), index), claim)
    anchor = next(c for c in row["candidates"] if (c["page"], c["line"]) == ("A_Milli", 0))

    def reached(*overrides):
        stages = [Hop(load_settings(None, overrides), index)]
        return through(stages, claim, selected=[[anchor | {"score": 9.0}]])[0]["hop_pages"]

    table = table_of(tmp_path, "source,trust\nen.wikipedia.org/wiki/Lil_Wayne,0\n")
    assert (reached(), reached(f"trust.table={table}")) == (["Lil_Wayne"], [])


def test_the_tables_content_is_in_the_fingerprint_and_its_name_is_not(index, tmp_path):
    def fingerprint(folder, weight):
        (tmp_path / folder).mkdir()
        table = table_of(tmp_path / folder, f"source,trust\na.org,{weight}\n")
        return retrieval_stages(load_settings(None, [f"trust.table={table}"]), index)[0].fingerprint

    assert fingerprint("one", 0.5) == fingerprint("two", 0.5) != fingerprint("three", 0.4)


def test_less_trust_costs_more_score():
    none, full, half, little = (trust_penalty({"trust": t}) for t in (None, 1, 0.5, 0.1))
    assert none == full == 0 < half < 4 * load_settings().verifier.score_margin < little
