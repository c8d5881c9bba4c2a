"""What the encoder hands to the graph network, and its stored form for the second training step."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch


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
