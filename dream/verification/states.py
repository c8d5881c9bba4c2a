"""What the encoder hands to the networks over it, and its stored form for their training."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from dream.runtime.batching import padded


class Read(NamedTuple):
    """A batch, as the encoder has read it."""

    # (batch, 3), in the order of LABELS.
    logits: torch.Tensor
    # (batch, tokens, depths, hidden), padded on the right.
    states: torch.Tensor


class NodeStates(NamedTuple):
    # (nodes, hidden): the mean of each node's word pieces.
    states: torch.Tensor
    # Undirected, and listed once.
    edges: list[list[int]]
    # Positions in the published graph.
    nodes: list[int]


class Encoded(NamedTuple):
    """All that the graph network needs to know about one claim."""

    # (3,), in the order of LABELS.
    logits: torch.Tensor
    # (hidden,): the state of [CLS].
    summary: torch.Tensor
    claim: NodeStates
    evidence: NodeStates


def means(membership: Sequence[np.ndarray], states: torch.Tensor) -> torch.Tensor:
    """(groups, tokens) for each text, and (batch, tokens, ...) -> (batch, groups, ...)"""
    weights = padded(membership, states.device)
    pooled = weights @ states.flatten(2).float() / weights.sum(dim=2, keepdim=True).clamp(min=1)
    return pooled.unflatten(2, states.shape[2:])


def half(states: torch.Tensor) -> bytes:
    """Float16 halves the largest stored column."""
    limit = torch.finfo(torch.float16).max
    return states.clamp(-limit, limit).half().cpu().numpy().tobytes()


def full(states: bytes) -> torch.Tensor:
    return torch.from_numpy(np.frombuffer(states, np.float16).copy()).float()


def to_stored(encoded: Encoded) -> dict[str, Any]:
    """A value of `dream.verification.tasks.ENCODED`."""
    return {
        "logits": encoded.logits.tolist(),
        "summary": half(encoded.summary),
        "claim": encoded.claim._asdict() | {"states": half(encoded.claim.states)},
        "evidence": encoded.evidence._asdict() | {"states": half(encoded.evidence.states)},
    }


def from_stored(stored: Mapping[str, Any]) -> Encoded:
    summary = full(stored["summary"])
    claim, evidence = (
        NodeStates(full(graph["states"]).reshape(-1, len(summary)), graph["edges"], graph["nodes"])
        for graph in (stored["claim"], stored["evidence"])
    )
    return Encoded(torch.tensor(stored["logits"]), summary, claim, evidence)
