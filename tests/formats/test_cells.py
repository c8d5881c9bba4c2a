import json
from types import SimpleNamespace

import pytest

from dream.config.inputs import ClaimSettings
from dream.formats.cells import given_passages, named_ids, separate_ids
from dream.formats.claim import GivenPassage
from dream.formats.memory import claims_in_memory

TEXTS = [" Kilns fire at dawn.", 'It\'s "hot"\ninside.']


def read(*rows, **settings):
    return list(claims_in_memory(list(rows), ClaimSettings(**settings)))


@pytest.mark.parametrize(
    "cell",
    [
        TEXTS,
        json.dumps(TEXTS),
        repr(TEXTS),
        repr(tuple(TEXTS)),
        f"[{TEXTS[0]!r}\n {TEXTS[1]!r}]",
        [{"text": text, "score": 0.5} for text in TEXTS],
        [[{"page_content": text}, 0.5] for text in TEXTS],
        [{"node": {"text": text}, "score": 0.5} for text in TEXTS],
        [{"lc": 1, "id": ["a", "Document"], "kwargs": {"page_content": text}} for text in TEXTS],
        [SimpleNamespace(page_content=text, metadata={}, id=None) for text in TEXTS],
        f"[{', '.join(f'Document(metadata={{}}, page_content={text!r})' for text in TEXTS)}]",
        {"passage_text": TEXTS, "is_selected": [0, 1]},
    ],
)
def test_passages_are_found_however_a_cell_lists_them(cell):
    assert given_passages(cell) == (GivenPassage("1", TEXTS[0]), GivenPassage("2", TEXTS[1]))


def test_a_passage_is_named_by_its_id_title_source_or_number():
    cell = [
        {"id": 7, "title": "Kiln", "text": "a"},
        {"title": "Kiln", "url": "k.html", "text": "b"},
        {"page_content": "c", "metadata": {"source": "k.pdf"}},
        "",
        "e",
    ]
    [claim] = read({"claim": "x", "docs": cell}, evidence_column="docs")
    assert [p.name for p in claim.passages] == ["7", "Kiln", "k.pdf", "5"]
    assert (claim.passages[0].title, claim.given_evidence) == ("Kiln", "a\nb\nc\ne")


@pytest.mark.parametrize("spell", [lambda value: value, json.dumps, repr])
@pytest.mark.parametrize(
    "record", [{"name": "Café", "stars": 4, "text": "Good."}, [{"plan": "A", "price": 9}]]
)
def test_a_record_stays_json(record, spell):
    [passage] = given_passages(spell(record))
    assert json.loads(passage.text) == record


@pytest.mark.parametrize("text", ["[1] A note. [2]", "[...]", "[1]", "{braces}", "[sic]", "('so')"])
def test_text_in_brackets_stays_text(text):
    assert given_passages(text) == (GivenPassage("1", text),)


def test_ids_are_cut_at_commas_that_are_not_their_own():
    assert named_ids('["a, b", 7]') == named_ids(["a, b", 7.0]) == named_ids("a, b\n7")
    known = {"Acme, Inc.", "b", "c"}.__contains__
    assert separate_ids(["b; Acme, Inc.,c", "d, b"], known) == ["b", "Acme, Inc.", "c", "d"]


def test_a_question_and_documents_change_only_the_ids_of_rows_that_have_them():
    rows = [{"claim": "Yes.", "question": q, "doc": d} for q, d in [(" ", ""), ("Is it?", "a")]]
    without, asked = read(*rows, within_column="doc")
    assert (without.question, without.within, without.id) == (None, (), read("Yes.")[0].id)
    assert (asked.question, asked.within) == ("Is it?", ("a",))
    assert not asked.id.startswith(without.id)
    assert read({"question": "Is it?"}, claim_column="question")[0].question is None
