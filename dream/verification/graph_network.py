"""The second half of the verifier: sections 3.3 and 3.4 of the DREAM paper."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn
from torch_geometric.nn import GCNConv
from torch_geometric.utils import to_dense_batch

from dream.labels import LABELS
from dream.runtime.stored import StoredModule
from dream.verification.states import Encoded, NodeStates

_DROPOUT = 0.1


class GraphOutput(NamedTuple):
    # (batch, 3)
    logits: torch.Tensor
    # (batch, claim nodes, evidence nodes), padded.
    attention: torch.Tensor


class GraphNetwork(StoredModule):
    """With `residual`, it corrects the encoder's logits, and before training changes nothing.

    Both graphs pass through the same convolutions, because the alignment subtracts one's states
    from the other's.
    """

    def __init__(self, hidden_size: int, node_size: int, layers: int, residual: bool) -> None:
        super().__init__()
        self.shape = {
            "hidden_size": hidden_size,
            "node_size": node_size,
            "layers": layers,
            "residual": residual,
        }
        self.projection = nn.Linear(hidden_size, node_size)
        self.convolutions = nn.ModuleList(
            GCNConv(node_size, node_size, bias=False) for _ in range(layers)
        )
        self.claim_query = nn.Linear(node_size, node_size, bias=False)
        self.evidence_key = nn.Linear(node_size, node_size, bias=False)
        self.alignment = nn.Linear(4 * node_size, node_size, bias=False)
        self.head = nn.Sequential(
            nn.Dropout(_DROPOUT),
            nn.Linear(node_size + hidden_size, node_size),
            nn.Tanh(),
            nn.Linear(node_size, len(LABELS)),
        )
        if residual:
            nn.init.zeros_(self.head[-1].weight)
            nn.init.zeros_(self.head[-1].bias)

    def forward(self, batch: Sequence[Encoded]) -> GraphOutput:
        device = self.projection.weight.device
        # (batch, nodes, node size) and (batch, nodes)
        claim, is_claim_node = self._convolve([encoded.claim for encoded in batch])
        evidence, is_evidence_node = self._convolve([encoded.evidence for encoded in batch])

        # Equations 3 and 4: (batch, claim nodes, evidence nodes). With no evidence node, all zero.
        scores = (self.claim_query(claim) @ self.evidence_key(evidence).mT).float()
        is_key = is_evidence_node[:, None, :]
        attention = scores.masked_fill(~is_key, torch.finfo(scores.dtype).min).softmax(-1) * is_key
        # Equation 5: (batch, claim nodes, node size)
        attended = attention @ evidence
        # Equations 6 and 7
        aligned = self.alignment(
            torch.cat([claim, attended, claim - attended, claim * attended], dim=-1)
        )
        counted = is_claim_node[:, :, None]
        pooled = (aligned * counted).sum(dim=1) / counted.sum(dim=1).clamp(min=1)

        summaries = torch.stack([encoded.summary for encoded in batch]).to(device)
        logits = self.head(torch.cat([pooled, summaries], dim=-1)).float()
        if self.shape["residual"]:
            logits = logits + torch.stack([encoded.logits for encoded in batch]).to(device)
        return GraphOutput(logits, attention)

    def _convolve(self, graphs: Sequence[NodeStates]) -> tuple[torch.Tensor, torch.Tensor]:
        """Equations 1 and 2, on all the graphs as one. Returns padded states and their mask."""
        device = self.projection.weight.device
        sizes = torch.tensor([len(graph.states) for graph in graphs])
        edges = torch.cat(
            [
                torch.tensor(graph.edges, dtype=torch.long).reshape(-1, 2) + first_node
                for graph, first_node in zip(graphs, sizes.cumsum(0) - sizes, strict=True)
            ]
        )
        both_ways = torch.cat([edges, edges.flip(1)]).T.to(device)
        states = self.projection(torch.cat([graph.states for graph in graphs]).to(device))
        for convolution in self.convolutions:
            states = convolution(states, both_ways).relu()
        return to_dense_batch(
            states,
            torch.repeat_interleave(sizes).to(device),
            batch_size=len(graphs),
            max_num_nodes=max(int(sizes.max()), 1),
        )
