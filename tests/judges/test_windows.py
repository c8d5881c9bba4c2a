from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from dream.config import load_settings
from dream.judge import Judgement
from dream.judges.stage import Verify
from tests.claim_rows import RuleJudge, claim_row, table_of

SETTINGS = load_settings(None, ["claims.kind=other"])
FILLER = "the parties have met and talked at some length, " * 20


def read_row(row, tokens_a_word=1, is_free=True):
    """By a judge that supports a claim whose last word it reads."""

    def rule(case):
        is_found = case.claim.split()[-1].strip(".") in case.passage
        is_cut = len(f"{case.claim} {case.passage}".split()) * tokens_a_word > judge.max_tokens
        cut_at = len(case.passage) if is_cut else None
        return Judgement.of_logits([5.0 * is_found, 0.0, 2.0], cut_at=cut_at)

    judge = RuleJudge(rule)
    judge.is_free = is_free
    [found] = Verify(judge, SETTINGS)(table_of([row])).to_pylist()
    return SimpleNamespace(**found, truncated="truncated" in found["verify_flags"]), judge.cases


def read(statement, sentences, **how):
    return read_row(claim_row(statement, sentences), **how)


def test_the_end_of_a_long_clause_is_read_and_the_rest_spared():
    judgement, passages = read("Tenants may keep cats.", [FILLER + "and tenants may keep cats."])
    assert judgement.logits[0] == 5 and not judgement.truncated and len(passages) == 1


def test_a_further_window_is_read_while_nothing_is_decided():
    sentences = [f"Tenants may keep {'things, ' * 20}and {pet}." for pet in ("dogs", "pets")]
    judgement, passages = read("Tenants may keep pets.", [sentences[0], sentences[1]])
    assert (judgement.logits[0], judgement.evidence_read, len(passages)) == (5, [1, 0], 2)
    assert len(read("Tenants may keep pets.", sentences, is_free=False)[1]) == 1


def test_a_long_claim_is_as_good_as_its_worst_part():
    claim = "The old harbour of the town is known for its many boats. " * 4
    assert read(claim + "It has boats.", ["It has boats."])[0].logits[0] == 5
    judgement, _ = read(claim + "It has zebras.", ["It has boats."])
    assert judgement.logits[0] == 0 and not judgement.truncated


def test_the_parts_of_a_long_claim_go_to_the_judge_together():
    batches = []

    class Counting(RuleJudge):
        def __call__(self, cases):
            batches.append(len(cases))
            return super().__call__(cases)

    judge = Counting(lambda case: Judgement(0.9))
    Verify(judge, SETTINGS)(table_of([claim_row("It has boats. " * 20, ["It has boats."])] * 2))
    assert batches == [40]


def test_a_judge_that_charges_reads_as_many_sentences_at_once_as_fit():
    claim = "It has boats. " * 20
    assert len(read(claim, ["It has boats."])[1]) == 20
    assert len(read(claim, ["It has boats."], is_free=False)[1]) <= 5


def test_text_with_more_tokens_than_expected_is_read_again_in_less_room():
    judgement, _ = read("Tenants keep cats.", ["cats " * 50], tokens_a_word=2)
    assert not judgement.truncated


def test_a_passage_has_the_documents_order_and_says_each_heading_once():
    row = claim_row("It is red.", ["Third.", "First.", "Second."], title="Doc")
    for sentence, line, heading in zip(row["evidence"], (9, 1, 2), "BAA", strict=True):
        sentence.update(line=line, heading=heading)
    assert read_row(row)[1][0].passage == "Doc, A: First. Second. B: Third."


TEXT = st.lists(st.sampled_from(["cat", "dog,", "Owl.", "x" * 90]), min_size=1, max_size=70)


@given(TEXT.map(" ".join), st.lists(TEXT.map(" ".join), min_size=1, max_size=3))
def test_the_graphs_nodes_follow_their_words_into_each_window(statement, sentences):
    row = claim_row(statement, sentences)
    for passage in read(statement, sentences)[1]:
        sides = zip(passage[:2], (passage.claim_graph, passage.passage_graph), strict=True)
        for side, (text, graph) in zip(("claim", "evidence"), sides, strict=True):
            for node, (start, end) in zip(graph["nodes"], graph["spans"], strict=True):
                assert start < end
                assert text[start:end] in row["graph"][side]["nodes"][node]["text"]
