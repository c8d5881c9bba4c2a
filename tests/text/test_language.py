import pytest

from dream.text.language import is_foreign

MENU = "The pasta carbonara is sold for 12 euros."


@pytest.mark.parametrize(
    ("statement", "source", "expected"),
    [
        ("Pasta carbonara costs 14 euros.", MENU, False),
        ("Pasta carbonara costs 14 euros.", "| Pasta carbonara | 12 euros |", False),
        ("Die Pasta carbonara kostet bei uns nur vierzehn Euro.", MENU, True),
        ("The pasta is cheap.", "La pasta alla carbonara costa soltanto dodici euro.", True),
    ],
)
def test_words_borrowed_from_the_source_make_no_claim_foreign(statement, source, expected):
    assert is_foreign({"statement": statement, "evidence": [{"text": source}]}) == expected
