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

    lengths = np.array([len(row["input_ids"]) for row in rows])
    is_token = np.arange(lengths.max()) < lengths[:, None]
    if tokenizer.padding_side == "left":
        is_token = is_token[:, ::-1]
    inputs = {"attention_mask": is_token.astype(np.int64)}
    fillers = {"input_ids": tokenizer.pad_token_id, "token_type_ids": tokenizer.pad_token_type_id}
    for name in fillers.keys() & rows[0].keys():
        inputs[name] = np.full(is_token.shape, fillers[name], np.int64)
        inputs[name][is_token] = [value for row in rows for value in row[name]]
    return {name: to_device(array, device) for name, array in inputs.items()}


def padded(arrays: Sequence[np.ndarray], device: torch.device) -> torch.Tensor:
    """Stacked, with zeros to fill them up. No axis is empty, so that each has a maximum."""
    shape = np.max([array.shape for array in arrays], axis=0).clip(min=1)
    whole = np.zeros((len(arrays), *shape), np.float32)
    for row, array in zip(whole, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return to_device(whole, device)


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """The copy does not wait for a GPU, which may still be at the batch before."""
    import torch

    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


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


def collect(
    function: Callable[[list[Item]], Sequence[torch.Tensor]],
    items: Sequence[Item],
    lengths: Sequence[int],
    max_tokens: int,
) -> list[list[np.ndarray]]:
    """Each item's row, as float32, of every tensor that `function` gives for its batch.

    All batches are launched, and then fetched in one transfer. So a GPU is waited for once.
    """
    import torch

    launched: list[torch.Tensor] = []

    def launch(batch: list[Item]) -> list[tuple[slice, int]]:
        first = len(launched)
        launched.extend(function(batch))
        return [(slice(first, len(launched)), row) for row in range(len(batch))]

    with torch.inference_mode():
        if not (places := map_in_batches(launch, items, lengths, max_tokens)):
            return []
        whole = torch.cat([tensor.flatten().float() for tensor in launched]).cpu()
    parts = whole.split([tensor.numel() for tensor in launched])
    arrays = [part.numpy().reshape(own.shape) for part, own in zip(parts, launched, strict=True)]
    return [[array[row] for array in arrays[own]] for own, row in places]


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
