"""Ways to combine evidence, as heads over the verifier's frozen encoder. KGAT's is in `kernels`.

An example's `encoded` lists the stored states of its passages, best sentence first. With
`residual`, a head corrects the logits of the first, as the graph network does those of its passage.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn

from dream.baselines.networks.base import Network, masked_softmax
from dream.labels import LABELS
from dream.training.examples import Example
from dream.verification.states import Encoded, NodeStates, from_stored

_DROPOUT = 0.1
_REASONING_LAYERS = 2

# For each claim, its passages.
Batch = list[list[Encoded]]


def decision(input_size: int, size: int, residual: bool) -> nn.Sequential:
    """The MLP that the graph network ends in too."""
    last = nn.Linear(size, len(LABELS))
    if residual:
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(input_size, size), nn.Tanh(), last)


def scorer(input_size: int, size: int) -> nn.Sequential:
    """An attention score. A softmax follows, which would cancel a last bias."""
    return nn.Sequential(nn.Linear(input_size, size), nn.Tanh(), nn.Linear(size, 1, bias=False))


def _mean(words: NodeStates) -> torch.Tensor:
    return words.states.sum(dim=0) / max(len(words.states), 1)


class _Head(Network):
    def forward(self, batch: Sequence[Example]) -> torch.Tensor:
        claims = [[from_stored(stored) for stored in example["encoded"]] for example in batch]
        logits = self.combine(claims).float()
        if self.shape["residual"]:
            logits = logits + torch.stack([first.logits for first, *_ in claims]).to(self.device)
        return logits

    @abstractmethod
    def combine(self, claims: Batch) -> torch.Tensor:
        """(batch, 3)"""

    def gather(
        self, claims: Batch, vector: Callable[[Encoded], torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """(batch, sentences, ...) and its mask, (batch, sentences)"""
        return self.padded([torch.stack(list(map(vector, passages))) for passages in claims])


class ConcatenationHead(_Head):
    """Nie et al. (2019): the sentences are one text, in the selector's order."""

    def __init__(self, vectors: None = None, **shape: Any) -> None:
        super().__init__(**shape)
        self.decision = decision(shape["hidden_size"], shape["size"], shape["residual"])

    def combine(self, claims: Batch) -> torch.Tensor:
        return self.decision(self.gather(claims, lambda passage: passage.summary)[0][:, 0])


class AggregationHead(_Head):
    """Yoneda et al. (2018): a verdict for each sentence, then an MLP on the verdicts by rank."""

    def __init__(self, vectors: None = None, **shape: Any) -> None:
        super().__init__(**shape)
        self.verdict = decision(shape["hidden_size"], shape["size"], shape["residual"])
        self.decision = decision(shape["sentences"] * len(LABELS), shape["size"], shape["residual"])

    def combine(self, claims: Batch) -> torch.Tensor:
        slots = self.shape["sentences"]
        claims = [passages[:slots] for passages in claims]
        summaries, is_sentence = self.gather(claims, lambda passage: passage.summary)
        corrections = logits = self.verdict(summaries)
        if self.shape["residual"]:
            logits = logits + self.gather(claims, lambda passage: passage.logits)[0]
        verdicts = logits.softmax(dim=-1) * is_sentence[..., None]
        verdicts = nn.functional.pad(verdicts, (0, 0, 0, slots - verdicts.shape[1]))
        # The first verdict is what `forward` starts from, so its correction counts there too.
        return self.decision(verdicts.flatten(1)) + corrections[:, 0] * self.shape["residual"]


class PoolingHead(_Head):
    """Hanselowski et al. (2018): sentences weighted by likeness to the claim, then mean and max."""

    def __init__(self, vectors: None = None, **shape: Any) -> None:
        super().__init__(**shape)
        self.likeness = nn.Linear(shape["hidden_size"], shape["size"])
        self.decision = decision(2 * shape["hidden_size"], shape["size"], shape["residual"])

    def combine(self, claims: Batch) -> torch.Tensor:
        summaries, is_sentence = self.gather(claims, lambda passage: passage.summary)
        claim, _ = self.gather(claims, lambda passage: _mean(passage.claim))
        sentence, _ = self.gather(claims, lambda passage: _mean(passage.evidence))
        weights = torch.cosine_similarity(self.likeness(claim), self.likeness(sentence), dim=-1)
        weighted, is_sentence = summaries * weights[..., None], is_sentence[..., None]
        mean = weighted.sum(dim=1) / is_sentence.sum(dim=1)
        largest = weighted.masked_fill(~is_sentence, -torch.inf).amax(dim=1)
        return self.decision(torch.cat([mean, largest], dim=-1))


class SentenceGraphHead(_Head):
    """GEAR (Zhou et al. 2019): attention in a full graph of sentences, then from the claim."""

    def __init__(self, vectors: None = None, **shape: Any) -> None:
        super().__init__(**shape)
        hidden_size, size = shape["hidden_size"], shape["size"]
        self.reasoning = nn.ModuleList(
            scorer(2 * hidden_size, size) for _ in range(_REASONING_LAYERS)
        )
        self.aggregator = scorer(2 * hidden_size, size)
        self.decision = decision(hidden_size, size, shape["residual"])

    def combine(self, claims: Batch) -> torch.Tensor:
        nodes, is_node = self.gather(claims, lambda passage: passage.summary)
        for layer in self.reasoning:
            # (batch, nodes, nodes, 2 * hidden)
            edges = torch.cat(torch.broadcast_tensors(nodes[:, :, None], nodes[:, None]), dim=-1)
            nodes = masked_softmax(layer(edges)[..., 0], is_node[:, None]) @ nodes
        claim = self.gather(claims, lambda passage: _mean(passage.claim))[0][:, :1]
        scores = self.aggregator(torch.cat([claim.expand_as(nodes), nodes], dim=-1))[..., 0]
        return self.decision((masked_softmax(scores, is_node)[..., None] * nodes).sum(dim=1))
