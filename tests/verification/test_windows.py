from hypothesis import given
from hypothesis import strategies as st

from dream.config.verifier import VerifierSettings
from dream.verification.judge import Judgement
from dream.verification.passage import build_passage
from dream.verification.windows import read_passages
from tests.claim_rows import claim_row

SETTINGS = VerifierSettings(max_tokens=64)
FILLER = "the parties have met and talked at some length, " * 20


class WordJudge:
    """Supports a claim whose last word it reads, and notes what it was given."""

    def __init__(self, tokens_a_word=1):
        self.passages, self.tokens_a_word = [], tokens_a_word

    def __call__(self, cases):
        return [self._judge(*case) for case in cases]

    def _judge(self, row, positions):
        passage = build_passage(
            row["statement"], row["evidence"], row["graph"], positions, SETTINGS
        )
        self.passages.append(passage)
        words = passage["claim"].split() + passage["evidence"].split()
        is_found = passage["claim"].split()[-1].strip(".") in passage["evidence"]
        is_cut = len(words) * self.tokens_a_word > SETTINGS.max_tokens
        return Judgement([5.0 * is_found, 0.0, 2.0], passage["sentences"], is_cut)


def read(statement, sentences, judge=None):
    judge = judge or WordJudge()
    return read_passages(judge, [claim_row(statement, sentences)], SETTINGS)[0], judge.passages


def test_the_end_of_a_long_clause_is_read_and_the_rest_spared():
    judgement, passages = read("Tenants may keep cats.", [FILLER + "and tenants may keep cats."])
    assert judgement.logits[0] == 5 and not judgement.truncated and len(passages) == 1


def test_a_further_window_is_read_while_nothing_is_decided():
    sentences = [f"Tenants may keep {'things, ' * 20}and {pet}." for pet in ("dogs", "pets")]
    judgement, passages = read("Tenants may keep pets.", [sentences[0], sentences[1]])
    assert (judgement.logits[0], judgement.evidence_read, len(passages)) == (5, [1, 0], 2)


def test_a_long_claim_is_as_good_as_its_worst_part():
    claim = "The old harbour of the town is known for its many boats. " * 4
    assert read(claim + "It has boats.", ["It has boats."])[0].logits[0] == 5
    judgement, _ = read(claim + "It has zebras.", ["It has boats."])
    assert judgement.logits[0] == 0 and not judgement.truncated


def test_text_with_more_tokens_than_expected_is_read_again_in_less_room():
    judgement, _ = read("Tenants keep cats.", ["cats " * 50], WordJudge(tokens_a_word=2))
    assert not judgement.truncated


def test_a_passage_has_the_documents_order_and_says_each_heading_once():
    row = claim_row("It is red.", ["Third.", "First.", "Second."], title="Doc")
    for sentence, line, heading in zip(row["evidence"], (9, 1, 2), "BAA", strict=True):
        sentence.update(line=line, heading=heading)
    read_passages(judge := WordJudge(), [row], SETTINGS)
    assert judge.passages[0]["evidence"] == "Doc, A: First. Second. B: Third."


TEXT = st.lists(st.sampled_from(["cat", "dog,", "Owl.", "x" * 90]), min_size=1, max_size=70)


@given(TEXT.map(" ".join), st.lists(TEXT.map(" ".join), min_size=1, max_size=3))
def test_the_graphs_nodes_follow_their_words_into_each_window(statement, sentences):
    row = claim_row(statement, sentences)
    for passage in read(statement, sentences)[1]:
        for side in ("claim", "evidence"):
            graph = passage[f"{side}_graph"]
            for node, (start, end) in zip(graph["nodes"], graph["spans"], strict=True):
                assert start < end
                assert passage[side][start:end] in row["graph"][side]["nodes"][node]["text"]
