"""Stops a job in which too many rows get no verdict."""

from collections.abc import Sequence

import pyarrow as pa

from dream.errors import InputError
from dream.tables import REJECT

_REASONS_SHOWN = 3


class RejectBudget:
    def __init__(self, share: float) -> None:
        self.share = share
        self.count = 0
        self._first_reasons: list[str] = []

    def add_rows(self, table: pa.Table) -> None:
        """Count the rows that were rejected as they were read."""
        if table[REJECT].null_count < len(table):
            self.add_reasons(
                [
                    f"{row['file']} row {row['row']}: {row[REJECT]}"
                    if "file" in row
                    else row[REJECT]
                    for row in table.filter(table[REJECT].is_valid()).to_pylist()
                ]
            )

    def add_reasons(self, reasons: Sequence[str]) -> None:
        self.count += len(reasons)
        self._first_reasons += reasons[: _REASONS_SHOWN - len(self._first_reasons)]

    def check(self, rows: int) -> None:
        if self.count and self.count >= self.share * rows:
            raise InputError(
                f"{self.count:,} of {rows:,} rows were rejected, and engine.max_reject_share is "
                f"{self.share:g}. The first: {'; '.join(self._first_reasons)}"
            )
