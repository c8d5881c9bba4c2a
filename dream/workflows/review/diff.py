"""The verdicts that flipped between two runs."""

import difflib
import json
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from dream.errors import InputError
from dream.evaluation.pairing import UNPAIRED, Likenesses, claim_likenesses, partners
from dream.evaluation.shares import has_verdicts
from dream.store.run import RunFolder

_COLUMNS = ["id", "claim", "verdict", "confidence", "evidence", "evidence_read"]
# By judgement: texts that are less alike are two sentences, unless one took the other's place.
_ALIKE, _ALIKE_IN_PLACE = 0.8, 0.5


class Diff:
    """Rows pair as in a comparison. Those left over pair by id, as reworded claims."""

    def __init__(self, before: RunFolder, after: RunFolder) -> None:
        self._before, self._after = before, after
        old, new = (
            [sys.intern(row["verdict"]) for row in _rows(run, ["verdict"])]
            for run in (before, after)
        )
        self._places = partners(_likenesses(before), _likenesses(after))
        pairs = zip(self._places, new, strict=True)
        flips = [old[place] != verdict for place, verdict in pairs if place != UNPAIRED]
        self.compared, self.flipped = len(flips), sum(flips)
        self.only_before, self.only_after = len(old) - len(flips), len(new) - len(flips)

    @classmethod
    def of(cls, *folders: str) -> "Diff":
        runs = list(map(RunFolder.open, folders))
        for run in runs:
            if not has_verdicts(run.summary()):
                raise InputError(f"{run} holds no verdicts to compare")
        return cls(*runs)

    def flips(self) -> Iterator[dict[str, Any]]:
        return (c for c in self.changes() if c["before"]["verdict"] != c["after"]["verdict"])

    def changes(self) -> Iterator[dict[str, Any]]:
        """The flips, and the rows for which a sentence that was read has been `edited`."""
        with closing(sqlite3.connect("")) as disk:
            disk.execute("CREATE TABLE before (place INTEGER PRIMARY KEY, row TEXT)")
            earlier = enumerate(map(json.dumps, _rows(self._before)))
            disk.executemany("INSERT INTO before VALUES (?, ?)", earlier)
            for place, row in zip(self._places, _rows(self._after), strict=True):
                query = disk.execute("SELECT row FROM before WHERE place = ?", [place])
                for before in (json.loads(text) for (text,) in query):
                    if (edited := _edited(before, row)) or before["verdict"] != row["verdict"]:
                        sides = {"before": _read(before), "after": _read(row)}
                        yield {"id": row["id"], **sides, "edited": edited}


def _rows(run: RunFolder, columns: Sequence[str] = _COLUMNS) -> Iterator[dict[str, Any]]:
    return (row for table in run.verdict_tables(columns) for row in table.to_pylist())


def _likenesses(run: RunFolder) -> Iterator[Likenesses]:
    return ((*claim_likenesses(**row), row["id"]) for row in _rows(run, ["claim", "id"]))


def _read(row: dict[str, Any]) -> dict[str, Any]:
    """The verdict with only the sentences that the verifier read."""
    positions = row["evidence_read"]
    read = row["evidence"] if positions is None else [row["evidence"][n] for n in positions]
    return {name: row[name] for name in _COLUMNS[:-1]} | {"evidence": read}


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
