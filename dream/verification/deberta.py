"""DeBERTa's attention, with the same output for less work.

The library projects the whole table of relative positions in every layer of every call, and scores
each token against all of it. A batch uses only the distances that fit in its length, and at
inference the projections are constant.
"""

from typing import Any

import torch
from torch import nn

from dream.runtime.unpadded import has_shared_relative_attention


class _SlicedAttention(nn.Module):
    """Takes over the layers of a `DisentangledSelfAttention`, so checkpoints keep their keys."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        for name, module in original.named_children():
            self.add_module(name, module)
        self.heads, self.span = original.num_attention_heads, original.pos_ebd_size
        self.train(original.training)
        # The projections of the whole table, once the weights can no longer change.
        self.fixed_positions: tuple[torch.Tensor, torch.Tensor] | None = None

    def project_positions(self, table: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(positions, hidden) -> queries and keys, each (heads, positions, head size)"""
        return self._split(self.query_proj(table)), self._split(self.key_proj(table))

    def _split(self, states: torch.Tensor) -> torch.Tensor:
        return states.unflatten(-1, (self.heads, -1)).transpose(-2, -3)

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
        batch, heads, tokens, head_size = queries.shape
        # A bucket's number is never larger than the distance that it stands for.
        first, last = max(self.span - tokens + 1, 0), min(self.span + tokens, 2 * self.span)
        if self.fixed_positions:
            position_queries, position_keys = (t[:, first:last] for t in self.fixed_positions)
        else:
            table = self.pos_dropout(rel_embeddings[first:last])
            position_queries, position_keys = self.project_positions(table)

        def against(content: torch.Tensor, positions: torch.Tensor, sign: int) -> torch.Tensor:
            rows = (sign * relative_pos + self.span).clamp(0, 2 * self.span - 1) - first
            scores = torch.einsum("bhtd,hpd->bhtp", content, positions)
            return scores.gather(-1, rows.expand(batch, heads, tokens, tokens))

        scale = (3 * head_size) ** -0.5
        # (batch, heads, tokens, tokens)
        bias = against(queries, position_keys, 1) + against(keys, position_queries, -1).mT
        # Half the lowest value, so that adding a score to it cannot overflow.
        bias = (bias * scale).masked_fill_(attention_mask == 0, torch.finfo(bias.dtype).min / 2)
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
def fix_positions(model: Any) -> None:
    """Project the positions once and for all. Call it last: on the final device, for inference."""
    for module in model.modules():
        if isinstance(module, _SlicedAttention):
            table = model.base_model.encoder.get_rel_embedding()
            queries, keys = module.project_positions(table)
            module.fixed_positions = queries.contiguous(), keys.contiguous()


def finish_only_first_token(model: Any) -> None:
    """Skip most of the last layer for every token but [CLS], which alone decides the logits."""
    if model.config.model_type == "deberta-v2" and len(model.base_model.encoder.layer) > 1:
        model.base_model.encoder.layer[-1].attention.output.register_forward_pre_hook(
            lambda _, inputs: tuple(states[:, :1] for states in inputs)
        )
