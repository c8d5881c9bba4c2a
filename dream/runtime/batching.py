"""Batches of similar length, sized by their tokens and not by their rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

if TYPE_CHECKING:
    import torch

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


def pad(
    tokenizer: Any, rows: Sequence[Mapping[str, list[int]]], device: torch.device
) -> dict[str, torch.Tensor]:
    """A model's inputs, padded on the tokenizer's own side: XLNet reads its last position."""
    import torch

    lengths = np.array([len(row["input_ids"]) for row in rows])
    is_token = np.arange(lengths.max()) < lengths[:, None]
    if tokenizer.padding_side == "left":
        is_token = is_token[:, ::-1]
    inputs = {"attention_mask": is_token.astype(np.int64)}
    fillers = {"input_ids": tokenizer.pad_token_id, "token_type_ids": tokenizer.pad_token_type_id}
    for name in fillers.keys() & rows[0].keys():
        inputs[name] = np.full(is_token.shape, fillers[name], np.int64)
        inputs[name][is_token] = [value for row in rows for value in row[name]]
    # The copy does not wait for the GPU, which may still be at the batch before.
    return {name: torch.from_numpy(a).to(device, non_blocking=True) for name, a in inputs.items()}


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
