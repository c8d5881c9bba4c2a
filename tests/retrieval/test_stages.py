import pickle
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dream.config import load_settings
from dream.retrieval.stages import Hop
from tests.runs import write_jsonl
from tests.small_index import PAGES, index_of, retrieval_stages, through, write_pages

FILM, BAND = "Savages_-LRB-2012_film-RRB-", "Savages_-LRB-band-RRB-"


def retrieve(index, claim, *overrides, **columns):
    return through(retrieval_stages(load_settings(None, overrides), index), claim, **columns)[0]


def hop(index, claim, page, line):
    candidates = retrieve(index, claim)["candidates"]
    anchor = next(c for c in candidates if (c["page"], c["line"]) == (page, line))
    stages = [Hop(load_settings(), index)]
    return through(stages, claim, selected=[[anchor | {"score": 9.0, "hop": False}]])[0]


@pytest.mark.parametrize(
    ("claim", "page"),
    [
        ("Beyonce plays chess.", "Beyoncé"),
        ("Beyonce\u0301 plays chess.", "Beyoncé"),
        ("oliver stone plays chess", "Oliver_Stone"),
        ("Hummingbirds play chess.", "Hummingbird"),
        ("Humingbird plays chess.", "Hummingbird"),
        ("Beatles play chess.", "The_Beatles"),
        ("NaN plays chess.", "NaN"),
        ("Savages (band) is a thriller.", BAND),
        ("Savages was directed by someone in 2012.", FILM),
        ("Somebody is a veteran of Vietnam.", "Oliver_Stone"),
    ],
)
def test_the_page_that_a_claim_means_comes_first(index, claim, page):
    assert retrieve(index, claim)["pages"][0] == page


def test_candidates_are_clean_and_keep_the_dumps_ids_and_numbers(index):
    found = retrieve(index, "Lil Wayne grew up.")["candidates"]
    assert [(c["line"], c["title"], c["text"]) for c in found if c["page"] == "Lil_Wayne"] == [
        (0, "Lil Wayne", "Dwayne Carter (born 1982) is a rapper."),
        (2, "Lil Wayne", "He grew up poor."),
    ]
    assert found == sorted(found, key=lambda c: (c["page"], c["line"]))


def test_far_weaker_candidates_only_fill_the_places_that_are_kept(index):
    def pages(*overrides):
        claim = "Oliver Stone is a filmmaker, not a rock band, a bird, a singer or a rapper."
        return [found["page"] for found in retrieve(index, claim, *overrides)["candidates"]]

    assert pages("selector.sentences=1", "retrieval.candidate_margin=0.1") == ["Oliver_Stone"]
    assert len(pages("selector.sentences=3", "retrieval.candidate_margin=0.1")) == 3
    assert len(pages("selector.sentences=1", "retrieval.candidate_margin=null")) == 8
    assert len(pages("retrieval.candidates=null", "retrieval.candidate_margin=0.1")) == 8


def test_context_finds_the_subject(index):
    assert not retrieve(index, "Chess was played.")["pages"]
    assert retrieve(index, "Chess was played.", context=["Beyoncé"])["pages"] == ["Beyoncé"]


def test_the_papers_method_takes_titles_alone_and_plain_ones_first(index):
    paper = ("retrieval.method=keyword", "retrieval.candidates=null")
    found = retrieve(index, "Savages is a rock band like a hummingbird of 1984.", *paper)
    assert found["pages"] == ["Savages", BAND, FILM]
    assert len(found["candidates"]) == 4
    assert retrieve(index, "Hummingbirds fly.", *paper)["pages"] == ["Hummingbird"]
    assert retrieve(index, "Hummingbirds like NaN.", *paper)["pages"] == ["NaN"]


