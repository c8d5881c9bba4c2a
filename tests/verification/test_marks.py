import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dream.config import Settings, load_settings
from dream.formats.gold import gold_marks
from dream.judge import Judgement, Mark
from dream.judges.passage import published_marks
from dream.judges.stage import Verify
from dream.text.spans import words
from dream.verification.marks import find_marks
from dream.workflows.train.examples import labelled_claims
from tests.claim_rows import RuleJudge, claim_row, table_of, window_of
from tests.runs import write_jsonl


def marked(statement, sentences, chances, alike=(), claim=None):
    row = claim_row(statement, sentences)
    window = window_of(row)
    own, other = words(statement), words(passage := window.case.passage)
    likeness = np.array([[0.9 * ((a.folded, b.folded) in alike) for b in other] for a in own])
    chances = np.array([chances.get(word.folded, 0.01) for word in own])
    marks = find_marks(
        passage, own, other, chances, likeness.reshape(len(own), len(other)), 0.4, True
    )
    marks = window.reading(Judgement(0, wrong=marks)).marks
    return list(published_marks(marks, row | {"claim": claim or statement}))


def test_a_wrong_word_is_held_against_the_one_in_its_place():
    sentences = ["It is long.", "The bridge opened in 1989."]
    [mark] = marked("It opened in 1998.", sentences, {"1998": 0.9}, [("1998", "1989")])
    assert mark == {
        "start": 13,
        "end": 17,
        "text": "1998",
        "probability": 0.9,
        "against": "1989",
        "evidence": 1,
        "evidence_start": 21,
        "evidence_end": 25,
    }


def test_only_a_refuted_claim_is_told_what_the_evidence_says():
    sides = words("Built 1920"), words("Built 1818")
    [mark] = find_marks("Built 1818", *sides, np.arange(2), np.eye(2), 0.3, is_refuted=False)
    assert mark.instead is None


@pytest.mark.parametrize(
    ("claim", "evidence", "alike"),
    [
        ("It opened in 1998.", "Its builder died aged 89 abroad.", ("1998", "89")),
        ("It opened in 1998.", "It opened in spring.", ("1998", "spring")),
        ("It opened in 1998.", "It opened in 1989, and again in 1998.", ("1998", "1989")),
        ("It offers wifi daily.", "It offers Wi-Fi daily.", ("wifi", "wi")),
    ],
)
def test_a_word_that_is_only_alike_is_not_what_the_evidence_says(claim, evidence, alike):
    [mark] = marked(claim, [evidence], {alike[0]: 0.9}, [alike, ("wifi", "fi")])
    assert mark.get("against") is None


def test_a_word_beside_the_right_one_is_not_marked():
    sentences = ["Plan A costs $99 a month.", "It has ten seats for staff.", "Plan B costs $49."]
    [mark] = marked("Plan B costs $99.", sentences, {"b": 0.45, "99": 0.5}, [("99", "49")])
    assert (mark["text"], mark["against"]) == ("99", "49")


def test_neighbours_make_one_span_and_so_do_the_words_in_their_place():
    alike = [("bank", "royal"), ("england", "mint"), ("bank", "owns")]
    chances = {"bank": 0.5, "england": 0.7}
    claim, sentences = "Bank of England owns it all cheaply", ["Royal Mint owns it."]
    [mark] = marked(claim, sentences, chances, alike)
    assert (mark["text"], mark["against"]) == ("Bank of England", "Royal Mint")
    found = marked(claim, sentences, chances | {"cheaply": 0.6}, alike)
    assert [(m["text"], m.get("against")) for m in found] == [
        ("Bank of England", None),
        ("cheaply", None),
    ]


def test_the_likeliest_word_is_marked_if_none_is_likely():
    [mark] = marked("Oslo is warm", ["Oslo is a city."], {"warm": 0.1})
    assert (mark["text"], mark["probability"], mark.get("evidence")) == ("warm", 0.1, None)
    assert marked("?!", ["Oslo is a city."], {}) == []


@pytest.mark.parametrize(
    ("claim", "statement", "wrong", "text"),
    [
        ("Sure! 😀 It costs **$99** [2].", "It costs $99.", "99", "99"),
        ("$99", "The price of plan B is $99.", "99", "99"),
        ("She won twice.", "Ada won twice.", "ada", "She"),
    ],
)
def test_offsets_count_in_the_claim_as_typed(claim, statement, wrong, text):
    [mark] = marked(statement, ["No."], {wrong: 0.9}, claim=claim)
    assert claim[mark["start"] : mark["end"]] == mark["text"] == text


@given(st.text("ab 1.😀é", max_size=30), st.text("ab 1.😀é", max_size=30), st.randoms())
def test_spans_are_in_order_and_lie_in_the_claim(statement, claim, random):
    chances = {word.folded: random.random() for word in words(statement)}
    found = marked(statement, ["a b"], chances, claim=claim or "a")
    edges = [edge for mark in found for edge in (mark["start"], mark["end"])]
    assert edges == sorted(edges) and all(m["text"] and m["text"] in (claim or "a") for m in found)


def test_the_parts_of_a_long_claim_keep_their_marks_in_place():
    def rule(case):
        at, there = case.claim.find("red"), case.passage.find("blue")
        mark = Mark(at, at + 3, 0.9, (there, there + 4))
        return Judgement(0, 1, [mark]) if at >= 0 else Judgement(1, 0)

    statement = "The door is red. The hall is wide and long. The gate is red."
    row = claim_row(statement, ["Birds sing; " * 12 + "door and gate are blue."])
    verify = Verify(RuleJudge(rule, 32), load_settings(None, ["claims.kind=other"]))
    [found] = verify(table_of([row]))["unsupported"].to_pylist()
    assert [(m["start"], m["text"], m["against"]) for m in found] == [
        (12, "red", "blue"),
        (56, "red", "blue"),
    ]


@pytest.mark.parametrize(
    ("value", "spans"),
    [
        ([[8, 12]], [[6, 10]]),
        ('[{"start": 8, "end": 12}]', [[6, 10]]),
        (["1998", "Oslo"], [[6, 10], [14, 18]]),
        ("1998; Oslo", [[6, 10], [14, 18]]),
        (1998, [[6, 10]]),
        ([], []),
        *[(bad, None) for bad in ("", None, "199", [[8, 99]], [[3, 3]], "[1, 2]", True, {"a": 1})],
    ],
)
def test_marked_words_are_read_as_people_give_them(value, spans):
    assert gold_marks(value, "  Built 1998 in Oslo ") == spans


@pytest.mark.parametrize("column", ["wrong", "Wrong", "WRONG "])
def test_marks_are_found_in_any_spelling_of_their_column(column, tmp_path, caplog):
    marks = [4.5, "euros", "dollars", None]
    rows = [{"claim": "It is 4.5 euros.", "label": "false", column: mark} for mark in marks]
    claims = labelled_claims(str(write_jsonl(tmp_path / "marked.jsonl", rows)), Settings())
    by_row = {claim.row: claim.wrong for claim in claims}
    assert by_row == {1: [[6, 9]], 2: [[10, 15]], 3: None, 4: None}
    assert "in 1 rows, such as row 3" in caplog.text
