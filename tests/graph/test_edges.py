from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dream.config.structure import GraphSettings
from dream.graph.edges import Edge, build_edges
from dream.graph.nodes import Node, node_type, sentence_nodes

phrases = st.lists(
    st.sampled_from(["los", "angeles", "county", "riots", "king", "usa", "1992"]),
    min_size=1,
    unique=True,
)


def node(text, sentence, frame=0, start=0):
    return Node(sentence, frame, "ARG1", start, start + len(text), "argument", text)


def are_linked(first, second):
    return build_edges([node(first, 0), node(second, 1)]) == [Edge(0, 1, cross=True)]


@given(phrases)
def test_equal_nodes_link_whatever_their_case(words):
    assert are_linked(" ".join(words), " ".join(words).upper())


@given(phrases, st.text("xyz "), st.text("xyz "))
def test_a_node_links_to_one_that_contains_it(words, before, after):
    inner = " ".join(words)
    assert are_linked(inner, f"{before} {inner} {after}")
    assert are_linked(f"{before} {inner} {after}", inner)


@given(phrases, phrases)
def test_nodes_link_exactly_when_one_of_the_three_rules_holds(first, second):
    a, b = " ".join(first), " ".join(second)
    overlap = sum(word in second for word in first)
    expected = a == b or a in b or b in a or overlap > min(len(first), len(second)) / 2
    assert are_linked(a, b) == expected
    assert are_linked(f"in the {a}", f"of the {b}") == expected


@given(st.lists(st.tuples(phrases, st.integers(0, 2), st.integers(0, 1)), max_size=8))
def test_each_tuple_is_a_clique_and_each_edge_is_listed_once(elements):
    nodes = [node(" ".join(words), sentence, frame) for words, sentence, frame in elements]
    edges = build_edges(nodes)
    pairs = [(edge.source, edge.target) for edge in edges]
    assert pairs == sorted(set(pairs)) and all(source < target for source, target in pairs)
    assert [(edge.source, edge.target) for edge in edges if not edge.cross] == [
        (a, b) for a, b in combinations(range(len(nodes)), 2) if elements[a][1:] == elements[b][1:]
    ]


def test_stop_words_link_only_where_they_are_the_very_same_words():
    assert not are_linked("she", "she")
    assert not are_linked("art", "the party")
    assert build_edges([node("she", 0, frame=0), node("she", 0, frame=1)]) == [Edge(0, 1, True)]
    assert build_edges([node("she", 0, frame=0), node("she", 0, frame=1, start=9)]) == []


@pytest.mark.parametrize(
    ("role", "expected"),
    [
        ("V", "verb"),
        ("ARG3", "argument"),
        ("C-ARG1", "argument"),
        ("ARGM-LOC", "location"),
        ("ARGM-TMP", "temporal"),
        ("ARGM-ADV", "other"),
        ("R-ARG0", None),
    ],
)
def test_node_types(role, expected):
    assert node_type(role) == expected


def test_node_types_and_their_number_are_settable():
    spans = [("ARG0", 0, 3), ("ARGM-NEG", 4, 9), ("V", 10, 14)]
    roles = [{"frame": 0, "role": role, "start": start, "end": end} for role, start, end in spans]

    def texts(**settings):
        nodes = sentence_nodes(0, "Ada never sang.", roles, GraphSettings(**settings))
        return [node.text for node in nodes]

    assert texts() == ["Ada", "sang"]
    assert texts(node_types=["negation", "verb"]) == ["never", "sang"]
    assert texts(max_nodes_per_sentence=1) == ["Ada"]
    assert texts(node_types=["cause"]) == ["Ada never sang."]
