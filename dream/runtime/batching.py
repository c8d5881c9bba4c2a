"""Batches of similar length, sized by their tokens and not by their rows."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# A CPU gains nothing from larger batches, and loses its cache; a GPU needs them to be busy.
_TOKENS_PER_BATCH = {"cpu": 512, "cuda": 16384}


def token_budget(device_type: str, setting: int | None = None) -> int:
    """The tokens in a batch: `setting` if there is one, else what suits the device."""
    return setting or _TOKENS_PER_BATCH[device_type]


def token_batches(lengths: Sequence[int], max_tokens: int) -> list[list[int]]:
    """Positions in `lengths`, longest first, in batches that pad to at most `max_tokens`.

    An item that is longer than that gets a batch of its own.
    """
    batches: list[list[int]] = []
    for position in sorted(range(len(lengths)), key=lambda position: -lengths[position]):
        if batches and (len(batches[-1]) + 1) * lengths[batches[-1][0]] <= max_tokens:
            batches[-1].append(position)
        else:
            batches.append([position])
    return batches


def map_in_batches(
    function: Callable[[list[Item]], Iterable[Result]],
    items: Sequence[Item],
    lengths: Sequence[int],
    max_tokens: int,
) -> list[Result]:
    """`function`'s result for each item, in the items' order.

    A batch that does not fit in the GPU's memory is halved until it does.
    """
    results: dict[int, Result] = {}
    for positions in token_batches(lengths, max_tokens):
        batch = [items[position] for position in positions]
        results.update(zip(positions, _halving(function, batch), strict=True))
    return [results[position] for position in range(len(items))]


def _halving(function: Callable[[list[Item]], Iterable[Result]], batch: list[Item]) -> list[Result]:
    import torch

    try:
        return list(function(batch))
    except torch.OutOfMemoryError:
        if len(batch) == 1:
            raise
    # Outside the handler, whose traceback keeps the failed batch's tensors alive.
    torch.cuda.empty_cache()
    half = len(batch) // 2
    return _halving(function, batch[:half]) + _halving(function, batch[half:])
