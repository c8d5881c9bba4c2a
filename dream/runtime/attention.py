"""Attention over texts that are laid end to end, with DeBERTa's scores of distances.

The library projects its whole table of position buckets in every layer of every call, scores each
token against all of it, and gathers what it needs. With a row for each distance, the scores of all
pairs are a view of one product.
"""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dream.runtime.batching import to_device

# To be met by the queries, and by the keys: (heads, head size, distances) each.
Positions = tuple[Tensor, Tensor]

# A CPU reads each text alone, so that none feels its neighbours by even a rounding error, which
# 8-bit layers would magnify. A GPU needs them all at once.
_ONE_BY_ONE = {"cpu"}


class Tokens:
    """Some or all tokens of each text in a batch. Worked out on the host, so that no GPU waits."""

    def __init__(self, masks: list[np.ndarray], device: torch.device) -> None:
        """A mask has a value for every token of its text: whether it is one of these."""
        self._masks, self.device = masks, device
        self.counts = [int(mask.sum()) for mask in masks]
        self._is_real = np.arange(max(self.counts)) < np.array(self.counts)[:, None]

    @classmethod
    def whole(cls, lengths: list[int], device: torch.device) -> "Tokens":
        return cls([np.ones(length, bool) for length in lengths], device)

    def firsts(self) -> "Tokens":
        return Tokens([np.arange(len(mask)) == 0 for mask in self._masks], self.device)

    @cached_property
    def rows(self) -> Tensor:
        """Where each stands among the tokens of all the texts."""
        return to_device(np.flatnonzero(np.concatenate(self._masks)), self.device)

    @cached_property
    def places(self) -> Tensor:
        """Where each stands in its own text."""
        return to_device(np.concatenate(list(map(np.flatnonzero, self._masks))), self.device)

    @cached_property
    def is_padding(self) -> Tensor:
        return to_device(~self._is_real, self.device)

    def padded(self, values: Tensor) -> Tensor:
        """(tokens, ...) -> (texts, most tokens, ...). A text is filled up with its last value."""
        return values[self._spread]

    def unpadded(self, values: Tensor) -> Tensor:
        return values.flatten(0, 1)[self._real]

    @cached_property
    def _spread(self) -> Tensor:
        return to_device(self._is_real.cumsum().reshape(self._is_real.shape) - 1, self.device)

    @cached_property
    def _real(self) -> Tensor:
        return to_device(np.flatnonzero(self._is_real), self.device)


def attend(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    askers: Tokens,
    tokens: Tokens,
    positions: Positions | None,
    scale: float,
    dropout: float,
) -> Tensor:
    """(askers, heads, head size), and (tokens, heads, head size) twice -> as the queries"""

    def context(q: Tensor, k: Tensor, v: Tensor, places: Tensor, hidden: Tensor | None) -> Tensor:
        """(texts, tokens, heads, head size) each, and the keys that are `hidden`."""
        q, k, v = (each.transpose(1, 2) for each in (q, k, v))
        mask = None if hidden is None else ~hidden
        if positions:
            mask = _position_scores(q, k, positions, None if askers is tokens else places)
            if hidden is not None:  # half the lowest value, so that adding a score cannot overflow
                mask.masked_fill_(hidden, torch.finfo(mask.dtype).min / 2)
        attended = functional.scaled_dot_product_attention(q, k, v, mask, dropout, scale=scale)
        return attended.transpose(1, 2)

    sides = ((askers, queries), (tokens, keys), (tokens, values), (askers, askers.places))
    if queries.device.type in _ONE_BY_ONE:
        texts = zip(*(each[None].split(side.counts, dim=1) for side, each in sides), strict=True)
        return torch.cat([context(q, k, v, places, None)[0] for q, k, v, places in texts])
    q, k, v, places = (side.padded(each) for side, each in sides)
    # Padding is hidden as a key only: a wholly masked row may give NaN in a 16-bit kernel.
    return askers.unpadded(context(q, k, v, places, tokens.is_padding[:, None, None]))


def embedded_distances(encoder: Any, tokens: int) -> Tensor:
    """(distances, hidden): those from 1 - `tokens` to `tokens` - 1, of a DeBERTa's `encoder`."""
    table = encoder.get_rel_embedding()
    buckets = encoder.get_rel_pos(table.new_empty(1, tokens, 1))[0, :, 0]
    rows = torch.cat([-buckets[1:].flip(0), buckets]) + len(table) // 2
    return table[rows.clamp(0, len(table) - 1)]


def project_positions(attention: Any, distances: Tensor, heads: int, scale: float) -> Positions:
    to_keys, to_queries = (
        (scale * projected).unflatten(1, (heads, -1)).permute(1, 2, 0).contiguous()
        for projected in (attention.key_proj(distances.flip(0)), attention.query_proj(distances))
    )
    return to_keys, to_queries


def _position_scores(
    queries: Tensor, keys: Tensor, positions: Positions, places: Tensor | None
) -> Tensor:
    """(..., heads, queries, keys). Queries that are not all tokens have `places`."""
    length = keys.shape[-2]
    first = _by_distance(queries, positions[0], length)
    second = _by_pair(_by_distance(keys, positions[1], length)).mT
    if places is None:
        return (_by_pair(first) + second).contiguous()
    places = places[..., None, :, None]
    distances = torch.arange(length - 1, 2 * length - 1, device=places.device) - places
    shape = (*queries.shape[:-1], length)
    return first.gather(-1, distances.expand(shape)) + second.gather(-2, places.expand(shape))


def _by_distance(content: Tensor, positions: Tensor, length: int) -> Tensor:
    """(..., heads, tokens, head size) -> (..., heads, tokens, distances in a text of `length`)"""
    middle, by_head = positions.shape[2] // 2, content.movedim(-3, 0)
    scores = torch.bmm(
        by_head.flatten(1, -2), positions[..., middle - length + 1 : middle + length]
    )
    return scores.unflatten(1, by_head.shape[1:-1]).movedim(0, -3)


def _by_pair(scores: Tensor) -> Tensor:
    """[..., i, j] is token i against the distance j - i: each row starts one further left."""
    *others, tokens, width = scores.shape
    strides = (*scores.stride()[:-2], width - 1, 1)
    return scores.as_strided((*others, tokens, tokens), strides, tokens - 1)
