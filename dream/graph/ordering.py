"""Puts linked evidence sentences next to each other (Zhong et al. 2020, Algorithm 1).

Sentences are numbered from the best. `children[s]` lists those that `s` points at, closest first.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from dream.graph.edges import Edge
from dream.graph.nodes import Node

Children = Sequence[Sequence[int]]


def evidence_order(sentence_count: int, nodes: Sequence[Node], edges: Iterable[Edge]) -> list[int]:
    links: list[Counter[int]] = [Counter() for _ in range(sentence_count)]
    for edge in edges:
        first, second = nodes[edge.source].sentence, nodes[edge.target].sentence
        if first != second:
            links[first][second] += 1
            links[second][first] += 1
    children = [sorted(linked, key=lambda other: (-linked[other], other)) for linked in links]
    return topological_order(without_cycles(children))


def without_cycles(children: Children) -> list[list[int]]:
    """Walks depth first from the best sentence, and drops each relation that leads back."""
    kept: list[list[int]] = [[] for _ in children]
    seen: set[int] = set()
    for root in range(len(children)):
        if root in seen:
            continue
        seen.add(root)
        path = {root: iter(children[root])}
        while path:
            parent = next(reversed(path))
            child = next(path[parent], None)
            if child is None:
                del path[parent]
            elif child not in path:
                kept[parent].append(child)
                if child not in seen:
                    seen.add(child)
                    path[child] = iter(children[child])
    return kept


def topological_order(children: Children) -> list[int]:
    """Depth first from each sentence that has no parent. A child waits for its last parent."""
    parents_left = Counter(child for listed in children for child in listed)
    ready = [sentence for sentence in reversed(range(len(children))) if not parents_left[sentence]]
    order = []
    while ready:
        order.append(sentence := ready.pop())
        for child in reversed(children[sentence]):
            parents_left[child] -= 1
            if not parents_left[child]:
                ready.append(child)
    return order
