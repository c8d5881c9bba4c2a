"""The word head: which words of a claim its evidence does not support, and so its verdict."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from dream.labels import LABELS
from dream.runtime.stored import StoredModule
from dream.verification.word_batch import SIGNS, TAPS, WordBatch

# These were chosen on held-out training rows.
_STATE_DROPOUT, _DROPOUT = 0.2, 0.1
# Thousands of standardised states would drown the few signs.
_STATE_SCALE = 0.3
# An NLI model is too sure of itself, so training starts from this share of its log-odds.
_ENCODER_SHARE = 0.4
# The whole of the learnt step suits the domains that taught it. Half does better on the others.
_TRUSTED_STEP = 0.5
# Lets the few weights of the overview learn faster than the many others.
_OVERVIEW_SCALE = 3
_OVERVIEW = 8
_SHARPNESS = 10
_HIDDEN = -1e4


class WordOutput(NamedTuple):
    # (batch, 3)
    logits: Tensor
    # (batch, words): the log-odds that a word is wrong; and the same, given that the claim is.
    risks: Tensor
    blame: Tensor
    # (batch, words, evidence words): cosines at the first tap.
    likeness: Tensor


class WordHead(StoredModule):
    def __init__(self, hidden_size: int, size: int = 64, threshold: float = 0.3) -> None:
        """A word is marked if its chance of blame reaches `threshold`."""
        super().__init__()
        self.shape = {"hidden_size": hidden_size, "size": size, "threshold": threshold}
        self.threshold = threshold
        self.register_buffer("mean", torch.zeros(len(TAPS), hidden_size))
        self.register_buffer("deviation", torch.ones(len(TAPS), hidden_size))
        self.from_states = nn.Linear(len(TAPS) * hidden_size, size)
        self.from_signs = nn.Linear(SIGNS + 1 + len(LABELS), size)
        self.to_words = nn.Linear(size, 2)
        self.to_verdict = nn.Linear(len(LABELS) + _OVERVIEW + 2 * size, len(LABELS))
        nn.init.zeros_(self.to_verdict.weight)
        nn.init.zeros_(self.to_verdict.bias)

    def forward(self, batch: WordBatch) -> WordOutput:
        chances = batch.logits.log_softmax(-1)
        hidden, likeness = self.word_vectors(batch)
        hidden = functional.dropout(hidden, _DROPOUT, self.training)
        risks, blame = self.to_words(hidden).unbind(-1)
        own = risks.float().masked_fill(~batch.is_claim, -30)
        # (batch, words) each: weights that pick the riskiest words, and all words alike.
        worst, even = own.softmax(-1), functional.normalize(batch.is_claim.float(), p=1, dim=-1)
        overview = torch.cat([chances / 3, _overview(own, even, batch)], -1) * _OVERVIEW_SCALE
        pooled = (torch.stack([worst, even], 1) @ hidden).flatten(1)
        step = self.to_verdict(torch.cat([overview, pooled], -1))
        step = step if self.training else step * _TRUSTED_STEP
        return WordOutput(chances * _ENCODER_SHARE + step, risks, blame, likeness)

    def word_vectors(self, batch: WordBatch) -> tuple[Tensor, Tensor]:
        """(batch, words, size), and the `likeness`."""
        states = (batch.claim - self.mean) / self.deviation
        evidence = (batch.evidence - self.mean[0]) / self.deviation[0]
        likeness = _unit(states[:, :, 0]) @ _unit(evidence).mT
        nearest = likeness.masked_fill(~batch.is_evidence[:, None], 0).amax(-1, keepdim=True)
        verdicts = batch.logits.softmax(-1)[:, None].expand(-1, states.shape[1], -1)
        signs = torch.cat([batch.signs, nearest.clamp(min=0), verdicts], -1)
        states = states.flatten(2)
        if self.training:  # a claim's words all lose the same dimensions, which costs far less
            states = states * functional.dropout(torch.ones_like(states[:, :1]), _STATE_DROPOUT)
        hidden = functional.gelu(self.from_states(states) * _STATE_SCALE + self.from_signs(signs))
        return hidden * batch.is_claim[..., None], likeness

    def standardise(self, states: Tensor) -> None:
        """By a sample of (words, taps, hidden): a few dimensions are far larger than the others."""
        self.mean, self.deviation = states.mean(dim=0), states.std(dim=0, correction=0) + 1e-3

    def predict(self, batch: WordBatch) -> tuple[Tensor, ...]:
        """Logits, each word's chance of blame, the likeness, and (batch, nodes, evidence nodes)."""
        output = self(batch)
        attention = _node_attention(batch, output.likeness)
        return output.logits, output.blame.sigmoid(), output.likeness, attention


def _overview(risks: Tensor, even: Tensor, batch: WordBatch) -> Tensor:
    """(batch, _OVERVIEW), each number of about unit size."""
    telling, _, _, absent, absent_number, absent_name = batch.signs[..., :6].unbind(-1)
    numbers = [
        risks.amax(-1).clamp(min=-10) / 2,
        risks.logsumexp(-1).clamp(min=-10) / 2,
        (risks * even).sum(-1) / 2,
        (risks.sigmoid() * even).sum(-1) * 3,
        batch.is_claim.sum(-1).clamp(min=1).log() - 3,
        absent.sum(-1) / telling.sum(-1).clamp(min=1) * 2,
        absent_number.amax(-1),
        absent_name.amax(-1),
    ]
    return torch.stack(numbers, -1)


def _node_attention(batch: WordBatch, likeness: Tensor) -> Tensor:
    """A claim's node attends to the nodes that hold the likes of its words, and little else."""
    own, other = batch.claim_nodes, batch.evidence_nodes
    weights = (likeness * _SHARPNESS).masked_fill(~batch.is_evidence[:, None], _HIDDEN).softmax(-1)
    scores = own @ weights @ (other / other.sum(dim=-1, keepdim=True).clamp(min=1).sqrt()).mT
    return functional.normalize(scores, p=1, dim=-1)


def _unit(states: Tensor) -> Tensor:
    return functional.normalize(states, dim=-1)
