from hypothesis import given
from hypothesis import strategies as st

from dream.config.verifier import VerifierSettings
from dream.judges.passage import sentences_to_read
from dream.workflows.train.gold_mixing import mixed_evidence

SETTINGS = VerifierSettings(sentences=3, score_margin=4)
CLAIM = "0 1 2 3 4 5 6 7 8 "
LINES = st.integers(0, 9)


def look_up(page, line):
    """The corpus lacks line 9."""
    return {"page": page, "line": line, "text": f"Line {line}"} if line < 9 else None


def lines_read(evidence, claim=CLAIM):
    return {evidence[p]["line"] for p in sentences_to_read(claim, evidence, SETTINGS)}


@given(
    st.dictionaries(st.integers(0, 8), st.integers(-9, 9), max_size=5),
    st.lists(st.sets(LINES, min_size=1, max_size=3), max_size=3),
    st.text("abc", max_size=3),
)
def test_one_whole_gold_set_is_read_and_evidence_that_has_one_is_left_alone(scores, gold, claim):
    ranked = sorted(scores, key=scores.get, reverse=True)
    retrieved = [look_up("Page", line) | {"score": scores[line]} for line in ranked]
    gold_sets = [[{"page": "Page", "line": line} for line in lines] for lines in gold]
    mixed = mixed_evidence(CLAIM + claim, retrieved, gold_sets, look_up, SETTINGS)

    assert len({sentence["line"] for sentence in mixed}) == len(mixed) <= 5
    if any(lines <= lines_read(retrieved) for lines in gold) or all(9 in lines for lines in gold):
        assert mixed == retrieved
    else:
        assert any(lines <= lines_read(mixed) for lines in gold)


@given(st.text("abc", max_size=3))
def test_gold_is_read_though_a_better_sentence_has_all_the_claims_words(ending):
    claim, retrieved = f"Line {ending}", [look_up("Page", 1) | {"score": 5}]
    mixed = mixed_evidence(claim, retrieved, [[{"page": "Page", "line": 2}]], look_up, SETTINGS)
    assert lines_read(mixed, claim) == {2}
