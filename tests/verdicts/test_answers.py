from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from dream.config import load_settings
from dream.pipeline.intake import ClaimRows
from dream.verdicts.answers import judged, roll_up


def test_a_paragraph_is_split_with_what_each_sentence_needs():
    text = "Marie Curie was a physicist. She was born in Warsaw. She won two prizes."
    rows = [{"id": 5, "claim": text, "context": "Science"}, {"id": 6, "claim": "Past the limit."}]
    settings = load_settings(None, {"claims": {"split": "sentences", "limit": 1}})
    claims = list(ClaimRows.of(rows, settings).rows)
    assert [(c.id, c.parent_id) for c in claims] == [(f"5#{number}", 5) for number in (1, 2, 3)]
    assert " ".join(c.text for c in claims) == text
    assert claims[0].context == "Science"
    assert claims[2].context == "Science\nMarie Curie was a physicist.\nShe was born in Warsaw."


def test_a_paragraph_is_as_good_as_its_worst_sentence():
    supported = [("SUPPORTS", 0.9), ("SUPPORTS", 0.7)]
    unknown = [*supported, ("NOT ENOUGH INFO", 0.8)]
    assert roll_up(supported) == ("SUPPORTS", 0.7)
    assert roll_up(unknown) == ("NOT ENOUGH INFO", 0.8)
    assert roll_up([*unknown, ("REFUTES", 0.5), ("REFUTES", 0.6)]) == ("REFUTES", 0.6)


def parts(text):
    settings = load_settings(None, {"claims.split": "sentences"})
    return list(ClaimRows.of([text], settings).rows)


def test_an_answers_markdown_is_told_from_its_prose():
    text = (
        "Sure.\n\n**Plan B**\n- $49 a month\n- No fee\n\n| Plan | Fee |\n|--|--|\n| A | $5 |\n"
        "```\nx = 1. Y\n```\nSources:\n1. Price list"
    )
    found = {part.text: (part.part, part.context) for part in parts(text)}
    assert found["No fee"] == ("item", "**Plan B**")
    assert found["| A | $5 |"] == ("table row", "| Plan | Fee |")
    assert (found["**Plan B**"][0], found["x = 1. Y"][0]) == ("heading", "code")
    for layout in ("| Plan | Fee |", "|--|--|", "Price list"):
        assert found[layout][0] == "layout"


@given(
    st.lists(
        st.sampled_from(
            ["It is.", " ", "\n", "\r\n", "- ", "## ", "**", "|", "```", "é", "</think>"]
        )
    )
)
def test_offsets_hold_each_sentence_as_typed(pieces):
    text = f"So {''.join(pieces)}".strip()
    found = parts(text)
    assert [" ".join(text[p.start : p.end].split()) for p in found] == [p.text for p in found]
    assert all(first.end <= second.start for first, second in pairwise(found))


def verdict_of(*chances, kind="other", flags=(), failure="NOT ENOUGH INFO"):
    sentences = [
        {
            "verdict": "SUPPORTS" if chance > 0.5 else failure,
            "confidence": max(chance, 1 - chance),
            "p_supports": chance,
            "flags": flags if chance < 0.5 else (),
        }
        for chance in chances
    ]
    return judged(sentences, load_settings(None, {"claims.kind": kind})).verdict


def test_a_long_answer_is_forgiven_a_doubt_but_not_an_invention():
    good = [0.85] * 30
    assert verdict_of(*good) == verdict_of(*good, 0.4) == "SUPPORTS"
    assert verdict_of(0.4) == verdict_of(*good, 0.03) == "NOT ENOUGH INFO"
    assert verdict_of(*good, 0.4, kind="fever") == "NOT ENOUGH INFO"
    assert verdict_of(*good, 0.4, flags=["no_evidence"]) == "NOT ENOUGH INFO"
    assert verdict_of(*good, 0.4, flags=["vetoed"]) == "NOT ENOUGH INFO"
    assert verdict_of(*good, 0.4, failure="REFUTES") == "REFUTES"
    assert verdict_of(0.03, flags=["no_claim"]) == "NO CLAIM"
    assert verdict_of(0.9, 0.03, flags=["no_claim"]) == "SUPPORTS"
