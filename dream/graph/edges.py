"""Edges within tuples and across them (Zhong et al. 2020, section 3.1)."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from dream.graph.nodes import Node
from dream.text.words import content_words


class Edge(NamedTuple):
    """A row of `tables.EDGE`."""

    source: int
    target: int
    cross: bool


def build_edges(nodes: Sequence[Node]) -> list[Edge]:
    words = [frozenset(content_words(node.text)) for node in nodes]
    edges = []
    for (source, first), (target, second) in combinations(enumerate(nodes), 2):
        same_sentence = first.sentence == second.sentence
        if same_sentence and first.frame == second.frame:
            edges.append(Edge(source, target, cross=False))
        elif _are_similar(words[source], words[target]) or (
            same_sentence and _are_nested(first, second)
        ):
            edges.append(Edge(source, target, cross=True))
    return edges


def _are_similar(first: frozenset[str], second: frozenset[str]) -> bool:
    """The paper's third rule: the overlap is more than half of the shorter node.

    Its first two rules follow, since a node that equals or lies in another overlaps it wholly.
    """
    return 2 * len(first & second) > min(len(first), len(second))


def _are_nested(first: Node, second: Node) -> bool:
    """The very same words link even if they are stop words, as when "she" has two verbs."""
    return (first.start <= second.start and second.end <= first.end) or (
        second.start <= first.start and first.end <= second.end
    )
