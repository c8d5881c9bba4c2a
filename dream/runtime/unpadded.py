"""Runs a BERT, RoBERTa or DeBERTa classifier over texts laid end to end, with no padding.

Linear layers see all the tokens at once, and the last layer may update only some of them.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dream.runtime.attention import Tokens, attend, embedded_distances, project_positions
from dream.runtime.batching import to_device
from dream.runtime.int8 import Int8Linear, has_onednn

Linear = Callable[[Tensor], Tensor]
MakeLinear = Callable[[Tensor, Tensor], Linear]

_SMALLEST_HIDDEN_SIZE = 256


def is_known(model: Any, tokenizer: Any) -> bool:
    """Whether `UnpaddedClassifier` can run it. Of DeBERTas, those as published in version 3."""
    config = model.config
    if config.model_type == "deberta-v2":
        fits = (
            getattr(config, "relative_attention", False)
            and getattr(config, "share_att_key", False)
            and sorted(config.pos_att_type or []) == ["c2p", "p2c"]
            and not model.base_model.encoder.conv
        )
    else:
        fits = config.model_type in ("bert", "roberta", "xlm-roberta") and not config.is_decoder
    return fits and tokenizer.padding_side == "right"


def gains_from_int8(model: Any, tokenizer: Any) -> bool:
    """Whether it can be run with 8-bit layers where it lies, and would be faster."""
    is_wide = model.config.hidden_size >= _SMALLEST_HIDDEN_SIZE
    return is_known(model, tokenizer) and has_onednn(model.device) and is_wide


class UnpaddedClassifier:
    """With no `linear` it calls the modules of `model`, and so can train them.

    Otherwise it takes over the layers for inference, and `model` cannot be used afterwards. On
    the way to 8 bits, weights of any float type are widened to float32 one layer at a time.
    """

    @torch.no_grad()
    def __init__(self, model: Any, max_tokens: int, linear: MakeLinear | None = Int8Linear) -> None:
        encoder = model.base_model.encoder
        self._model, layers = model, list(encoder.layer)
        self._has_distances, self._is_fixed = model.config.model_type == "deberta-v2", bool(linear)
        if linear:
            del encoder.layer
        if is_widened := linear is Int8Linear:
            model.set_input_embeddings(_StoredEmbedding(model.get_input_embeddings()))
            model.float()
        distances = self._distances(max_tokens) if linear else None
        self._layers: list[_Layer] = []
        while layers:
            layer = layers.pop(0).float() if is_widened else layers.pop(0)
            self._layers.append(_Layer(layer, model.config.num_attention_heads, linear, distances))

    def __call__(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """The logits, for inputs that are padded on the right and still on the CPU."""
        states, tokens = self.embedded(inputs)
        return self.logits(self.last_states(states, tokens, tokens.firsts()), tokens)

    def embedded(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tokens]:
        """(tokens, hidden)"""
        device = self._model.device
        tokens = Tokens.whole(inputs["attention_mask"].numpy().sum(axis=1).tolist(), device)
        names = inputs.keys() & {"input_ids", "token_type_ids"}
        there = {name: to_device(np.asarray(inputs[name]), device) for name in names}
        return tokens.unpadded(self._model.base_model.embeddings(**there)), tokens

    def states(
        self, states: Tensor, tokens: Tokens, chosen: Tokens, start: int = 0
    ) -> Iterator[Tensor]:
        """Those after `start` layers, as given, and then those after each further layer.

        The last layer changes only the `chosen` tokens, since no later one reads the others.
        """
        yield states
        distances = None if self._is_fixed else self._distances(max(tokens.counts))
        for layer in self._layers[start:-1]:
            yield (states := layer(states, tokens, tokens, distances))
        yield self._layers[-1](states, chosen, tokens, distances)

    def last_states(self, states: Tensor, tokens: Tokens, chosen: Tokens) -> Tensor:
        return deque(self.states(states, tokens, chosen), maxlen=1)[0]

    def logits(self, states: Tensor, tokens: Tokens) -> Tensor:
        firsts = states[tokens.firsts().rows, None]  # (texts, 1, hidden)
        pooler = getattr(self._model, "pooler", None) or self._model.base_model.pooler
        if not pooler:
            return self._model.classifier(firsts)
        return self._model.classifier(self._model.dropout(pooler(firsts)))

    def _distances(self, tokens: int) -> Tensor | None:
        encoder = self._model.base_model.encoder
        return embedded_distances(encoder, tokens) if self._has_distances else None


class _StoredEmbedding(nn.Module):
    """Leaves the table of words, which can be most of a model, in its memory-mapped file."""

    def __init__(self, original: nn.Embedding) -> None:
        super().__init__()
        self._table = original.weight.detach()

    def forward(self, ids: Tensor) -> Tensor:
        return self._table[ids].float()


class _Layer:
    def __init__(self, layer: Any, heads: int, make: MakeLinear | None, fixed: Tensor | None):
        """The `fixed` distances are projected once and for all."""

        def linear(*parts: Any) -> Linear:
            if not make:
                return lambda inputs: torch.cat([part(inputs) for part in parts], dim=-1)
            return make(torch.cat([p.weight for p in parts]), torch.cat([p.bias for p in parts]))

        attention, after = layer.attention.self, layer.attention.output
        suffix = "_proj" if hasattr(attention, "query_proj") else ""
        query, key, value = (getattr(attention, n + suffix) for n in ("query", "key", "value"))
        self._query, self._key_and_value = linear(query), linear(key, value)
        self._mix, self._first_norm = linear(after.dense), after.LayerNorm
        self._widen = linear(layer.intermediate.dense)
        self._activate = layer.intermediate.intermediate_act_fn
        self._narrow, self._second_norm = linear(layer.output.dense), layer.output.LayerNorm
        self._drop, self._drop_weights = after.dropout, attention.dropout
        self._heads, self._scale = (
            heads,
            ((3 if suffix else 1) * query.out_features / heads) ** -0.5,
        )
        self._attention = None if make else attention
        self._positions = None
        if fixed is not None:
            self._positions = project_positions(attention, fixed, heads, self._scale)

    def __call__(
        self, states: Tensor, chosen: Tokens, tokens: Tokens, distances: Tensor | None
    ) -> Tensor:
        """(tokens, hidden) -> the same"""
        own, positions = states if chosen is tokens else states[chosen.rows], self._positions
        if distances is not None:
            positions = project_positions(self._attention, distances, self._heads, self._scale)
        queries = self._query(own).unflatten(1, (self._heads, -1))
        keys, values = self._key_and_value(states).unflatten(1, (2, self._heads, -1)).unbind(1)
        dropout = self._drop_weights.p * self._drop_weights.training
        context = attend(queries, keys, values, chosen, tokens, positions, self._scale, dropout)
        own = self._first_norm(own + self._drop(self._mix(context.flatten(1))))
        own = self._second_norm(own + self._drop(self._narrow(self._activate(self._widen(own)))))
        return own if chosen is tokens else states.index_copy(0, chosen.rows, own.to(states.dtype))
