from graphlib import TopologicalSorter

from hypothesis import given
from hypothesis import strategies as st

from dream.graph.edges import build_edges
from dream.graph.nodes import Node
from dream.graph.ordering import evidence_order, topological_order, without_cycles

directed_graphs = st.integers(1, 8).flatmap(
    lambda size: st.lists(
        st.lists(st.integers(0, size - 1), unique=True), min_size=size, max_size=size
    )
)


def reachable(children, start):
    found, waiting = set(), [start]
    while waiting:
        if (sentence := waiting.pop()) not in found:
            found.add(sentence)
            waiting += children[sentence]
    return found


def order_of(*sentences):
    nodes = [
        Node(position, 0, "ARG1", 0, 1, "argument", word)
        for position, sentence in enumerate(sentences)
        for word in sentence.split()
    ]
    edges = build_edges(nodes)
    order = evidence_order(len(sentences), nodes, edges)
    assert order == evidence_order(len(sentences), nodes, edges[::-1])
    return order


@given(directed_graphs)
def test_cycles_end_and_only_relations_that_close_one_are_dropped(children):
    kept = without_cycles(children)
    TopologicalSorter(dict(enumerate(kept))).prepare()  # raises on a cycle
    for parent, listed in enumerate(children):
        assert set(kept[parent]) <= set(listed)
        assert all(parent in reachable(kept, child) for child in set(listed) - set(kept[parent]))


@given(directed_graphs)
def test_every_sentence_appears_once_and_after_its_parents(children):
    kept = without_cycles(children)
    order = topological_order(kept)
    assert sorted(order) == list(range(len(children)))
    assert all(order.index(p) < order.index(child) for p in order for child in kept[p])


@given(st.lists(st.sets(st.sampled_from("uvwxyz"), max_size=2), min_size=1, max_size=7))
def test_the_best_sentence_leads_and_linked_sentences_stay_together(sentences):
    order = order_of(*(" ".join(sorted(words)) for words in sentences))
    assert order[0] == 0 and sorted(order) == list(range(len(sentences)))
    links = [[b for b, other in enumerate(sentences) if words & other] for words in sentences]
    for sentence in order:
        places = [order.index(member) for member in reachable(links, sentence)]
        assert max(places) - min(places) == len(places) - 1


def test_the_closest_link_comes_next_and_unlinked_sentences_keep_their_rank():
    assert order_of("x y z", "u", "x", "v", "y z") == [0, 4, 2, 1, 3]
    assert order_of() == []


def test_a_long_ring_needs_no_recursion():
    ring = [[(sentence + 1) % 5000] for sentence in range(5000)]
    assert topological_order(without_cycles(ring)) == list(range(5000))
