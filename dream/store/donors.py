"""Finds the shards of earlier runs that hold a claim, wherever it has moved to."""

import functools
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow as pa

from dream.runtime.hashing import fingerprint
from dream.runtime.location import overlapped
from dream.store.shard import Shard

# A claim that was repeated may lie in thousands of shards; a few of them are enough.
_DONORS_A_CLAIM = 4


class Donors:
    """A temporary table on disk, so that the driver's memory does not grow with the runs.

    It only says where to look. Whether a row can be reused is decided by its key, stage by stage.
    """

    def __init__(self, shards: Sequence[Shard], column: str) -> None:
        self._shards, self._column = shards, column
        self._database = sqlite3.connect("")

    @functools.cached_property
    def _holds_claims(self) -> bool:
        """The table is filled at first use: a job with nothing left to do reads no shard for it."""
        self._database.execute(
            "CREATE TABLE held (claim TEXT, rank INT, shard INT, PRIMARY KEY (claim, rank, shard))"
            " WITHOUT ROWID"
        )
        places = [shard.folder for shard in self._shards]
        for rows in overlapped(self._held, range(len(self._shards)), *places):
            self._database.executemany("INSERT OR IGNORE INTO held VALUES (?, ?, ?)", rows)
        return self._database.total_changes > 0

    def _held(self, number: int) -> list[tuple[str, int, int]]:
        shard = self._shards[number]
        if stages := len(shard.marker_stems()):
            with suppress(FileNotFoundError, KeyError, pa.ArrowInvalid):
                return [(key, -stages, number) for key in self._keys(shard.read_input())]
        return []

    def _keys(self, table: pa.Table) -> Iterator[str]:
        return (fingerprint(value)[:16] for value in table[self._column].to_pylist())

    def of(self, table: pa.Table) -> list[Shard]:
        if not self._holds_claims:
            return []
        query = f"SELECT shard FROM held WHERE claim = ? ORDER BY rank LIMIT {_DONORS_A_CLAIM}"
        numbers = {
            number
            for key in self._keys(table)
            for (number,) in self._database.execute(query, [key])
        }
        return [self._shards[number] for number in sorted(numbers)]

    def close(self) -> None:
        self._database.close()
