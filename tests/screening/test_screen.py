import json

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dream.screening.stages import Screen, screen


@pytest.mark.parametrize(
    ("claim", "flags"),
    [
        ("Rio de Janeiro is in Brazil.", []),
        ("Stellan Skarsgård starred in Ronin.", []),
        ("Dr. No is a film by T. Young.", []),
        ("It Follows is a horror film.", []),
        ("Her is an American film.", []),
        ("It is illegal to sell ivory.", []),
        ("At his peak, Rockefeller owned most refineries.", []),
        ("After Curie moved to Paris, she studied physics.", []),
        ("Paris est la capitale de la France.", ["not_english"]),
        ("Der Eiffelturm steht in Paris.", ["not_english"]),
        ("Москва — столица России.", ["not_english"]),
        ("東京は日本の首都です。", ["not_english"]),
        ("Er will das Haus verkaufen.", ["not_english"]),
        ("No se permiten mascotas.", ["not_english"]),
        ("🙂 42", ["not_english"]),
        ("He was born in Ulm.", ["pronoun_subject"]),
        ("In May 1903, she won a prize.", ["pronoun_subject"]),
        ("This is the tallest tower.", ["pronoun_subject"]),
        ("You can park here.", []),
        ("Paris is big. It lies on the Seine.", ["several_sentences"]),
    ],
)
def test_flags(claim, flags):
    assert screen(claim) == (claim, flags, None, ())


@pytest.mark.parametrize(
    ("context", "claim", "statement"),
    [
        ("Albert Einstein", "He was born in Ulm.", "Albert Einstein was born in Ulm."),
        ("Apple Inc.", "It makes phones.", "Apple Inc. makes phones."),
        ("Mercury (planet)", "Its year is short.", "Mercury's year is short."),
        ("Einstein loved music.", "He played the violin.", "Einstein played the violin."),
        ("The Eiffel Tower is in Paris.", "It is tall.", "The Eiffel Tower is tall."),
        ("In 1889, the tower was finished.", "It is tall.", "The tower is tall."),
        ("Alder makes boats.", "It has 900 employees.", "Alder has 900 employees."),
        ("Tarn Foods is based in Leeds.", "It is old.", "Tarn Foods is old."),
        ("Birch Ltd has a mill.", "That firm is old.", "Birch Ltd is old."),
        ("The Basic plan costs $8.", "This plan is small.", "The Basic plan is small."),
        ("The Beatles were a band.", "They're British.", "The Beatles are British."),
        (
            "Marie Curie (1867–1934) was a physicist.\nShe was born in Warsaw.",
            "In 1903, she won a prize.",
            "In 1903, Marie Curie won a prize.",
        ),
    ],
)
def test_the_context_names_a_pronoun(context, claim, statement):
    assert screen(claim, context) == (statement, [], None, ())


@pytest.mark.parametrize(
    ("context", "claim"),
    [
        ("Shakespeare wrote Hamlet.", "It is a tragedy."),
        ("Hamlet was written by Shakespeare.", "He was English."),
        ("Tell me about Barack Obama.", "He won twice."),
        ("She was born in Warsaw.", "She won a prize."),
        ("Acme", "We sell anvils."),
    ],
)
def test_a_doubtful_pronoun_stays_and_is_flagged(context, claim):
    assert screen(claim, context) == (claim, ["pronoun_subject"], None, ())


def test_text_that_looks_the_same_reads_the_same():
    assert screen(" Sa\u0303o\u00a0Paulo’s\u200b  “big”.\0\n")[0] == 'São Paulo\'s "big".'


WORDS = st.lists(
    st.sampled_from(
        [
            "Yes",
            "No,",
            "is",
            "What",
            "Does",
            "plan",
            "B",
            "$9",
            "?",
            "it",
            "**",
            "|",
            ",",
            "that",
            "I",
            ":",
        ]
    )
).map(" ".join)
CELL = st.none() | st.text() | WORDS
PART = st.sampled_from([None, "sentence", "item", "table row", "heading", "code"])


@given(
    st.lists(st.tuples(st.text() | WORDS | st.just("He is."), CELL, CELL, PART, CELL), max_size=3)
)
def test_the_stage_gives_a_row_for_any_row(rows):
    stage = Screen(is_bare=False)
    schema = pa.schema([(name, pa.string()) for name in stage.reads])
    table = pa.Table.from_pylist([dict(zip(stage.reads, r, strict=True)) for r in rows], schema)
    result = stage(table)
    assert (result.schema, result.num_rows) == (stage.writes, len(rows))


def test_real_english_claims_are_hardly_ever_flagged(data):
    lines = (data / "fever-mini" / "dev-1200.jsonl").read_text().splitlines()
    assert sum(bool(screen(json.loads(line)["claim"])[1]) for line in lines) <= 6
