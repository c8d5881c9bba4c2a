import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dream.errors import InputError
from dream.srl.frames import Frame, Span
from dream.srl.propbank import SpanCounts, read_gold, span_f1


@given(st.lists(st.sampled_from(["O", "B-V", "B-ARG0", "I-ARG0", "B-R-ARG1", "I-R-ARG1"])))
def test_any_tags_become_spans_that_survive_a_round_trip(tags):
    frame = Frame.from_tags(0, tags)
    mended = frame.tags(len(tags))
    assert [tag[2:] for tag in mended] == [tag[2:] for tag in tags]
    assert Frame.from_tags(0, mended) == frame


def test_a_stray_inside_tag_starts_a_span():
    spans = Frame.from_tags(1, ["I-ARG0", "O", "I-ARG0", "I-ARG0", "B-ARG0"]).spans
    assert spans == (Span("ARG0", 0, 1), Span("ARG0", 2, 4), Span("ARG0", 4, 5))


def test_only_exact_spans_of_the_same_predicate_count_and_the_verb_does_not():
    gold = Frame.from_tags(1, ["B-ARG0", "B-V", "B-ARG1", "I-ARG1"])
    found = Frame.from_tags(1, ["B-ARG0", "B-V", "B-ARG1", "O"])
    assert SpanCounts.of([found], [gold]) == (1, 2, 2)
    assert SpanCounts.of([found._replace(predicate=2)], [gold]).correct == 0
    assert span_f1([SpanCounts(1, 2, 2), SpanCounts(2, 2, 4)]) == 0.6
    assert span_f1([]) == 0


def test_gold_keeps_verbs_and_finds_a_missing_index(tmp_path):
    verbs = [{"tags": ["B-ARG0", "B-V"]}, {"tags": ["B-V", "O"], "pos": "NN", "index": 0}]
    (tmp_path / "gold.jsonl").write_text(json.dumps({"words": ["Rain", "fell"], "verbs": verbs}))
    [sentence] = read_gold(str(tmp_path / "gold.jsonl"))
    assert [frame.predicate for frame in sentence.frames] == [1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('{"words": ["a"], "verbs": [{"tags": ["B-V", "O"]}]}', "one for each of 1 words"),
        ('{"words": ["a"], "verbs": [{"tags": ["V"]}]}', "'V' is not a tag"),
        ('{"words": ["a"], "verbs": [{"tags": ["O"]}]}', "needs a B-V tag"),
        ('{"words": ["a"], "verbs": [{"tags": ["B-V"], "index": 1}]}', "an `index` into"),
        ('{"words": "a", "verbs": []}', "expected `words`"),
        ('{"words": [', "broken JSON"),
    ],
)
def test_bad_gold_is_named_by_its_row(tmp_path, row, message):
    (tmp_path / "gold.jsonl").write_text(f'{{"words": [], "verbs": []}}\n{row}\n')
    with pytest.raises(InputError, match=f"gold.jsonl, row 2: .*{message}"):
        list(read_gold(str(tmp_path / "gold.jsonl")))
