"""Finds the rows that two runs, or a submission and its gold, have in common."""

from array import array
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

# What a row may share with its partner, the most telling first.
Likenesses = Sequence[Hashable]
UNPAIRED = -1


def claim_likenesses(claim: str, id: str, label: str | None = None) -> Likenesses:
    """Ids may have been made, or differ between two files, so they only tell equal texts apart."""
    letters = "".join(claim.split())
    return (letters, label, id), (letters, label), letters


def partners(ours: Iterable[Likenesses], theirs: Iterable[Likenesses]) -> list[int]:
    """For each of `theirs`, the place of the most alike of `ours`. Equal rows pair in order.

    Only hashes are held, so the rows can stream past.
    """
    left, right = _hashed(ours), _hashed(theirs)
    found = np.full(len(right), UNPAIRED)
    for kind in range(min(left.shape[1], right.shape[1])):
        free, wanting = np.setdiff1d(np.arange(len(left)), found), np.flatnonzero(found == UNPAIRED)
        keys = _told_apart(left[free, kind]), _told_apart(right[wanting, kind])
        _, taken, served = np.intersect1d(*keys, return_indices=True)
        found[wanting[served]] = free[taken]
    return found.tolist()


def _hashed(rows: Iterable[Likenesses]) -> np.ndarray:
    """(rows, likenesses)"""
    hashes, width = array("q"), 1
    for row in rows:
        hashes.extend(map(hash, row))
        width = len(row)
    return np.array(hashes).reshape(-1, width)


def _told_apart(keys: np.ndarray) -> np.ndarray:
    """Each key, plus the number of its copies before it."""
    order = np.argsort(keys, kind="stable")
    copies = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return keys + copies[np.argsort(order)]
