"""The verdicts that flipped between two runs."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from dream.errors import InputError
from dream.location import Location
from dream.store.run import RunFolder

_COLUMNS = ["id", "claim", "verdict", "confidence", "evidence", "evidence_read"]


class Diff:
    """Pairs rows by id, through a temporary table on disk. The counts fill as `flips` is read."""

    def __init__(self, before: str | Location, after: str | Location) -> None:
        self._before, self._after = RunFolder.open(before), RunFolder.open(after)
        for run in (self._before, self._after):
            if "verify" not in run.summary().get("stages", {}):
                raise InputError(f"{run} holds no verdicts to compare")
        self.compared = self.flipped = self.only_before = self.only_after = 0

    def flips(self) -> Iterator[dict[str, Any]]:
        with closing(sqlite3.connect("")) as database:
            database.execute("CREATE TABLE before (id TEXT PRIMARY KEY, verdict TEXT, row TEXT)")
            database.executemany(
                "INSERT OR IGNORE INTO before VALUES (?, ?, ?)",
                ((row["id"], row["verdict"], json.dumps(row)) for row in _rows(self._before)),
            )
            (earlier_rows,) = database.execute("SELECT count(*) FROM before").fetchone()
            for row in _rows(self._after):
                query = "SELECT verdict, row FROM before WHERE id = ?"
                if not (found := database.execute(query, [row["id"]]).fetchone()):
                    self.only_after += 1
                    continue
                self.compared += 1
                if found[0] != row["verdict"]:
                    self.flipped += 1
                    yield {"id": row["id"], "before": json.loads(found[1]), "after": row}
            self.only_before = earlier_rows - self.compared


def _rows(run: RunFolder) -> Iterator[dict[str, Any]]:
    """Each verdict with the sentences that the verifier read."""
    for table in run.verdict_tables(_COLUMNS):
        for row in table.to_pylist():
            row["evidence"] = [row["evidence"][position] for position in row.pop("evidence_read")]
            yield row
