"""The rows of the files that `dream parse` and `dream train srl` read."""

from collections.abc import Iterator
from typing import Any

from dream.errors import InputError
from dream.formats.files import find_files
from dream.formats.records import BadRow, Reading, read_records

_MAX_ROW_CHARACTERS = 1_000_000


def read_rows(source: str, main_names: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place, for messages, and its values. A row that cannot be read is an error."""
    reading = Reading(main_names, "that name", None, _MAX_ROW_CHARACTERS, "a fixed limit")
    for file in find_files(source):
        for place, row, values in read_records(file, reading):
            where = f"{place}, row {row}"
            if isinstance(values, BadRow):
                raise InputError(f"{where}: {values.reason}; mend or remove the row")
            yield where, values
