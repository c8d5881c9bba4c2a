"""Ids of claims: made where they are missing, and watched for repeats."""

import sqlite3

from dream.formats.claim import ClaimId
from dream.runtime.hashing import checksum

_MADE_ID_LENGTH = 16


class IdRegister:
    """The ids seen so far, in a temporary database that spills to disk instead of growing."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._database = sqlite3.connect("", check_same_thread=False)
        self._cursor = self._database.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA cache_size = -32000;
            CREATE TABLE seen (id TEXT PRIMARY KEY, place, row, uses DEFAULT 1) WITHOUT ROWID;
            """
        )

    def close(self) -> None:
        self._database.close()

    def add(self, claim_id: ClaimId, file: str, row: int) -> tuple[str, int] | None:
        """Note an id. If an earlier row has it, give that row's file and number."""
        key, place = str(claim_id), self._places.setdefault(file, len(self._places))
        insert = "INSERT OR IGNORE INTO seen (id, place, row) VALUES (?, ?, ?)"
        if self._cursor.execute(insert, (key, place, row)).rowcount:
            return None
        select = "SELECT place, row FROM seen WHERE id = ?"
        first_place, first_row = self._cursor.execute(select, (key,)).fetchone()
        return list(self._places)[first_place], first_row

    def make(self, content: tuple[str | None, ...], file: str, row: int) -> str:
        """An id that depends on the content alone. Its copies get `-2`, `-3` and so on."""
        words = "\n".join([" ".join(part.split()) if part else "" for part in content])
        # The letter keeps a spreadsheet from taking the id for a number.
        made = base = f"c{checksum(words.encode())[:_MADE_ID_LENGTH]}"
        while self.add(made, file, row):
            count = "UPDATE seen SET uses = uses + 1 WHERE id = ? RETURNING uses"
            made = f"{base}-{self._cursor.execute(count, (base,)).fetchone()[0]}"
        return made
