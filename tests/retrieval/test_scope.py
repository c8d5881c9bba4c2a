"""Several indexes in a run, and filters on the documents' own fields."""

import pyarrow as pa
import pytest

from dream.config import load_settings
from dream.errors import InputError, RowError
from dream.retrieval.stages import Hop
from tests.runs import write_jsonl
from tests.small_index import index_of, retrieval_stages, through

CLAIM = "Notice is 30 days."
DOCUMENTS = {
    "old": {"client": "Acme, Inc.", "signed": "2021", "seats": 9},
    "new": {"client": "acme, inc.", "signed": "March 5, 2024", "seats": "1,200"},
    "joint": {"metadata": {"client": ["Globex", "Initech"]}, "signed": "2024-03-05T10:00:00Z"},
    "odd": {"client": "a* OR (b", "signed": "soon", "seats": 10.0},
    "bare": {},
}


@pytest.fixture(scope="module")
def contracts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contracts")
    rows = [{"id": name, "text": CLAIM, **fields} for name, fields in DOCUMENTS.items()]
    rows.append({"id": "Lil_Wayne", "title": "Lil Wayne", "text": "He is a client of Beyoncé."})
    fields = "documents.fields=[client, signed, seats]"
    return index_of(write_jsonl(folder / "all.jsonl", rows), folder / "contracts", fields).index


def retrieve(index, *filters, cells=None, claim=CLAIM, **settings):
    stages = retrieval_stages(load_settings(None, {"claims.filters": filters, **settings}), index)
    column = pa.array([cells], pa.list_(pa.list_(pa.string())))
    return through(stages, claim, filter_cells=column)[0]


@pytest.mark.parametrize(
    ("wanted", "cell", "pages"),
    [
        ("client=c", ["ACME,  Inc."], "new old"),
        ("client=c", ["Initech; Acme, Inc."], "joint new old"),
        ("client=c", ["a* OR (b"], "odd"),
        ("client=c", ["a*"], ""),
        ("client=c", [f"client {n}" for n in range(1100)] + ["Globex"], "joint"),
        ("client!=c", ["Globex", "Acme, Inc."], "bare odd"),
        ("seats=c", ["10"], "odd"),
        ("seats>c", ["9"], "new odd"),
        ("signed<c", ["2024-03-05"], "old"),
        ("signed<=c", ["2024-03-05 00:00:00"], "joint new old"),
        ("signed<c", ["1 June 2021"], ""),
        ("signed>=c", ["1 June 2021"], "joint new old"),
        ("signed=c", ["2024-03"], "joint new"),
        ("signed=c", ["05.03.2024"], "joint new"),
        ("id!=c", ["old"], "bare joint new odd"),
    ],
)
def test_a_filter_admits_the_documents_that_meet_it(contracts, wanted, cell, pages):
    found = retrieve(contracts, wanted, cells=[cell])
    assert sorted(found["pages"]) == pages.split()
    assert found["retrieve_flags"] == ([] if pages else ["no_document_matches"])


def test_all_filters_count_and_a_cell_may_ask_for_all(contracts, caplog):
    filters = "client=c", 'signed>"2022"', "seats>s"
    found = retrieve(contracts, *filters, cells=[["Acme, Inc."], ["All"]])
    assert (found["pages"], found["retrieve_flags"]) == (["new"], ["unfiltered"])
    assert "In 1 of the documents" in caplog.text


@pytest.mark.parametrize("cell", [None, [], [""], [" ; ,"]])
def test_an_empty_cell_rejects_its_row(contracts, cell):
    for wanted in ("client=c", "client!=c", "signed<c"):
        with pytest.raises(RowError, match="the column 'c' is empty"):
            retrieve(contracts, wanted, cells=[cell])
    stages = retrieval_stages(load_settings(None, {"claims.within_column": "in"}), contracts)
    with pytest.raises(RowError, match="the column 'in' is empty"):
        through(stages, CLAIM, within_ids=pa.array([cell], pa.list_(pa.string())))


def test_a_client_that_is_called_all_gets_its_own_documents(tmp_path):
    rows = [{"id": name, "text": CLAIM, "client": name} for name in ("ALL", "Acme")]
    corpus = write_jsonl(tmp_path / "all.jsonl", rows)
    index = index_of(corpus, tmp_path / "index", "documents.fields=client").index
    assert retrieve(index, "client=c", cells=[["all"]])["pages"] == ["ALL"]
    assert len(retrieve(index, "client=c", cells=[["*"]])["pages"]) == 2


def test_a_filter_that_cannot_be_met_says_why(contracts):
    for wanted, reason in {
        "client": "FIELD=COLUMN",
        "owner=c": r"no index keeps a field 'owner' \(kept: id, client, signed, seats\)",
        "client<c": "needs numbers or dates",
        'signed<"soon"': "neither a number nor a date",
    }.items():
        with pytest.raises(InputError, match=reason):
            retrieve(contracts, wanted)
    with pytest.raises(RowError, match="in the column 'c', '03/04/2024' is neither"):
        retrieve(contracts, "signed<c", cells=[["03/04/2024"]])


def test_an_index_keeps_its_fields_and_refuses_one_that_no_document_has(tmp_path):
    (folder := tmp_path / "corpus" / "acme" / "2024").mkdir(parents=True)
    (folder / "lease.txt").write_text(CLAIM)
    places = tmp_path / "corpus", tmp_path / "index"
    (tmp_path / "corpus" / "a.md").write_text(f"---\nDate: 2024-01-31\n---\n{CLAIM}")
    index_of(*places, "documents.fields=[folder, date]")
    (tmp_path / "corpus" / "b.md").write_text(f"+++\ndate = 2023-01-31\n+++\n{CLAIM}")
    with pytest.raises(InputError, match="has a field 'owner'"):
        index_of(*places, "documents.fields=owner")
    index = index_of(*places, update=True).index
    assert retrieve(index, 'folder="acme"')["pages"] == ["acme/2024/lease.txt"]
    assert sorted(retrieve(index, 'date<"2025"')["pages"]) == ["a.md", "b.md"]


def test_each_index_gives_its_own_page_of_an_id_and_its_own_links(index, contracts):
    more, claim = {"data.more_indexes": [str(contracts)]}, "Lil Wayne sang A Milli in Houston."
    found = retrieve(index, claim=claim, **more)["candidates"]
    assert {s["index"] for s in found if s["page"] == "Lil_Wayne"} == {"index", "contracts"}
    assert {s["index"] for s in retrieve(index, claim=claim)["candidates"]} == {None}

    def linked(page, name):
        anchor = next(s for s in found if (s["page"], s["index"]) == (page, name))
        stages = [Hop(load_settings(None, more), index)]
        [row] = through(stages, claim, selected=[[anchor | {"score": 9.0}]])
        return {(s["page"], s["index"]) for s in row["hop_candidates"]}

    assert linked("A_Milli", "index") == {("Lil_Wayne", "index")}
    assert linked("Lil_Wayne", "contracts") == set()


def test_an_index_without_a_filters_field_is_searched_only_if_called_open(index, contracts):
    more, claim = {"data.more_indexes": [str(contracts)]}, "Hummingbirds give notice."
    with pytest.raises(InputError, match=r"keeps no field 'client'.*claims.open_indexes=index"):
        retrieve(index, 'client="Globex"', claim=claim, **more)
    more["claims.open_indexes"] = ["index", "contracts"]
    found = retrieve(index, 'client="Globex"', claim=claim, **more)
    assert found["pages"] == ["Hummingbird", "joint"]
