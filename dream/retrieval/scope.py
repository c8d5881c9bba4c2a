"""Which documents may give a row its evidence: those that it names, and that meet its filters."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from dream.config.filters import Filter
from dream.config.inputs import ClaimSettings
from dream.errors import InputError, RowError
from dream.formats.cells import separate_ids
from dream.formats.records import plain_name
from dream.formats.values import extents
from dream.retrieval import fields
from dream.retrieval.lucene import Condition
from dream.retrieval.named import NamedDocuments
from dream.retrieval.search import Index, open_index
from dream.retrieval.sources import Source

NO_DOCUMENT_NAMED = "no_document_named"
UNFILTERED = "unfiltered"
NO_DOCUMENT_MATCHES = "no_document_matches"

# A cell with this alone asks for every document. So does "all", unless some document is called so.
_EVERY = "*"
_SHOWN_CHARACTERS = 80
# Each date or number is a few of the 1,024 clauses that Lucene allows a query.
_MOST_RANGES = 50


class View(NamedTuple):
    """What a row may see of an index."""

    source: Source
    seen: Index
    # The documents that the row names, which are read whole.
    named: list[str]


class Scope:
    """Filters apply to every index, except to an open one that lacks their field."""

    def __init__(self, sources: Sequence[Source], claims: ClaimSettings) -> None:
        self.sources, self.within = list(sources), claims.within_column
        self.filters = [Filter.of(text) for text in claims.filters]
        for wanted in self.filters:
            _check(wanted, self.sources, claims.open_indexes)
        has_cells = any(wanted.column for wanted in self.filters)
        self.reads = ("within_ids",) * bool(self.within) + ("filter_cells",) * has_cells

    @property
    def is_limited(self) -> bool:
        return bool(self.within or self.filters)

    def identity(self) -> Mapping[str, Any]:
        found = {source.name: source.generation.identity for source in self.sources}
        filters = [[plain_name(f.field), f.comparison, f.constant] for f in self.filters]
        return {"index": list(found.items()), "within": bool(self.within), "filters": filters}

    def notes(self) -> Mapping[str, Any]:
        named = {source.name: str(source.place) for source in self.sources if source.name}
        return {"indexes": named} if named else {}

    def warnings(self) -> Iterator[str]:
        for source, wanted in itertools.product(self.sources, self.filters):
            place, field = source.place, wanted.field
            tally = _tally(source, field) if wanted.is_ordering else None
            if tally and (others := tally["documents"] - tally["ordered"]):
                yield (
                    f"In {others:,} of the documents of {place}, {field!r} is neither a number nor "
                    "a date such as 2024-03-31, so they never meet that filter"
                )

    def open(self) -> None:
        self._indexes = [open_index(source.generation) for source in self.sources]
        self._named = NamedDocuments(self._indexes)

    def views(self, row: Mapping[str, Any]) -> list[View]:
        named = self._named.ids(self._within(row))
        compared = [(f, values) for f, values in self._compared(row) if values]
        views = []
        for source, index, ids in zip(self.sources, self._indexes, named, strict=True):
            conditions = [_condition(index, f, v) for f, v in compared if _tally(source, f.field)]
            if ids:
                conditions.append(fields.condition(fields.ID, "=", ids))
            if ids or not any(named):
                views.append(View(source, index.restricted(conditions), ids))
        return views

    def flags(self, row: Mapping[str, Any], empty_handed: Sequence[View]) -> list[str]:
        """`empty_handed` are the views in which nothing was found."""
        return [
            *[NO_DOCUMENT_NAMED] * bool(self.within and not self._within(row)),
            *[UNFILTERED] * any(not values for _, values in self._compared(row)),
            *[NO_DOCUMENT_MATCHES] * any(view.seen.is_empty() for view in empty_handed),
        ]

    def _within(self, row: Mapping[str, Any]) -> Sequence[str]:
        return self._asked(row["within_ids"], self.within, fields.ID) if self.within else []

    def _compared(self, row: Mapping[str, Any]) -> list[tuple[Filter, Sequence[str]]]:
        cells = iter(row.get("filter_cells") or ())
        return [
            (f, [f.constant] if f.constant else self._asked(next(cells, None), f.column, f.field))
            for f in self.filters
        ]

    def _asked(self, cell: Sequence[str] | None, column: str | None, field: str) -> Sequence[str]:
        """The values in a cell, or none if it asks for every document."""
        if not cell or not separate_ids(cell, lambda _: False):
            raise RowError(f'the column {column!r} is empty; to search every document, write "all"')
        is_all = cell[0].casefold() == "all" and not any(
            _is_one_value(index, field, cell[0]) for index in self._indexes
        )
        return [] if len(cell) == 1 and (is_all or cell[0] == _EVERY) else cell


def _tally(source: Source, field: str) -> Mapping[str, int] | None:
    kept = {plain_name(name): tally for name, tally in source.generation.kept.items()}
    return ({fields.ID: {"ordered": 0}} | kept).get(plain_name(field))


def _check(wanted: Filter, sources: Sequence[Source], open_indexes: Sequence[str]) -> None:
    tallies = [tally for source in sources if (tally := _tally(source, wanted.field))]
    if not tallies:
        names = dict.fromkeys([fields.ID, *(name for s in sources for name in s.generation.kept)])
        raise InputError(
            f"--filter: no index keeps a field {wanted.field!r} (kept: {', '.join(names)}); "
            "add it with `dream index CORPUS --field NAME`"
        )
    for source in sources:
        if not _tally(source, wanted.field) and source.name not in open_indexes:
            raise InputError(
                f"--filter: {source.place} keeps no field {wanted.field!r}; add it with "
                "`dream index CORPUS --field NAME`, or let all of that index be searched with "
                f"--set claims.open_indexes={source.name}"
            )
    if wanted.is_ordering and not all(tally["ordered"] for tally in tallies):
        raise InputError(
            f"--filter: {wanted.comparison} needs numbers or dates such as 2024-03-31, and the "
            f"field {wanted.field!r} was indexed with none"
        )
    if wanted.is_ordering and wanted.constant and not extents(wanted.constant):
        raise InputError(f"--filter: {_not_ordered(wanted.constant)}")


def _condition(index: Index, wanted: Filter, values: Sequence[str]) -> Condition:
    if not wanted.is_ordering:
        values = separate_ids(values, lambda value: _is_one_value(index, wanted.field, value))
    elif wrong := [value for value in values if not extents(value)]:
        raise RowError(f"in the column {wanted.column!r}, {_not_ordered(wrong[0])}")
    found = fields.condition(wanted.field, wanted.comparison, values)
    if len(values) > _MOST_RANGES and wanted.is_ordering:
        raise RowError(f"the column {wanted.column!r} has over {_MOST_RANGES} values")
    if len(values) > _MOST_RANGES:  # so many are ids, even if they look like years
        return found._replace(ways=tuple(way for way in found.ways if len(way) == 1))
    return found


def _is_one_value(index: Index, field: str, value: str) -> bool:
    return bool(extents(value)) or any(map(index.has, fields.spelt(field, value)))


def _not_ordered(value: str) -> str:
    return f"{value[:_SHOWN_CHARACTERS]!r} is neither a number nor a date such as 2024-03-31"
