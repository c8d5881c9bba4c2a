"""The verdicts that flipped between two runs."""

import difflib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from dream.errors import InputError
from dream.runtime.location import Location
from dream.store.run import RunFolder

_COLUMNS = ["id", "claim", "verdict", "confidence", "evidence", "evidence_read"]
# By judgement: texts that are less alike are two sentences, unless one took the other's place.
_ALIKE, _ALIKE_IN_PLACE = 0.8, 0.5


class Diff:
    """Pairs rows by id, through a temporary table on disk. The counts fill as `flips` is read."""

    def __init__(self, before: str | Location, after: str | Location) -> None:
        self._before, self._after = RunFolder.open(before), RunFolder.open(after)
        for run in (self._before, self._after):
            if "verify" not in run.summary().get("stages", {}):
                raise InputError(f"{run} holds no verdicts to compare")
        self.compared = self.flipped = self.only_before = self.only_after = 0

    def flips(self) -> Iterator[dict[str, Any]]:
        return (c for c in self.changes() if c["before"]["verdict"] != c["after"]["verdict"])

    def changes(self) -> Iterator[dict[str, Any]]:
        """The flips, and the rows for which a sentence that was read has been `edited`."""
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
                before, has_flipped = json.loads(found[1]), found[0] != row["verdict"]
                self.flipped += has_flipped
                if (edited := _edited(before, row)) or has_flipped:
                    yield {
                        "id": row["id"],
                        "before": _read(before),
                        "after": _read(row),
                        "edited": edited,
                    }
            self.only_before = earlier_rows - self.compared


def _rows(run: RunFolder) -> Iterator[dict[str, Any]]:
    for table in run.verdict_tables(_COLUMNS):
        yield from table.to_pylist()


def _read(row: dict[str, Any]) -> dict[str, Any]:
    """The verdict with only the sentences that the verifier read."""
    positions = row["evidence_read"]
    read = row["evidence"] if positions is None else [row["evidence"][n] for n in positions]
    return {name: value for name, value in row.items() if name != "evidence_read"} | {
        "evidence": read
    }


def _edited(before: dict[str, Any], after: dict[str, Any]) -> list[dict[str, Any]]:
    """Pairs of a sentence that is gone and a like one that is new, of which one was read."""
    old, new = ({(s["page"], s["text"]): s for s in row["evidence"]} for row in (before, after))
    read = _read(before)["evidence"] + _read(after)["evidence"]
    added, pairs = [s for key, s in new.items() if key not in old], []
    for gone in (s for key, s in old.items() if key not in new):
        alike = [(_likeness(gone, s), n) for n, s in enumerate(added) if s["page"] == gone["page"]]
        if alike and max(alike)[0] >= 0 and (gone in read or added[max(alike)[1]] in read):
            pairs.append({"before": gone, "after": added.pop(max(alike)[1])})
    return pairs


def _likeness(old: dict[str, Any], new: dict[str, Any]) -> float:
    """By how much they are more alike than an edit needs."""
    ratio = difflib.SequenceMatcher(None, old["text"].split(), new["text"].split(), False).ratio()
    return ratio - (_ALIKE_IN_PLACE if old["line"] == new["line"] else _ALIKE)
