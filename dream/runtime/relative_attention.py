"""DeBERTa's scores of tokens against their distances, for every way in which the model is run.

The library scores each token against the whole table of position buckets, and gathers what it
needs. With a row for each distance, the scores of all pairs are a view of one product.
"""

from typing import Any

import torch
from torch import Tensor

# To be met by the queries, and by the keys: (heads, head size, distances) each.
Positions = tuple[Tensor, Tensor]


def has_shared_relative_attention(config: Any) -> bool:
    """Whether this is a DeBERTa of the kind that versions 2 and 3 are published as."""
    return (
        config.model_type == "deberta-v2"
        and getattr(config, "relative_attention", False)
        and getattr(config, "share_att_key", False)
        and sorted(config.pos_att_type or []) == ["c2p", "p2c"]
    )


def distance_rows(buckets: Tensor, table_rows: int) -> Tensor:
    """From the buckets of the distances 0 to n - 1, the table's rows for 1 - n to n - 1."""
    rows = torch.cat([-buckets[1:].flip(0), buckets]) + table_rows // 2
    return rows.clamp(0, table_rows - 1)


def embedded_distances(encoder: Any, tokens: int) -> Tensor:
    """(distances, hidden), for texts of up to `tokens`."""
    table = encoder.get_rel_embedding()
    buckets = encoder.get_rel_pos(table.new_empty(1, tokens, 1))[0, :, 0]
    return table[distance_rows(buckets, len(table))]


def project_positions(attention: Any, distances: Tensor, heads: int, scale: float = 1) -> Positions:
    to_keys, to_queries = (
        (scale * projected).unflatten(1, (heads, -1)).permute(1, 2, 0).contiguous()
        for projected in (attention.key_proj(distances.flip(0)), attention.query_proj(distances))
    )
    return to_keys, to_queries


def position_scores(queries: Tensor, keys: Tensor, positions: Positions) -> tuple[Tensor, Tensor]:
    """(..., heads, tokens, head size) each -> two terms of (..., heads, tokens, tokens)"""
    return _by_pair(queries, positions[0]), _by_pair(keys, positions[1]).mT


def _by_pair(content: Tensor, positions: Tensor) -> Tensor:
    """[..., h, i, j] is token i against the position j - i."""
    *batch, heads, tokens, _ = content.shape
    middle, width = positions.shape[2] // 2, 2 * tokens - 1
    # (heads, batch * tokens, width)
    scores = torch.bmm(
        content.movedim(-3, 0).flatten(1, -2),
        positions[:, :, middle - tokens + 1 : middle + tokens],
    )
    # Each row starts one column further left than the row above.
    strides = (*[tokens * width] * len(batch), scores.stride(0), width - 1, 1)
    return scores.as_strided((*batch, heads, tokens, tokens), strides, tokens - 1)
