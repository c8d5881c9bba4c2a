"""The marks, the deciding sentences and the lines of the graph."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dream.report.reason import reason
from dream.report.story import set_stance
from dream.text.spans import merged, moved
from dream.workflows.review.report import story_of
from tests.made_runs import graphed, sentence, verdict

SUPPORTING, REFUTING, NEITHER = [0.9, 0.1, 0], [0.1, 0.9, 0], [0, 0.1, 0.9]


def story(claim, label, *texts, **more):
    evidence = [sentence(text, "Ada", line) for line, text in enumerate(texts)]
    more = {"evidence_read": list(range(len(texts)))} | more
    [row] = graphed([verdict(1, claim, label, evidence=evidence, **more)])
    return story_of(row, "other")


def cut(text, spans):
    return [text[start:end] for start, end in spans]


def deciding(told):
    found = reason(told)
    return found["basis"], [each["position"] for each in found["deciding"]]


@pytest.mark.parametrize(
    ("claim", "evidence", "wrong", "instead"),
    [
        ("Ada was born in 1851.", "She was born in London, in 1815.", ["1851"], ["London", "1815"]),
        ("It has three towers.", "Built of stone, it has twin towers.", ["three"], ["twin"]),
        ("Ada stars in 1,000 films.", "She starred in 1000 plays.", ["films"], ["plays"]),
        ("Ada isn’t a poet.", "She is a poet.", ["isn’t"], []),
        ("Zoe\u0308 wrote it.", "ZOË never wrote it.", [], ["never"]),
        ("Ada is in Austria.", "She is in Australia.", ["Austria"], ["Australia"]),
    ],
)
def test_a_refuted_claims_words_are_held_against_the_evidences(claim, evidence, wrong, instead):
    found = reason(story(claim, "REFUTES", evidence))
    assert (found["marked_by"], cut(claim, found["marks"])) == ("words", wrong)
    assert cut(evidence, found["deciding"][0]["against"]) == instead


def test_words_are_not_compared_for_a_supported_claim_or_with_no_evidence():
    for told in (story("A bard.", "SUPPORTS", "A poet."), story("A bard.", "NOT ENOUGH INFO")):
        assert (reason(told)["marked_by"], reason(told)["marks"]) == (None, [])


def test_the_runs_own_marks_win_and_follow_a_rewording():
    spans = [{"start": start, "end": end} for start, end in [(12, 99), (0, 3), (9, 13), (5, 5)]]
    told = story(
        "She is a tall poet",
        "REFUTES",
        "A cook.",
        statement="Ada is a tall poet",
        unsupported=spans,
    )
    found = reason(told)
    assert (found["marked_by"], cut(told["text"], found["marks"])) == ("run", ["Ada", "tall poet"])
    assert "unsupported" not in dict(told["columns"])
    theirs = story("A poet.", "REFUTES", "A cook.", unsupported="yes")
    assert reason(theirs)["marked_by"] == "words" and ["unsupported", "yes"] in theirs["columns"]


def test_the_words_that_the_run_held_against_the_claim_decide():
    mark = {"start": 9, "end": 13, "evidence": 1, "evidence_start": 9, "evidence_end": 13}
    texts = ["Ada is Greek, not a poet.", "She is a cook."]
    told = story("Ada is a poet.", "REFUTES", *texts, unsupported=[mark | {"against": "cook"}])
    assert deciding(told) == ("marked", [1])
    assert cut(texts[1], reason(told)["deciding"][0]["against"]) == ["cook"]
    assert told["objections"] == ['claims "poet"; the evidence says "cook"']


def test_the_deciding_sentence_is_the_models_where_it_can_be():
    texts = ["She is a cook.", "She is Greek.", "She is a poet."]
    assert deciding(story("Ada is a poet.", "SUPPORTS", *texts, evidence_read=[])) == ("none", [])
    assert deciding(story("Ada is a poet.", "REFUTES", *texts, evidence_read=[1])) == ("only", [1])
    assert deciding(story("Ada is a poet.", "NOT ENOUGH INFO", *texts)) == ("nearest", [2])

    refuted = story("Ada is a poet.", "REFUTES", *texts)
    assert deciding(refuted) == ("ranked", [0])
    set_stance(refuted, 0, NEITHER)
    assert deciding(refuted) == ("ranked", [1])
    set_stance(refuted, 2, REFUTING)
    assert deciding(refuted) == ("alone", [2])

    supported = story("Ada is a Greek poet.", "SUPPORTS", *texts)
    assert deciding(supported) == ("words", [1, 2])
    for position in range(3):
        set_stance(supported, position, NEITHER)
    assert deciding(supported) == ("together", [1, 2])
    set_stance(supported, 0, SUPPORTING)
    assert deciding(supported) == ("alone", [0])


def test_lines_join_shared_words_and_else_the_same_role():
    told = story("Ada is a cook.", "REFUTES", "Rain is wet.", "She is a poet.")
    claim, evidence = (told["graph"][name]["nodes"] for name in ("claim", "evidence"))
    lines = reason(told)["lines"]
    assert {(claim[a]["text"], evidence[b]["text"], kind) for a, b, kind, _ in lines} == {
        ("Ada", "She", "words"),
        ("is", "is", "words"),
        ("a cook", "a poet", "role"),
    }


TEXTS = st.lists(st.sampled_from(["not", "is", "poet", *"a7😀é,İ½ "]), max_size=12).map(" ".join)
SPANS = st.lists(st.lists(st.integers(-3, 40), min_size=2, max_size=2), max_size=4)


@given(TEXTS, TEXTS, SPANS)
def test_spans_are_in_order_and_within_their_text(claim, evidence, spans):
    found = reason(story(f"So {claim}", "REFUTES", evidence))
    [held] = found["deciding"]
    for text, each in [
        (f"So {claim}", found["marks"]),
        (evidence, sorted(held["shared"] + held["against"])),
        (evidence, moved(merged(spans, len(claim)), claim, evidence)),
    ]:
        edges = [0, *(edge for span in each for edge in span), len(text)]
        assert edges == sorted(edges)
