from dream.config import load_settings
from dream.pipeline.intake import ClaimRows
from dream.pipeline.paragraphs import roll_up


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