@pytest.mark.parametrize(
    "claim",
    ["", "?!", "title:* AND (a~2 OR \\", "😀 中文 \0", " ".join(f"Word{n}" for n in range(3000))],
    ids=range(5),
)
def test_query_syntax_and_long_claims_are_plain_text(index, claim):
    assert retrieve(index, f"{claim} Liverpool")["pages"] in ([], ["The_Beatles"])
    assert len(retrieve(index, claim)["candidates"]) <= 8


@given(st.text(max_size=40))
def test_any_text_around_a_name_leaves_it_found(index, noise):
    assert "Oliver_Stone" in retrieve(index, f"Oliver Stone {noise}")["pages"]


def test_the_hop_follows_a_link_to_its_very_page(index):
    found = hop(index, "Savages stars someone from Tarzana.", FILM, 1)
    assert found["hop_pages"] == ["Blake_Lively_-LRB-actress-RRB-"]
    assert found["hop_candidates"][0]["via"] == 0


def test_a_linked_page_that_adds_nothing_is_listed_and_not_scored(tmp_path):
    pages = {f"Town_{name}": [f"{name} is a place in the city ."] for name in "ABCDEFGH"}
    pages |= {"City": ["", "Many live there ."], "Ada": ["Ada writes in a city .\tcity\tCity"]}
    index = index_of(write_pages(tmp_path / "wiki.jsonl", pages), tmp_path / "index").index
    found = hop(index, "Ada is an author.", "Ada", 0)
    assert (found["hop_pages"], found["hop_candidates"]) == (["City"], [])
    assert hop(index, "Ada writes where many live.", "Ada", 0)["hop_candidates"][0]["line"] == 1


def test_without_links_the_hop_follows_names(index):
    assert hop(index, "Savages was made by a veteran.", FILM, 0)["hop_pages"] == ["Oliver_Stone"]


def test_the_hop_takes_a_surname_for_its_subject(tmp_path):
    pages = {
        "Ada_King": ["King wrote to Babbage ."],
        "King": ["A king is a ruler who wrote laws ."],
        "Babbage": ["Babbage was an inventor ."],
    }
    index = index_of(write_pages(tmp_path / "wiki.jsonl", pages), tmp_path / "index").index
    assert hop(index, "Ada King wrote to an inventor.", "Ada_King", 0)["hop_pages"] == ["Babbage"]


def test_the_hop_puts_another_name_before_a_namesake(tmp_path):
    pages = {
        "Ada": ["Ada saw Lyon , Nice ."],
        "Lyon_-LRB-city-RRB-": ["Lyon is big ."],
        "Lyon_-LRB-town-RRB-": ["Lyon is big ."],
        "Nice_-LRB-city-RRB-": ["Nice is big ."],
        "Nice_-LRB-town-RRB-": ["Nice is big ."],
    }
    index = index_of(write_pages(tmp_path / "wiki.jsonl", pages), tmp_path / "index").index
    found = hop(index, "Ada went somewhere big.", "Ada", 0)["hop_pages"]
    assert [page[:4] for page in found] == ["Lyon", "Nice", "Lyon", "Nice"]


def test_pages_of_one_name_leave_room_for_others(tmp_path):
    pages = {f"Tablet_-LRB-{year}_song-RRB-": ["Tablet is a song ."] for year in range(1990, 1999)}
    pages["Screen"] = ["Phones and computers use glass ."]
    index = index_of(write_pages(tmp_path / "wiki.jsonl", pages), tmp_path / "index").index
    found = retrieve(index, "Tablet computers are small.", "retrieval.pages=6")["pages"]
    assert found[0].startswith("Tablet")
    assert "Screen" in found


def test_a_long_document_with_no_telling_title_is_searched_to_its_end(tmp_path):
    filler = " ".join(f"Clause {number} sets out the usual terms." for number in range(3000))
    rows = [
        {"id": "a.txt", "text": f"{filler} Parking costs nine euros.", "url": "file:a"},
        {"id": "b.txt", "text": filler},
    ]
    index = index_of(write_jsonl(tmp_path / "docs.jsonl", rows), tmp_path / "index").index
    found = retrieve(index, "Parking costs nine euros under the usual terms.")
    assert found["pages"][0] == "a.txt"
    assert {"line": 3000, "source": "file:a"}.items() <= found["candidates"][-1].items()


