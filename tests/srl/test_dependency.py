from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dream.srl.propbank import SpanCounts, read_gold, span_f1
from dream.srl.verbs import word_set


def tuples(rules, text):
    [sentence] = rules.parse([text])
    return {
        sentence.words[frame.predicate]: {
            span.role: text[slice(*sentence.characters(span))] for span in frame.arguments
        }
        for frame in sentence.frames
    }


@pytest.mark.parametrize(
    ("text", "verb", "arguments"),
    [
        ("Paris is a city.", "is", {"ARG1": "Paris", "ARG2": "a city"}),
        ("Paris is in France.", "is", {"ARG1": "Paris", "ARG2": "in France"}),
        (
            "Ada was not born in 1815.",
            "born",
            {"ARG1": "Ada", "ARGM-NEG": "not", "ARGM-TMP": "in 1815"},
        ),
        ("Ada was not born in 1815.", "was", {}),
        (
            "The film was written and directed by Greta Gerwig in 2017.",
            "written",
            {"ARG1": "The film", "ARG0": "by Greta Gerwig", "ARGM-TMP": "in 2017"},
        ),
        (
            "He is a politician who won the election.",
            "won",
            {"ARG0": "a politician", "R-ARG0": "who", "ARG1": "the election"},
        ),
        (
            "Paris is the city in which he died.",
            "died",
            {"ARGM-LOC": "the city", "R-ARGM-LOC": "in which", "ARG1": "he"},
        ),
        ("We liked the film she made.", "made", {"ARG0": "she", "ARG1": "the film"}),
        ("It is a film produced by Fox.", "produced", {"ARG1": "a film", "ARG0": "by Fox"}),
        ("Born in Honolulu, he studied law.", "Born", {"ARG1": "he", "ARGM-LOC": "in Honolulu"}),
        (
            "He studied law at Harvard and taught in Chicago.",
            "taught",
            {"ARG0": "He", "ARGM-LOC": "in Chicago"},
        ),
        ("She wants to sell the house.", "sell", {"ARG0": "She", "ARG1": "the house"}),
        ("She made a film (a comedy).", "made", {"ARG0": "She", "ARG1": "a film (a comedy)"}),
    ],
)
def test_constructions(rules, text, verb, arguments):
    assert tuples(rules, text)[verb] == arguments


_WORDS = [*sorted(word_set('she film is was made which who by in 1990 and , ( ) " to é 😀')), "\n"]


@given(st.lists(st.sampled_from(_WORDS) | st.text(max_size=4), max_size=25).map(" ".join))
def test_any_text_gives_ordered_spans_that_point_at_its_words(rules, text):
    [sentence] = rules.parse([text])
    for word, start in zip(sentence.words, sentence.starts, strict=True):
        assert word.strip() and text[start:].startswith(word)
    for frame in sentence.frames:
        assert [span.start for span in frame.spans if span.role == "V"] == [frame.predicate]
        assert all(0 <= span.start < span.end <= len(sentence.words) for span in frame.spans)
        assert all(first.end <= second.start for first, second in pairwise(frame.spans))


def test_the_rules_agree_with_propbank(rules, data):
    gold = list(read_gold(str(data / "propbank-ewt" / "dev.jsonl")))[::10]
    predicates = [[frame.predicate for frame in frames] for _, frames in gold]
    found = rules.parse_words([words for words, _ in gold], predicates)
    assert span_f1(map(SpanCounts.of, found, [frames for _, frames in gold])) > 0.6
