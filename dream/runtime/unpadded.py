"""Runs a BERT, RoBERTa or DeBERTa classifier over texts laid end to end, with no padding.

Linear layers see all the tokens at once, and attention sees one text at a time. So no text's result
depends on its neighbours by even a rounding error, which 8-bit layers would magnify.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from dream.runtime.int8 import Int8Linear, has_onednn
from dream.runtime.relative_attention import (
    embedded_distances,
    has_shared_relative_attention,
    position_scores,
    project_positions,
)

Linear = Callable[[Tensor], Tensor]
MakeLinear = Callable[[Tensor, Tensor], Linear]

_SMALLEST_HIDDEN_SIZE = 256


def gains_from_int8(model: Any, tokenizer: Any) -> bool:
    """Whether `UnpaddedClassifier` can run the model where it lies, and would be faster."""
    config = model.config
    if config.model_type in ("bert", "roberta", "xlm-roberta"):
        is_known = not config.is_decoder
    else:
        is_known = has_shared_relative_attention(config) and not model.base_model.encoder.conv
    return (
        is_known
        and has_onednn(model.device)
        and config.hidden_size >= _SMALLEST_HIDDEN_SIZE
        and tokenizer.padding_side == "right"
    )


class UnpaddedClassifier:
    """Takes over the layers of `model`, which cannot be used afterwards.

    Its weights may be of any float type. They are widened to float32 one layer at a time.
    """

    @torch.no_grad()
    def __init__(self, model: Any, max_tokens: int, linear: MakeLinear = Int8Linear) -> None:
        encoder = model.base_model.encoder
        layers = list(encoder.layer)
        del encoder.layer
        model.set_input_embeddings(_StoredEmbedding(model.get_input_embeddings()))
        self._model = model.float()
        positions = None
        if model.config.model_type == "deberta-v2":
            positions = embedded_distances(encoder, max_tokens)
        heads = model.config.num_attention_heads
        self._layers: list[_Layer] = []
        while layers:
            self._layers.append(_Layer(layers.pop(0).float(), heads, positions, linear))

    def __call__(
        self, inputs: Mapping[str, Tensor], *, with_states: bool = False
    ) -> tuple[Tensor, list[Tensor]]:
        """For inputs padded on the right: the logits, and if asked each text's (tokens, hidden)."""
        states, lengths, firsts = self._embedded(inputs)
        for layer in self._layers[:-1]:
            states = layer(states, lengths)
        if with_states:
            states = self._layers[-1](states, lengths)
            return self._head(states[firsts]), list(states.split(lengths))
        return self._head(self._layers[-1](states, lengths, only=firsts)), []

    def tapped(
        self, inputs: Mapping[str, Tensor], depths: Sequence[int], is_wanted: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """The logits, and each text's (depths, tokens, hidden): its states after so many layers.

        The last layer is finished only for first tokens, and for those that `is_wanted` marks
        among the tokens of all the texts. Other tokens keep their state from the layer before.
        """
        states, lengths, firsts = self._embedded(inputs)
        kept = {}
        for depth, layer in enumerate(self._layers[:-1], 1):
            states = layer(states, lengths)
            if depth in depths:
                kept[depth] = states
        only = is_wanted.index_fill(0, firsts, True).nonzero()[:, 0]
        last = states.index_copy(0, only, self._layers[-1](states, lengths, only=only))
        taps = torch.stack([kept.get(depth, last) for depth in depths])
        return self._head(last[firsts]), list(taps.split(lengths, dim=1))

    def _embedded(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, list[int], Tensor]:
        """(tokens, hidden), each text's length, and the row of its first token."""
        is_token = inputs["attention_mask"].bool()
        embedded = self._model.base_model.embeddings(
            input_ids=inputs["input_ids"], token_type_ids=inputs.get("token_type_ids")
        )
        counts = is_token.sum(dim=1)
        return embedded[is_token], counts.tolist(), counts.cumsum(dim=0) - counts

    def _head(self, first_states: Tensor) -> Tensor:
        states = first_states[:, None]  # (texts, 1, hidden)
        pooler = getattr(self._model, "pooler", None) or self._model.base_model.pooler
        return self._model.classifier(pooler(states) if pooler else states)


class _StoredEmbedding(nn.Module):
    """Leaves the table of words, which can be most of a model, in its memory-mapped file."""

    def __init__(self, original: nn.Embedding) -> None:
        super().__init__()
        self._table = original.weight.detach()

    def forward(self, ids: Tensor) -> Tensor:
        return self._table[ids].float()


class _Layer:
    def __init__(self, layer: Any, heads: int, positions: Tensor | None, make: MakeLinear) -> None:
        def linear(*parts: nn.Linear) -> Linear:
            return make(torch.cat([p.weight for p in parts]), torch.cat([p.bias for p in parts]))

        attention, after = layer.attention.self, layer.attention.output
        suffix = "" if positions is None else "_proj"
        query, key, value = (getattr(attention, n + suffix) for n in ("query", "key", "value"))
        self._heads, self._project = heads, linear(query, key, value)
        self._mix, self._first_norm = linear(after.dense), after.LayerNorm
        self._widen = linear(layer.intermediate.dense)
        self._activate = layer.intermediate.intermediate_act_fn
        self._narrow, self._second_norm = linear(layer.output.dense), layer.output.LayerNorm
        self._scale = ((1 if positions is None else 3) * query.out_features / heads) ** -0.5
        self._positions = None
        if positions is not None:
            self._positions = project_positions(attention, positions, heads, self._scale)

    def __call__(self, states: Tensor, lengths: list[int], only: Tensor | None = None) -> Tensor:
        """(tokens, hidden) -> the same, or the rows in `only`"""
        # (3, heads, tokens, head size)
        projected = self._project(states).unflatten(1, (3, self._heads, -1)).permute(1, 2, 0, 3)
        context = torch.cat([self._attend(*text) for text in projected.split(lengths, dim=2)])
        if only is not None:
            states, context = states[only], context[only]
        states = self._first_norm(self._mix(context.flatten(1)).add_(states))
        return self._second_norm(self._narrow(self._activate(self._widen(states))).add_(states))

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """One text: (heads, tokens, head size) each -> (tokens, heads, head size)"""
        scores = torch.bmm(queries, keys.mT.contiguous()).mul_(self._scale)
        if self._positions:
            first, second = position_scores(queries, keys, self._positions)
            scores.add_(first).add_(second)
        return torch.bmm(scores.softmax(dim=-1), values).transpose(0, 1)
