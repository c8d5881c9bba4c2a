"""Claims that a Python program holds, read by the same rules as those in files."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

import pyarrow as pa

from dream.config.inputs import ClaimSettings
from dream.errors import InputError
from dream.formats.claim import Claim, Reject
from dream.formats.claim_ids import IdRegister
from dream.formats.claims import claim_roles, claims_from_records
from dream.formats.files import without_surrogates

_PLACE = "input"


def claims_in_memory(claims: Any, settings: ClaimSettings) -> Iterator[Claim | Reject]:
    """Exactly one item for each row, in order, whatever `split` and `limit` say.

    `claims` is a string, an iterable of strings or of dictionaries, a dictionary of columns, or a
    table or column of pandas, Arrow or NumPy.
    """
    name = claim_roles(settings)[0].names[0]
    rows = (row if isinstance(row, Mapping) else {name: row} for row in _rows(claims))
    records = (
        (_PLACE, number, {str(key): _plain(value) for key, value in row.items()})
        for number, row in enumerate(rows, 1)
    )
    with closing(IdRegister()) as ids:
        yield from claims_from_records(records, settings, ids)


def _rows(claims: Any) -> Iterable[Any]:
    if isinstance(claims, pa.Table | pa.RecordBatch):
        return claims.to_pylist()
    if hasattr(claims, "columns") and hasattr(claims, "to_dict"):
        claims = {name: claims[name] for name in claims.columns}
    if isinstance(claims, Mapping) and all(map(_is_column, claims.values())):
        columns = [list(_values(column)) for column in claims.values()]
        if len(set(map(len, columns))) > 1:
            raise InputError("the columns of claims differ in length")
        return (dict(zip(claims, row, strict=True)) for row in zip(*columns, strict=True))
    return _values(claims) if _is_column(claims) else [claims]


def _is_column(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _values(column: Any) -> Iterable[Any]:
    if hasattr(column, "notna"):
        return column.astype(object).where(column.notna(), None)
    return column.to_pylist() if hasattr(column, "to_pylist") else column


def _plain(value: Any) -> Any:
    """Python's own types in place of NumPy's, and text that UTF-8 can hold."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return without_surrogates(value) if isinstance(value, str) else value
