"""`--where`: an SQL condition on the published columns, which can only read the row at hand."""

import sqlite3

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dream.errors import InputError

_LARGEST_VALUE_BYTES = 1 << 24


class Condition:
    """SQLite judges a batch at a time, in memory. Values are bound, never written into the SQL."""

    def __init__(self, text: str, schema: pa.Schema) -> None:
        self._text = text
        self._query = f"SELECT _rowid_ FROM verdicts WHERE (\n{text}\n)"
        # SQL ignores the case of names, so of `year` and `Year` only the first can be named.
        usable: dict[str, pa.Field] = {}
        for field in schema:
            if _is_comparable(field.type):
                usable.setdefault(field.name.lower(), field)
        self._fields = list(usable.values())
        declarations = ", ".join(
            f"{_quoted(field.name)} {'NUMERIC' if _is_number(field.type) else 'TEXT'}"
            for field in self._fields
        )
        self._database = sqlite3.connect(":memory:")
        self._database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LARGEST_VALUE_BYTES)
        self._database.execute(f"CREATE TABLE verdicts ({declarations})")
        self.columns: list[str] = []
        self._database.set_authorizer(self._note_and_allow_reading)
        self._matching_rows()
        self._database.set_authorizer(None)

    def _note_and_allow_reading(self, action: int, table: str | None, *detail: str | None) -> int:
        if action == sqlite3.SQLITE_READ and table == "verdicts":
            named = (field.name for field in self._fields if field.name == detail[0])
            self.columns += [name for name in named if name not in self.columns]
        elif action not in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION):
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK

    def _matching_rows(self) -> list[int]:
        try:
            return [row for row, *_ in self._database.execute(self._query)]
        except (sqlite3.Error, UnicodeError) as error:
            names = ", ".join(field.name for field in self._fields)
            raise InputError(
                f"--where {self._text}: {error}; write an SQL condition such as "
                f"\"verdict = 'REFUTES' AND confidence > 0.9\", on the columns {names}"
            ) from None

    def mask(self, table: pa.Table) -> np.ndarray:
        """Which rows of `table`, which has `columns`, meet the condition."""
        names = ", ".join(["_rowid_", *map(_quoted, self.columns)])
        self._database.execute("DELETE FROM verdicts")
        self._database.executemany(
            f"INSERT INTO verdicts ({names}) VALUES (?{', ?' * len(self.columns)})",
            zip(range(len(table)), *(_values(table[name]) for name in self.columns), strict=True),
        )
        return np.isin(np.arange(len(table)), self._matching_rows())


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", " ") + '"'


def _is_number(kind: pa.DataType) -> bool:
    types = pa.types
    return any(
        test(kind)
        for test in (types.is_integer, types.is_floating, types.is_decimal, types.is_boolean)
    )


def _is_text_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) and pa.types.is_string(kind.value_type)


def _is_comparable(kind: pa.DataType) -> bool:
    return _is_text_list(kind) or not (pa.types.is_nested(kind) or pa.types.is_binary(kind))


def _values(column: pa.ChunkedArray) -> list:
    if _is_text_list(column.type):
        column = pc.binary_join(column, " ")
    elif column.type == pa.float32():  # so that a stored 0.9 equals the 0.9 that was typed
        column = pc.round(column.cast(pa.float64()), 6)
    elif pa.types.is_boolean(column.type) or pa.types.is_floating(column.type):
        column = column.cast(pa.float64())
    else:  # a NUMERIC column turns text back into a number, however large
        return [None if value is None else str(value) for value in column.to_pylist()]
    return column.to_pylist()
