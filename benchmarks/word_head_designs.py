"""Word heads that also read the role graphs. None does better than the plain one, which ships."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dream.verification.word_batch import Nodes, WordBatch
from dream.verification.word_head import WordHead


class ClaimGraph(WordHead):
    """Each word also gets its nodes, convolved over the claim's graph."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__(hidden_size)
        self.size = self.from_states.out_features
        self.over_claim = nn.Linear(self.size, self.size)

    def word_vectors(self, batch: WordBatch) -> tuple[Tensor, Tensor]:
        hidden, likeness = super().word_vectors(batch)
        graph = batch.claim_nodes
        nodes = self.aligned(
            _convolved(graph, _means(graph.membership) @ hidden, self.over_claim), batch
        )
        return hidden + _means(graph.membership.mT) @ nodes, likeness

    def aligned(self, nodes: Tensor, batch: WordBatch) -> Tensor:
        return nodes


class BothGraphs(ClaimGraph):
    """The paper's: those nodes attend to the evidence's convolved nodes, and align with them."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__(hidden_size)
        self.from_evidence = nn.Linear(hidden_size, self.size)
        self.over_evidence = nn.Linear(self.size, self.size)
        self.query = nn.Linear(self.size, self.size)
        self.align = nn.Linear(4 * self.size, self.size)

    def aligned(self, nodes: Tensor, batch: WordBatch) -> Tensor:
        graph = batch.evidence_nodes
        states = (_means(graph.membership) @ batch.evidence - self.mean[0]) / self.deviation[0]
        other = _convolved(
            graph, functional.gelu(self.from_evidence(states) * 0.3), self.over_evidence
        )
        scores = self.query(nodes) @ other.mT / self.size**0.5
        found = (
            scores.masked_fill(~graph.membership.bool().any(-1)[:, None], -1e4).softmax(-1) @ other
        )
        return functional.gelu(
            self.align(torch.cat([nodes, found, nodes - found, nodes * found], -1))
        )


class SameLinks(WordHead):
    """Each word learns whether the words that it is linked to are so linked in the evidence."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__(hidden_size)
        self.from_links = nn.Linear(1, self.from_states.out_features)

    def word_vectors(self, batch: WordBatch) -> tuple[Tensor, Tensor]:
        hidden, likeness = super().word_vectors(batch)
        likes = (likeness * 10).masked_fill(~batch.is_evidence[:, None], -1e4).softmax(-1)
        own = _means(_linked_words(batch.claim_nodes) * (1 - torch.eye(hidden.shape[1])))
        kept = (likes @ _linked_words(batch.evidence_nodes) @ likes.mT * own).sum(-1, keepdim=True)
        return hidden + self.from_links(kept) * batch.is_claim[..., None], likeness


def _means(members: Tensor) -> Tensor:
    return functional.normalize(members, p=1, dim=-1)


def _with_loops(graph: Nodes) -> Tensor:
    return graph.edges + torch.eye(graph.edges.shape[-1])


def _convolved(graph: Nodes, nodes: Tensor, layer: nn.Linear) -> Tensor:
    return nodes + functional.gelu(layer(_means(_with_loops(graph)) @ nodes))


def _linked_words(graph: Nodes) -> Tensor:
    return (graph.membership.mT @ _with_loops(graph) @ graph.membership).bool().float()
