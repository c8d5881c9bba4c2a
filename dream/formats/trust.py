"""How far the user trusts each source: a weight from 0 (shut out) to 1."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

from dream.errors import InputError
from dream.formats.columns import ColumnFinder, Role, as_text
from dream.formats.document import Document
from dream.formats.files import find_files
from dream.formats.records import BadRow, Reading, read_records

_SOURCE_NAMES = ("source", "domain", "site", "host", "url", "path", "folder")
_WEIGHT_NAMES = ("trust", "weight", "trust_weight")
_HEADER = "a header such as `source,trust`"
_LONGEST_ROW = 10_000
_MOST_ROWS = 100_000
# FEVER's pages state no source.
_FEVER_SOURCE = "https://en.wikipedia.org/wiki/"


def as_weight(value: object) -> float | None:
    """A number from 0 to 1, which may be typed as 0,5 or 50%. None for anything else."""
    text = "".join((as_text(value) or "").split()).replace(",", ".")
    with suppress(ValueError):
        weight = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= weight <= 1:
            return weight
    return None


def not_a_weight(value: object) -> str:
    return f"the trust {str(value)[:40]!r} is not a number from 0 to 1"


@dataclass(frozen=True)
class Trust:
    # By domain, address or path, as `_key` spells them.
    table: Mapping[str, float] = field(default_factory=dict)
    default: float | None = None

    def of(self, document: Document) -> float | None:
        """The table's most specific entry, else the document's own weight, else the default."""
        if self.table:
            for key in _covering(document.source or _FEVER_SOURCE + document.id):
                if key in self.table:
                    return self.table[key]
        return self.default if document.trust is None else document.trust


def read_trust_table(source: str) -> dict[str, float]:
    """Any bad row is an error: skipping it could let in a source that was to be shut out."""
    reading = Reading(_SOURCE_NAMES, _HEADER, None, _LONGEST_ROW, "a trust table's limit")
    table: dict[str, float] = {}
    for file in find_files(source):
        finder = ColumnFinder([Role(_SOURCE_NAMES, _HEADER), Role(_WEIGHT_NAMES, _HEADER, True)])
        for place, row, values in finder.checked(read_records(file, reading)):
            where = f"{place}, row {row}"
            if isinstance(values, BadRow):
                raise InputError(f"{where}: {values.reason}")
            name, stated = map(values.get, finder.find(tuple(values)))
            if not (key := _key(as_text(name) or "")):
                raise InputError(f"{where}: it names no source")
            if (weight := as_weight(stated)) is None:
                raise InputError(f"{where}: {not_a_weight(stated or '')}")
            if table.setdefault(key, weight) != weight:
                raise InputError(f"{where}: {key} already has the trust {table[key]:g}")
            if len(table) > _MOST_ROWS:
                raise InputError(f"{source}: a trust table holds at most {_MOST_ROWS:,} sources")
    if not table:
        raise InputError(f"{source} names no source; it needs {_HEADER}, then a row for each")
    return table


def _key(source: str) -> str:
    """An address or path without case, scheme, user, port, `www.` or query."""
    key = source.strip().casefold().replace("\\", "/")
    if "://" in key:
        host, _, path = re.split("[?#]", key.partition("://")[2])[0].partition("/")
        key = f"{host.rpartition('@')[2].partition(':')[0]}/{unquote(path)}"
    return key.removeprefix("./").removeprefix("*.").removeprefix("www.").strip("/")


def _covering(source: str) -> Iterator[str]:
    """The source, then the folders that it lies in, then the domains above its own."""
    parts = _key(source).split("/")
    for end in range(len(parts), 0, -1):
        yield "/".join(parts[:end])
    labels = parts[0].split(".")
    for start in range(1, len(labels)):
        yield ".".join(labels[start:])
