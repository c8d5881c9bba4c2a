import pytest

from dream.config import load_settings
from dream.report.contents import story_of
from dream.report.story import set_stance
from tests.made_runs import made_run, sentence, verdict

FEVER = load_settings(None, ["claims.kind=fever"])


@pytest.fixture
def stories(tmp_path):
    def told(*rows):
        [table] = made_run(tmp_path, list(rows)).verdict_tables()
        return [story_of(row, FEVER) for row in table.to_pylist()]

    return told


def test_sentences_that_were_read_and_disagree_are_in_conflict(stories):
    evidence = [sentence(f"The Gifted is a {kind}.") for kind in ("series", "movie", "novel")]
    [story] = stories(verdict(1, "The Gifted is a movie.", evidence=evidence))
    set_stance(story, 1, [0.9, 0.05, 0.05])
    set_stance(story, 2, [0.0, 1.0, 0.0])
    assert not story["conflict"]
    set_stance(story, 0, [0.1, 0.8, 0.1])
    assert story["conflict"]
    assert [each["conflicts"] for each in story["evidence"]] == [True, True, False]


def test_an_unread_sentence_conflicts_if_it_is_about_a_namesake(stories):
    pages = ["The_Gifted_(film)", "The_Gifted_(series)", "Talent"]
    evidence = [sentence("It is something.", page) for page in pages]
    [story] = stories(verdict(1, "The Gifted is a movie.", evidence=evidence, evidence_read=[0]))
    set_stance(story, 2, [0.0, 1.0, 0.0])
    assert not story["conflict"]
    set_stance(story, 1, [0.0, 1.0, 0.0])
    assert [each["conflicts"] for each in story["evidence"]] == [True, True, False]


def test_a_sentence_that_was_read_alone_has_the_claims_verdict_as_its_stance(stories):
    [story] = stories(verdict(1, label="REFUTES", confidence=0.75, evidence_read=[1]))
    stance = {"verdict": "REFUTES", "confidence": 0.75}
    assert [each["stance"] for each in story["evidence"]] == [None, stance, None]


def test_only_web_addresses_become_links(stories):
    sources = ["https://example.org/a?b=1", "javascript:alert(1)", "notes/a.txt", None]
    evidence = [sentence("A is B.", "AC/DC_(band)", source=source) for source in sources]
    [story] = stories(verdict(1, evidence=[*evidence, sentence("Given.", "")]))
    wikipedia = "https://en.wikipedia.org/wiki/AC%2FDC_(band)"
    assert [each["link"] for each in story["evidence"]] == [sources[0], None, None, wikipedia, None]


def test_a_claims_error_is_the_one_that_the_summary_counts(stories, tmp_path):
    golds = [("Other", 0), ("Page", 9), ("Page", 1), ("Page", 1)]
    labels = ["SUPPORTS", "SUPPORTS", "REFUTES", "SUPPORTS"]
    rows = [verdict(n, gold=labels[n], gold_evidence=[[gold]]) for n, gold in enumerate(golds)]
    told = stories(*rows)
    assert [s["error"] for s in told] == ["page_missed", "sentence_missed", "wrong_verdict", None]
    assert [each["gold"] for each in told[3]["evidence"]] == [False, True, False]


def test_huge_evidence_and_columns_are_cut(stories):
    evidence = [sentence("It is " + "long " * 100_000)]
    [story] = stories(verdict(1, evidence=evidence, extra={"notes": "x" * 100_000}))
    assert len(str(story)) < 7000


def test_the_notes_say_what_the_run_knows():
    citations = [
        {"passage": "2", "cited_as": "2", "supports": False},
        {"passage": None, "cited_as": "faq.pdf", "supports": False},
        {"passage": "1", "cited_as": None, "supports": True},
    ]
    row = verdict(1, "It is $5.", "REFUTES", evidence=[], flags=["vetoed"], judged_by="figures")
    row |= {"working": [{"text": "2 and 2 make 4."}], "correction": "It is $4."}
    story = story_of(row | {"citations": citations, "unsupported": [{"start": 6, "end": 8}]}, FEVER)
    assert story["probabilities"] is None
    assert list(map(": ".join, story["notes"])) == [
        "Failed by a rule: a figure or a quotation is not as the sources have it",
        'Unsupported: claims "$5"',
        "Working: 2 and 2 make 4.",
        "Correction: It is $4.",
        "Wrong citation: Passage 2 does not support it",
        "Wrong citation: no source is “faq.pdf”",
        "Could cite: Passage 1",
    ]
