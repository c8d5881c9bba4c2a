"""Claims that a Python program holds, read by the same rules as those in files."""

import datetime
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import islice
from typing import Any

import pyarrow as pa

from dream.config.inputs import ClaimSettings
from dream.errors import InputError
from dream.formats.claim import Claim, Reject
from dream.formats.claim_ids import IdRegister
from dream.formats.claims import claim_roles, claims_from_records
from dream.formats.files import without_surrogates
from dream.formats.gold import Labels
from dream.formats.records import TypedValues

_PLACE = "input"


def claims_in_memory(claims: Any, settings: ClaimSettings) -> Iterator[Claim | Reject]:
    """One item for each row, in order.

    `claims` is a string, an iterable of strings or of dictionaries, a dictionary of columns, or a
    table or column of pandas, Arrow or NumPy.
    """
    name = claim_roles(settings)[0].names[0]
    schema, rows = _rows(claims)

    def values(row: Any) -> TypedValues:
        named = row if isinstance(row, Mapping) else {name: row}
        typed = TypedValues({str(key): _plain(value) for key, value in named.items()})
        typed.schema = schema
        return typed

    records = ((_PLACE, number, values(row)) for number, row in enumerate(rows, 1))
    labels = Labels(settings)
    with closing(IdRegister()) as ids:
        yield from claims_from_records(islice(records, settings.limit), settings, ids, labels)
    labels.finish(_PLACE, may_stop=False)  # it may be one batch of many


def _rows(claims: Any) -> tuple[pa.Schema, Iterable[Any]]:
    """The types that columns declare, and the rows."""
    if isinstance(claims, pa.Table | pa.RecordBatch):
        return claims.schema, claims.to_pylist()
    if hasattr(claims, "reset_index") and (frame := _with_index(claims)) is not None:
        claims = dict(frame.items())
    if isinstance(claims, Mapping) and all(map(_is_column, claims.values())):
        types = {str(name): _declared_type(column) for name, column in claims.items()}
        columns = [list(_values(column)) for column in claims.values()]
        if len(set(map(len, columns))) > 1:
            raise InputError("the columns of claims differ in length")
        rows = (dict(zip(claims, row, strict=True)) for row in zip(*columns, strict=True))
        return pa.schema([field for field in types.items() if field[1] is not None]), rows
    return pa.schema([]), _values(claims) if _is_column(claims) else [claims]


def _with_index(claims: Any) -> Any:
    """A pandas frame, with its index as columns unless that only counts the rows."""
    if not hasattr(claims, "columns"):
        return None
    index = claims.index
    if index.names == [None] and list(index) == list(range(len(index))):
        return claims
    repeated = [name for name in index.names if name in claims.columns]
    if len(repeated) == index.nlevels:
        return claims
    return claims.reset_index(repeated, drop=True).reset_index()


def _declared_type(column: Any) -> pa.DataType | None:
    """Python's objects and text declare nothing: their type follows from the values."""
    if getattr(getattr(column, "dtype", None), "kind", "O") in "OUS":
        return getattr(column, "type", None)
    try:
        return pa.array(column[:0]).type
    except pa.ArrowException:
        return None


def _is_column(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _values(column: Any) -> Iterable[Any]:
    if hasattr(column, "notna"):
        return column.astype(object).where(column.notna(), None)
    if getattr(getattr(column, "dtype", None), "kind", "O") in "Mm":
        column = pa.array(column)
    return column.to_pylist() if hasattr(column, "to_pylist") else column


def _plain(value: Any) -> Any:
    """Python's own types in place of NumPy's, and text that UTF-8 can hold."""
    if isinstance(value, datetime.datetime) and value != value:  # pandas's missing time
        return None
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return without_surrogates(value) if isinstance(value, str) else value
