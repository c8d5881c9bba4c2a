import pytest

from dream.selection.passage import choose_passage

CLAIM = "The museum opened in 1902 and has a rooftop garden."


def chosen(scored, others=(), count=5, words=110):
    def sentence(line, text, score=None):
        return {"page": "P", "line": line, "text": text, "score": score, "neighbour": score is None}

    found = [[sentence(*each) for each in group] for group in (scored, others)]
    return [s["line"] for s in choose_passage(CLAIM, *found, count, words)]


def test_what_covers_the_rest_of_the_claim_comes_before_a_better_score():
    scored = [
        (0, "The museum opened in 1902.", 9),
        (5, "In 1902 crowds saw the museum open its doors.", 8),
        (9, "A garden covers the rooftop.", -4),
    ]
    assert chosen(scored, count=2, words=5) == [0, 9]


@pytest.mark.parametrize(
    ("word", "twin"),
    [("before", "after"), ("5", "0"), ("20", "-20"), ("thirty", "ninety"), ("1 in 2", "2 in 1")],
)
def test_only_a_true_repeat_takes_no_place(word, twin):
    text = "The old town museum opened its rooftop garden {} winters, say local guides."
    texts = [text.format(word), text.format(word).upper(), text.format(twin)]
    assert chosen([(2 * n, text, 9 - n) for n, text in enumerate(texts)]) == [0, 4]


def test_neighbours_fill_the_passage_as_far_as_it_has_room():
    others = [(3, "Funds came from wool."), (5, "Crowds came at once."), (20, "Far away.")]
    scored = [(4, "The museum opened in 1902.", 9)]
    assert chosen(scored, others) == [4, 3, 5]
    assert chosen(scored, others, words=9) == [4, 3]


def test_an_exception_is_read_with_its_rule_before_any_rival():
    scored = [(4, "The museum has a rooftop garden.", 9), (9, "The museum has a garden.", 8)]
    others = [(3, "Funds came from wool."), (5, "This does not apply in winter.")]
    assert chosen(scored, others, count=1, words=12) == [4, 5]


def test_a_term_is_read_with_its_definition_and_not_with_a_chance_word():
    scored = [(4, "The museum opened its Grounds in 1902.", 9), (9, "Rooftop garden tools.", -4)]
    others = [(0, '"Grounds" means the rooftop garden.'), (1, '"Annex" means the rooftop garden.')]
    assert chosen(scored, others, count=2, words=5) == [4, 0]
