"""A row of hashes for each document, from which repeats, changes and the identity follow."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dream.runtime.hashing import checksum
from dream.runtime.location import Location

LEDGER = "documents.npy"
ROW = np.dtype([("id", "<u8"), ("content", "<u8"), ("name", "<u8")])


class Changes(NamedTuple):
    added: int
    replaced: int
    removed: int


def read_ledger(folder: Location) -> np.ndarray:
    return np.load(io.BytesIO((folder / LEDGER).read_bytes()))


def repeats(ledgers: Sequence[np.ndarray]) -> list[tuple[int, ...]]:
    """For each ledger, the rows whose id came before, in it or in an earlier one."""
    ids = np.concatenate([ledger["id"] for ledger in ledgers])
    repeated = np.ones(len(ids), bool)
    repeated[np.unique(ids, return_index=True)[1]] = False
    ends = np.cumsum([len(ledger) for ledger in ledgers])
    return [tuple(np.flatnonzero(rows).tolist()) for rows in np.split(repeated, ends[:-1])]


def content_digest(ledger: np.ndarray) -> str:
    """Depends on the documents alone, not on their order or their files."""
    return checksum(np.sort(ledger["content"]).tobytes())


def changes(old: np.ndarray, new: np.ndarray) -> Changes:
    kept, in_old, in_new = np.intersect1d(
        old["id"], new["id"], assume_unique=True, return_indices=True
    )
    replaced = int(np.count_nonzero(old["content"][in_old] != new["content"][in_new]))
    return Changes(len(new) - len(kept), replaced, len(old) - len(kept))
