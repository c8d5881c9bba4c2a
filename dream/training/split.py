"""Holds out validation claims by page, so that no page is on both sides."""

from collections.abc import Iterable, Sequence

from dream.config.training import TrainSettings
from dream.runtime.hashing import fingerprint


def validation_count(claims: int, settings: TrainSettings) -> int:
    return max(1, min(round(claims * settings.validation_share), settings.max_validation_claims))


def validation_rows(pages: Sequence[Iterable[str]], settings: TrainSettings) -> set[int]:
    """The positions of the claims to hold out, given the pages that each claim is about.

    Claims that share a page, even by way of other claims, stay together. The result is empty only
    if all the claims are tied together.
    """
    from scipy.cluster.hierarchy import DisjointSet

    tied, first_on = DisjointSet(range(len(pages))), dict[str, int]()
    for row, named in enumerate(pages):
        for page in named:
            tied.merge(row, first_on.setdefault(page, row))
    groups = [sorted(rows) for rows in tied.subsets()]
    if len(groups) < 2:
        return set()

    wanted = validation_count(len(pages), settings)
    shuffled = sorted(groups, key=lambda rows: fingerprint(settings.seed, rows[0]))
    held_out: set[int] = set()
    for rows in shuffled:
        if len(held_out) + len(rows) <= wanted:
            held_out.update(rows)
    smallest = min(shuffled, key=len)
    return held_out or set(smallest)
