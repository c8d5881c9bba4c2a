"""KGAT's kernel graph attention (Liu et al. 2020), as a head over the verifier's frozen encoder."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from dream.baselines.networks.base import Network, masked_softmax
from dream.baselines.networks.heads import decision, scorer
from dream.training.examples import Example
from dream.verification.states import Encoded, from_stored

# One narrow kernel for exact matches, and twenty that share out the other cosines.
_MEANS = torch.cat([torch.ones(1), torch.linspace(0.95, -0.95, 20)])
_WIDTHS = torch.cat([torch.full((1,), 1e-3), torch.full((20,), 0.1)])
# An empty kernel counts as this much. It keeps the logarithm finite and the features small.
_LOG_FLOOR = -20.0


def kernel_features(
    words: torch.Tensor, others: torch.Tensor, is_other: torch.Tensor
) -> torch.Tensor:
    """How many of `others` lie at each cosine from each word: (..., words, kernels), as logs."""
    unit = nn.functional.normalize
    cosines = (unit(words, dim=-1) @ unit(others, dim=-1).mT).float()[..., None]
    exponents = -0.5 * ((cosines - _MEANS.to(cosines)) / _WIDTHS.to(cosines)) ** 2
    counts = (exponents.clamp(min=2 * _LOG_FLOOR).exp() * is_other[..., None, :, None]).sum(dim=-2)
    return counts.log().clamp(min=_LOG_FLOOR) / -_LOG_FLOOR


class KernelHead(Network):
    """Each sentence gives a verdict in the light of the others, and the verdicts are mixed.

    With `residual`, each corrects the encoder's logits for its own sentence.
    """

    def __init__(self, vectors: None = None, **shape: Any) -> None:
        super().__init__(**shape)
        hidden_size, size = shape["hidden_size"], shape["size"]
        self.edge_kernel = nn.Linear(len(_MEANS), 1, bias=False)
        self.node_kernel = nn.Linear(len(_MEANS), 1, bias=False)
        self.neighbour = scorer(2 * hidden_size, size)
        self.decision = decision(2 * hidden_size, size, shape["residual"])

    def forward(self, batch: Sequence[Example]) -> torch.Tensor:
        # A claim at a time: the kernels grow with the square of both the sentences and the words,
        # so padding a batch would cost more than the loop does.
        claims = ([from_stored(stored) for stored in example["encoded"]] for example in batch)
        return torch.stack([self._claim(nodes) for nodes in claims])

    def _claim(self, nodes: list[Encoded]) -> torch.Tensor:
        summaries = torch.stack([node.summary for node in nodes]).to(self.device)
        # (nodes, words, hidden). [CLS] counts as a word, so that no node is empty.
        words, is_word = self.padded(
            [torch.cat([n.summary[None], n.claim.states, n.evidence.states]) for n in nodes]
        )
        # (receivers, senders, sender's words, kernels)
        features = kernel_features(words[None], words[:, None], is_word[:, None])
        attention = masked_softmax(self.edge_kernel(features)[..., 0], is_word[None])
        messages = torch.einsum("rsw,swh->rsh", attention, words)
        receivers = summaries[:, None].expand_as(messages)
        weights = self.neighbour(torch.cat([receivers, messages], dim=-1)).softmax(dim=1)
        logits = self.decision(torch.cat([(weights * messages).sum(dim=1), summaries], dim=-1))
        if self.shape["residual"]:
            logits = logits + torch.stack([node.logits for node in nodes]).to(self.device)

        claim, in_claim = self.padded([torch.cat([n.summary[None], n.claim.states]) for n in nodes])
        sentences = self.padded([torch.cat([n.summary[None], n.evidence.states]) for n in nodes])
        matches = kernel_features(claim, *sentences) * in_claim[..., None]
        relevance = self.node_kernel(matches.sum(dim=1) / in_claim.sum(dim=1, keepdim=True))
        mixture = relevance.float().log_softmax(dim=0) + logits.float().log_softmax(dim=-1)
        return mixture.logsumexp(dim=0)