def test_an_unrelated_page_changes_the_identity_and_no_candidate(index, tmp_path):
    pages = PAGES | {"Chess": ["Chess is a game for two ."]}
    other = index_of(write_pages(tmp_path / "wiki.jsonl", pages), tmp_path / "index").index
    claim = "Savages is a rock band."
    assert retrieve(other, claim) == retrieve(index, claim)
    assert len({retrieval_stages(load_settings(), i)[0].fingerprint for i in (index, other)}) == 2


def test_given_evidence_needs_no_index():
    text = " ".join(f"Room {number} is empty." for number in range(40)) + " The cat is black."
    stages = retrieval_stages(load_settings(), None)
    passages = [[{"name": "input", "title": "", "start": 0, "end": len(text)}], None]
    given = {"given_evidence": [text, None], "given_passages": passages}
    cat, nothing = through(stages, "A black cat.", "A dog.", **given)
    assert cat["candidates"][-1]["text"] == "The cat is black."
    assert (cat["pages"], nothing["pages"], nothing["candidates"]) == (["input"], [], [])


def test_building_the_stages_loads_neither_java_nor_torch(index):
    stages = pickle.dumps(retrieval_stages(load_settings(), index))
    program = (
        "import pickle, sys, dream.selection.stages, dream.workflows.index;"
        "pickle.load(sys.stdin.buffer); assert not {'jnius', 'torch', 'ray'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], input=stages, check=True)


def test_a_user_s_documents_give_twice_the_candidates_and_their_neighbours(tmp_path):
    text = " ".join(f"Leave may be taken in week {week}." for week in range(40))
    corpus = write_jsonl(tmp_path / "documents.jsonl", [{"title": "Leave", "text": text}])
    index = index_of(corpus, tmp_path / "index").index
    found = retrieve(index, "Leave may be taken.", "retrieval.candidates=3")["candidates"]
    assert [bool(sentence["neighbour"]) for sentence in found] == [False] * 6 + [True]


@pytest.mark.parametrize(
    ("claim", "line"), [("Sudden infant death is rarer.", 3), ("NRT is rarer.", 4)]
)
def test_an_abbreviation_stands_for_its_long_form(tmp_path, claim, line):
    text = (
        "We studied sudden infant death syndrome (SIDS) and nicotine replacement therapy (NRT). "
        "Smoking is rarer. Twins are rarer. SIDS is rarer. Nicotine replacement therapy is rarer."
    )
    corpus = write_jsonl(tmp_path / "documents.jsonl", [{"id": 1, "text": text}])
    index = index_of(corpus, tmp_path / "index").index
    found = retrieve(index, claim, "retrieval.candidates=1", "selector.sentences=1")["candidates"]
    assert line in [sentence["line"] for sentence in found if not sentence["neighbour"]]


def test_java_gets_its_fault_handler_back_before_a_search(index):
    program = """
import faulthandler, signal, sys
from dream.config import load_settings
from dream.runtime.location import Location
from dream.retrieval.stages import retrieve_stage
from dream.runtime.fault_handlers import FaultHandlers
from tests.small_index import through

def handler():
    return FaultHandlers()._actions[signal.SIGSEGV].raw[:8]

stages = [retrieve_stage(load_settings(), Location.of(sys.argv[1]))]
through(stages, "Lil Wayne is a rapper.")
javas = handler()
faulthandler.enable()  # as ray.init does
assert handler() != javas
through(stages, "Oliver Stone is a veteran.")
assert handler() == javas
"""
    subprocess.run([sys.executable, "-c", program, str(index)], check=True)
