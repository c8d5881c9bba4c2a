import pytest

from dream.config import load_settings
from dream.formats import corpus
from dream.formats.trust import Trust
from dream.retrieval.generation import Generation
from dream.retrieval.hop import follow_links
from dream.retrieval.search import Index
from tests.formats.rich_files import wiki_dump
from tests.small_index import PAGES, index_of, retrieval_stages, through, write_pages

WIKI = {
    "Old Smoky": "#REDIRECT [[Ridge Kiln]]",
    "Ridge Kiln": "It is an oven.\n== Builder ==\nIt was built by [[Hale (mason)|a mason]].",
    "Hale (mason)": "#REDIRECT [[Ada Stonewright]]",
    "Hale": "It is a village.",
    "Ada Stonewright": "She was born in Leek.",
    "Nowhere": "#REDIRECT [[Nowhere]]",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wiki")
    (dump := folder / "pages-articles.xml.bz2").write_bytes(wiki_dump(WIKI, 1))
    return index_of(dump, folder / "index", "documents.part_size=3000")


def test_a_redirect_names_its_page_and_evidence_names_its_heading(built):
    assert (built.generation.pages, built.generation.redirects) == (3, 3) and built.shards_built > 1
    stages = retrieval_stages(load_settings(), built.index)
    found, nowhere = through(stages, "Old Smoky exists.", "Nowhere exists.")
    assert (found["pages"], nowhere["pages"]) == (["Ridge Kiln"], [])
    assert [(s["heading"], s["title_match"]) for s in found["candidates"]] == [
        (None, 1),
        *[("Builder", 1)] * 2,
    ]


def test_the_hop_follows_a_link_through_a_redirect(built):
    anchor = {"page": "Ridge Kiln", "title": "Ridge Kiln", "line": 2, "score": 0.0}
    anchor["text"] = "It was built by a mason."
    claim, index = "Ridge Kiln's builder was born in Leek.", Index(Generation.open(built.index))
    linked = follow_links(index, claim, [anchor], 5, Trust({}, None))
    assert [sentence["page"] for sentence in linked.candidates] == ["Ada Stonewright"]


def test_an_update_reads_again_what_an_older_reader_read(tmp_path, monkeypatch):
    write_pages(tmp_path / "corpus" / "wiki-001.jsonl", PAGES)
    (tmp_path / "corpus" / "fares.html").write_text("<p>It costs <del>1</del>2 crowns.")
    job = (tmp_path / "corpus", tmp_path / "index", "documents.part_size=5000")
    with monkeypatch.context() as older:
        older.setattr(corpus, "READER_VERSION", 1)
        older.setattr("dream.formats.prose.tree.prune", lambda tree: None)
        index_of(*job)
    updated = index_of(*job, update=True)
    assert (updated.shards_built, updated.shards_reused, updated.changes.replaced) == (1, 1, 1)
    assert Generation.open(updated.index).reader == corpus.READER_VERSION
