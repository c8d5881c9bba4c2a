import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dream.runtime.batching import map_in_batches, token_batches


@given(st.lists(st.integers(1, 300)), st.integers(1, 600))
def test_every_item_is_in_one_batch_that_fits(lengths, max_tokens):
    batches = token_batches(lengths, max_tokens)
    assert sorted(position for batch in batches for position in batch) == list(range(len(lengths)))
    for batch in batches:
        assert len(batch) == 1 or len(batch) * max(lengths[p] for p in batch) <= max_tokens


def test_a_batch_is_halved_until_it_fits_in_memory():
    def double(batch):
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return [2 * item for item in batch]

    items = [3, 1, 4, 1, 5, 9, 2]
    assert map_in_batches(double, items, items, 1000) == [6, 2, 8, 2, 10, 18, 4]


def test_one_item_that_does_not_fit_is_an_error():
    def fail(batch):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        map_in_batches(fail, [1, 2], [1, 1], 10)
