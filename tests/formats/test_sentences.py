import itertools
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dream.formats.sentences import LONGEST_SENTENCE, sentence_spans, split_sentences

PROSE = [
    "Dr. Watson met J. R. R. Tolkien in St. Louis on Jan. 5, 1950.",
    "They paid $3.50 for No. 7, i.e. the cheapest.",
    "She left the U.S.",
    "The U.S. Army stayed.",
    'He said "Stop."',
    "Was it Yahoo! Japan or Acme Inc. that won?",
    "Nobody knows!",
    '"O. J." Simpson watched Say Anything... (1989) twice.',
    "1990 was quiet.",
]


@pytest.mark.parametrize("separator", [" ", "  ", "\n", "\r\n", "\n\n"])
def test_abbreviations_initials_and_numbers_end_no_sentence(separator):
    assert split_sentences(separator.join(PROSE)) == PROSE


@pytest.mark.parametrize("width", [55, 60, 72, 80, 100])
def test_wrapped_lines_are_joined(width):
    assert split_sentences(textwrap.fill(" ".join(PROSE), width)) == PROSE


def test_headings_and_list_items_stand_alone():
    text = "Opening hours\nThe shop opens at nine.\n- closed on Sundays\n2. Dogs are welcome"
    assert split_sentences(text) == [
        "Opening hours",
        "The shop opens at nine.",
        "closed on Sundays",
        "Dogs are welcome",
    ]


def test_a_lost_space_between_sentences():
    assert split_sentences("It ended in 1982.In time it moved to ASP.Net pages.") == [
        "It ended in 1982.",
        "In time it moved to ASP.Net pages.",
    ]


@pytest.mark.parametrize("run", ["word " * 2000, "x" * 10_000], ids=["words", "letters"])
def test_a_long_run_is_cut_and_kept_to_its_end(run):
    pieces = split_sentences(run + "end")
    assert max(map(len, pieces)) <= LONGEST_SENTENCE
    assert "".join(pieces).replace(" ", "") == (run + "end").replace(" ", "")


@given(st.text('aA1 .!?"(\n\t。…') | st.text())
def test_no_letter_is_lost_or_added(text):
    pieces = split_sentences(text)
    assert list(filter(str.isalpha, "".join(pieces))) == list(filter(str.isalpha, text))
    assert all(piece and piece == " ".join(piece.split()) for piece in pieces)


@pytest.mark.parametrize(
    "mark",
    ["[4]", "[2, 5-7]", " [1][3]", "[citation needed]", "[^2]", "¹²", "[Hale 2004]", "(3)", "3,4"],
)
def test_a_citation_mark_stays_with_the_sentence_before_it(mark):
    first = f"Clay is dug here.{mark}"
    assert split_sentences(f"{first} Bricks are made too.") == [first, "Bricks are made too."]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*PROSE, "1.", "1", "-", " ", "\n", "\r\n\n", "\xa0", "é" * 700])))
def test_spans_point_at_their_sentences(parts):
    text = "".join(parts)
    spans = sentence_spans(text)
    assert [" ".join(text[start:end].split()) for start, end, _ in spans] == split_sentences(text)
    assert all(a.end <= b.start for a, b in itertools.pairwise(spans))


def test_ordinals_and_stops_of_other_languages():
    sentences = ["Es begann am 3. April im späten 19. Jahrhundert.", "यह एक नदी है।", "वह लंबी है।"]
    assert split_sentences(" ".join(sentences)) == sentences
