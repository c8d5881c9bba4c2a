"""DeBERTa's attention, with the same output for less work.

The library projects the whole table of relative positions in every layer of every call, and scores
each token against all of it. A batch uses only the distances that fit in its length, and at
inference the projections are constant.
"""

from typing import Any

import torch
from torch import nn

from dream.runtime.relative_attention import (
    Positions,
    distance_rows,
    embedded_distances,
    has_shared_relative_attention,
    position_scores,
    project_positions,
)


class _SlicedAttention(nn.Module):
    """Takes over the layers of a `DisentangledSelfAttention`, so checkpoints keep their keys."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        for name, module in original.named_children():
            self.add_module(name, module)
        self.heads = original.num_attention_heads
        self.train(original.training)
        # Those of all distances, once the weights can no longer change.
        self.fixed_positions: Positions | None = None

    def _split(self, states: torch.Tensor) -> torch.Tensor:
        return states.unflatten(-1, (self.heads, -1)).transpose(-2, -3)

    def _positions(self, buckets: torch.Tensor, table: torch.Tensor) -> Positions:
        # A bucket's number is never larger than the distance that it stands for.
        first, last = max(len(table) // 2 - len(buckets) + 1, 0), len(table) // 2 + len(buckets)
        rows = distance_rows(buckets, len(table)) - first
        return project_positions(self, self.pos_dropout(table[first:last])[rows], self.heads)

    def forward(
        self,
        hidden_states: torch.Tensor,
        attention_mask: torch.Tensor,
        output_attentions: bool = False,
        *,
        relative_pos: torch.Tensor,
        rel_embeddings: torch.Tensor,
        query_states: None = None,
    ) -> tuple[torch.Tensor, None]:
        # (batch, heads, tokens, head size)
        queries, keys, values = (
            self._split(project(hidden_states))
            for project in (self.query_proj, self.key_proj, self.value_proj)
        )
        positions = self.fixed_positions or self._positions(relative_pos[0, :, 0], rel_embeddings)
        scale = (3 * queries.shape[-1]) ** -0.5
        # (batch, heads, tokens, tokens)
        bias = torch.add(*position_scores(queries, keys, positions)) * scale
        # Padding is hidden as a key only. A wholly masked row may give NaN in a 16-bit kernel.
        is_padding = ~attention_mask.bool().any(dim=-2, keepdim=True)
        # Half the lowest value, so that adding a score to it cannot overflow.
        bias = bias.masked_fill_(is_padding, torch.finfo(bias.dtype).min / 2).contiguous()
        context = nn.functional.scaled_dot_product_attention(
            queries, keys, values, bias, self.dropout.p if self.training else 0.0, scale=scale
        )
        return context.transpose(1, 2).flatten(2), None


def slice_positions(model: Any) -> None:
    """Speed up a DeBERTa v2 or v3, for training or inference. Other models are left as they are."""
    if has_shared_relative_attention(model.config):
        for layer in model.base_model.encoder.layer:
            layer.attention.self = _SlicedAttention(layer.attention.self)


@torch.no_grad()
def fix_positions(model: Any, max_tokens: int) -> None:
    """Project the positions once and for all. Call it last: on the final device, for inference."""
    if has_shared_relative_attention(model.config):
        distances = embedded_distances(model.base_model.encoder, max_tokens)
        for layer in model.base_model.encoder.layer:
            attention = layer.attention.self
            attention.fixed_positions = project_positions(attention, distances, attention.heads)


def finish_only_first_token(model: Any) -> None:
    """Skip most of the last layer for every token but [CLS], which alone decides the logits."""
    if model.config.model_type == "deberta-v2" and len(model.base_model.encoder.layer) > 1:
        model.base_model.encoder.layer[-1].attention.output.register_forward_pre_hook(
            lambda _, inputs: tuple(states[:, :1] for states in inputs)
        )
