import pytest
import torch

from dream.verification.graph_network import GraphNetwork
from dream.verification.states import Encoded, NodeStates, from_stored, to_stored

HIDDEN = 12


def random_graph(nodes):
    pairs = torch.combinations(torch.arange(nodes))
    edges = pairs[torch.rand(len(pairs)) < 0.4].tolist()
    return NodeStates(torch.randn(nodes, HIDDEN), edges, list(range(nodes)))


@pytest.fixture
def batch():
    torch.manual_seed(0)
    sizes = [(3, 7), (0, 4), (5, 2), (2, 0), (1, 1), (0, 0)]
    return [
        Encoded(torch.randn(3), torch.randn(HIDDEN), random_graph(claim), random_graph(evidence))
        for claim, evidence in sizes
    ]


@pytest.fixture
def network():
    torch.manual_seed(1)
    return GraphNetwork(HIDDEN, node_size=8, layers=2, residual=False).eval()


def as_in_the_paper(network, encoded):
    def convolved(graph):
        adjacency = torch.eye(len(graph.states))
        for source, target in graph.edges:
            adjacency[source, target] = adjacency[target, source] = 1
        scaling = torch.diag(adjacency.sum(dim=1) ** -0.5)
        states = network.projection(graph.states)
        for layer in network.convolutions:
            states = torch.relu(scaling @ adjacency @ scaling @ states @ layer.lin.weight.T)  # 1, 2
        return states

    claim, evidence = convolved(encoded.claim), convolved(encoded.evidence)
    aligned, attention = [], []
    for node in claim:
        query = network.claim_query.weight @ node
        scores = torch.stack([query @ (network.evidence_key.weight @ key) for key in evidence])  # 3
        attention.append(scores.exp() / scores.exp().sum())  # 4
        seen = sum(weight * key for weight, key in zip(attention[-1], evidence, strict=True))  # 5
        features = torch.cat([node, seen, node - seen, node * seen])
        aligned.append(network.alignment.weight @ features)  # 6, 7
    pooled = torch.stack(aligned).mean(dim=0)
    return network.head(torch.cat([pooled, encoded.summary])), torch.stack(attention)


def test_equations_1_to_7_agree_with_a_dense_reference(network, batch):
    output = network(batch)
    for row in (0, 2, 4):
        logits, attention = as_in_the_paper(network, batch[row])
        torch.testing.assert_close(output.logits[row], logits)
        claim_nodes, evidence_nodes = attention.shape
        torch.testing.assert_close(output.attention[row, :claim_nodes, :evidence_nodes], attention)


def test_batched_equals_single_even_for_empty_graphs(network, batch):
    singly = torch.cat([network([encoded]).logits for encoded in batch])
    assert singly.isfinite().all()
    torch.testing.assert_close(network(batch).logits, singly)


def test_every_parameter_gets_a_gradient(network, batch):
    network(batch).logits.square().sum().backward()
    for name, weights in network.named_parameters():
        assert weights.grad.isfinite().all() and weights.grad.any(), name


def test_saved_and_loaded_it_gives_equal_output(network, batch, tmp_path):
    network.save(tmp_path)
    assert torch.equal(GraphNetwork.load(tmp_path)(batch).logits, network(batch).logits)


def test_an_untrained_residual_network_changes_nothing(batch):
    logits = GraphNetwork(HIDDEN, 8, 2, residual=True)(batch).logits
    assert torch.equal(logits, torch.stack([encoded.logits for encoded in batch]))


def test_stored_states_give_nearly_the_same_output(network, batch):
    restored = [from_stored(to_stored(encoded)) for encoded in batch]
    torch.testing.assert_close(network(restored).logits, network(batch).logits, atol=1e-3, rtol=0)
