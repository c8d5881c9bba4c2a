import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dream.config.training import LoopSettings, TrainSettings
from dream.runtime.location import Location
from dream.training.examples import write_examples
from dream.training.order import count_steps, training_batches, validation_batches
from dream.training.split import validation_rows


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    rows = [{"number": number, "length": number % 10} for number in range(95)]
    return write_examples(rows, Location.of(tmp_path_factory.mktemp("examples")), shard_rows=10)


def numbers(batches):
    return [row["number"] for batch in batches for row in batch]


@settings(max_examples=15)
@given(st.integers(1, 40), st.integers(0, 9), st.integers(0, 30))
def test_each_epoch_has_every_example_and_any_step_can_be_resumed(examples, size, seed, skip):
    loop = LoopSettings(epochs=2, batch_size=size)
    batches = list(training_batches(examples, loop, seed))
    first, second = numbers(batches)[:95], numbers(batches)[95:]
    assert len(batches) == count_steps(examples, loop, seed)
    assert sorted(first) == sorted(second) == list(range(95)) and first != second
    assert list(training_batches(examples, loop, seed, skip)) == batches[skip:]


def test_a_batch_holds_similar_lengths(examples):
    for batch in training_batches(examples, LoopSettings(batch_size=3), seed=0):
        assert max(row["length"] for row in batch) - min(row["length"] for row in batch) <= 2


def test_workers_share_the_validation_examples(examples):
    shares = [numbers(validation_batches(examples, 4, rank, 3)) for rank in range(3)]
    assert sorted(number for share in shares for number in share) == list(range(95))


@given(st.lists(st.lists(st.sampled_from("abcdefghijklmnop"), max_size=2), max_size=30))
def test_no_page_is_on_both_sides_of_the_split(pages):
    held_out = validation_rows(pages, TrainSettings(validation_share=0.3))
    sides = [
        {page for row, named in enumerate(pages) if (row in held_out) is side for page in named}
        for side in (True, False)
    ]
    assert not sides[0] & sides[1]
    assert not pages or len(held_out) < len(pages)


def test_the_split_holds_out_its_share():
    pages = [[f"page {row // 4}"] for row in range(1000)]
    assert len(validation_rows(pages, TrainSettings(validation_share=0.1))) == 100
