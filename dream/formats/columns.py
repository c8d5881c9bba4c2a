"""Finds the columns that matter among a row's, by their usual names or by the user's."""

import functools
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from dream.formats.nested import field_at
from dream.formats.records import Record, plain_name
from dream.formats.records.record import missing_column

# Rows of JSON need not all have the same keys, so a file is judged by several.
_ROWS_SAMPLED = 20


class Role(NamedTuple):
    """A column's purpose: the names it may have, best first, and the option that names it."""

    names: tuple[str, ...]
    option: str
    required: bool = False

    @classmethod
    def of(cls, named: str | None, usual: tuple[str, ...], option: str) -> "Role":
        if named is None:
            return cls(usual, option)
        return cls((named,) if named else (), option, required=bool(named))

    @property
    def purpose(self) -> str | None:
        """`id` for `--id-column`. A role that users cannot name has none."""
        return (found := re.search(r"([a-z]+)[-_]column", self.option)) and found[1]

    def find(self, columns: Sequence[str]) -> str | None:
        for name in self.names:
            if name in columns:
                return name
            for column in columns:
                if plain_name(column) == plain_name(name):
                    return column
        return None


class ColumnFinder:
    """Maps a row's column names to the column of each role. The first role is the main one."""

    def __init__(self, roles: Sequence[Role]) -> None:
        self._roles = list(roles)
        self._paths = [name for role in roles for name in role.names if "." in name]
        # The first rows, once they are `checked`.
        self.sample: list[dict[str, Any]] = []
        self.find = functools.lru_cache(maxsize=256)(self._find)

    def checked(self, records: Iterable[Record]) -> Iterator[Record]:
        """The same records of one file, after an error if they lack a required column."""
        records = map(self._with_fields, records)
        sample = list(itertools.islice(records, _ROWS_SAMPLED))
        self.sample = rows = [values for _, _, values in sample if isinstance(values, dict)]
        if rows:
            columns = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
            for position, role in enumerate(self._roles):
                if (role.required or position == 0) and role.find(columns) is None:
                    raise missing_column(sample[0][0], role.names[0], columns, role.option)
            # A row that lacks the file's `claim` must not fall back on its `text`.
            main = self._roles[0]
            self._roles[0] = main._replace(names=(str(main.find(columns)),))
        return itertools.chain(sample, records)

    def _with_fields(self, record: Record) -> Record:
        """A field that is named by its dotted path becomes a column."""
        if isinstance(values := record[2], dict):
            for path in self._paths:
                with suppress(LookupError):
                    if Role((path,), "").find(list(values)) is None:
                        values[path] = field_at(values, path)
        return record

    def _find(self, columns: tuple[str, ...]) -> tuple[Any, ...]:
        return tuple(role.find(columns) for role in self._roles)


def is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_text(value: object) -> str | None:
    """A cell as text: empty if it is missing, a line each for a list of texts, else None."""
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    if isinstance(value, list) and all(isinstance(each, str | None) for each in value):
        return "\n".join(filter(None, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if isinstance(value, list | dict) else str(value)


def as_id(value: object) -> int | str | None:
    """Whole numbers stay numbers and text stays as typed; a blank is no id."""
    if type(value) is int:
        return value
    # A column of integers with gaps comes out of pandas as floats.
    if isinstance(value, float) and value.is_integer():
        return int(value)
    text = "" if is_missing(value) else str(value)
    return text if text.strip() else None
