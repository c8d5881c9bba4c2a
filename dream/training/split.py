"""Holds out validation claims by page, so that no page is on both sides."""

from collections.abc import Iterable, Sequence

import numpy as np

from dream.config.training import TrainSettings
from dream.runtime.hashing import fingerprint


def validation_count(claims: int, settings: TrainSettings) -> int:
    return max(1, min(round(claims * settings.validation_share), settings.max_validation_claims))


def validation_rows(pages: Sequence[Iterable[str]], settings: TrainSettings) -> set[int]:
    """The positions of the claims to hold out, given the pages that each claim is about.

    Claims that share a page, even by way of other claims, stay together. The result is empty only
    if all the claims are tied together.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(pages)
    page_nodes: dict[str, int] = {}
    links = [
        (row, page_nodes.setdefault(page, count + len(page_nodes)))
        for row, named in enumerate(pages)
        for page in named
    ]
    size = count + len(page_nodes)
    ends = np.array(links, dtype=np.int64).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), shape=(size, size))
    groups: dict[int, list[int]] = {}
    for row, group in enumerate(connected_components(graph, directed=False)[1][:count]):
        groups.setdefault(group, []).append(row)
    if len(groups) < 2:
        return set()

    wanted = validation_count(count, settings)
    shuffled = sorted(groups.values(), key=lambda rows: fingerprint(settings.seed, rows[0]))
    held_out: set[int] = set()
    for rows in shuffled:
        if len(held_out) + len(rows) <= wanted:
            held_out.update(rows)
    smallest = min(shuffled, key=len)
    return held_out or set(smallest)
