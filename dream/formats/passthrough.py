"""The user's other columns, carried from the input to the verdicts under one schema."""

import datetime
import json
from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa

from dream.errors import InputError
from dream.formats.records import TypedValues

MAX_COLUMNS = 2000

# What a column's values have in common: a Python type, a list with the shape of its items, a
# dictionary with the shape of each field, or one of the names below.
Shape = Any
_MIXED = "mixed"
_LARGE_INTEGERS = "integers that a float would round"
_MOMENTS = "times that have a zone"
_NOTHING = type(None)

_ARROW_TYPES = {
    _NOTHING: pa.null(),
    _MIXED: pa.string(),
    _LARGE_INTEGERS: pa.int64(),
    _MOMENTS: pa.timestamp("us", "UTC"),
    int: pa.int64(),
    datetime.datetime: pa.timestamp("us"),
    str: pa.string(),
    bool: pa.bool_(),
    float: pa.float64(),
    bytes: pa.binary(),
    datetime.date: pa.date32(),
    datetime.time: pa.time64("us"),
    datetime.timedelta: pa.duration("us"),
}
_DEEPEST = 8


class ExtraColumns:
    """Sees every row once through `observe`, and then converts any of them with `table`.

    A column keeps its type where all rows agree on one, and is text otherwise, with lists and
    objects written as JSON. A name that `reserved` has, in any case, is prefixed `input_`.
    """

    def __init__(self, reserved: Collection[str]) -> None:
        self._reserved = {name.casefold() for name in reserved}
        self._shapes: dict[str, Shape] = {}
        # The type that every file with the column declares for it; None if there is no such type.
        self._declared: dict[str, pa.DataType | None] = {}

    def observe(self, extras: Sequence[dict[str, Any]]) -> None:
        layouts = {
            (tuple(extra), id(getattr(extra, "schema", None))): extra for extra in extras
        }.values()
        for extra in layouts:
            for name in extra:
                declared = _declared_type(extra, name)
                if self._declared.setdefault(name, declared) != declared:
                    self._declared[name] = None
        if len(self._declared) > MAX_COLUMNS:
            raise InputError(f"the claims have over {MAX_COLUMNS:,} columns; drop some of them")
        for name in {name for extra in layouts for name in extra}:
            values = [extra.get(name) for extra in extras]
            if (shape := self._shapes.get(name, _NOTHING)) != _MIXED:
                self._shapes[name] = _merge(shape, _shape(values, depth=0))
            if self._declared[name] is not None:
                try:
                    pa.array(values, self._declared[name])
                except (pa.ArrowException, TypeError):
                    self._declared[name] = None

    @property
    def schema(self) -> pa.Schema:
        taken = self._reserved | {name.casefold() for name in self._declared}
        fields = []
        for name, declared in self._declared.items():
            published = name
            if name.casefold() in self._reserved:
                while published.casefold() in taken:
                    published = f"input_{published}"
                taken.add(published.casefold())
            kind = _arrow_type(self._shapes[name]) if declared is None else declared
            fields.append(pa.field(published, pa.string() if pa.types.is_null(kind) else kind))
        return pa.schema(fields)

    def table(self, extras: Sequence[dict[str, Any]]) -> pa.Table:
        if not self._declared:
            return pa.table({"rows": pa.nulls(len(extras))}).select([])
        schema, columns = self.schema, []
        for name, field in zip(self._declared, schema, strict=True):
            values = [extra.get(name) for extra in extras]
            if self._declared[name] is None and self._shapes[name] == _MIXED:
                values = [_as_text(value) for value in values]
            columns.append(pa.array(values, field.type))
        return pa.Table.from_arrays(columns, schema=schema)


def _declared_type(extra: dict[str, Any], name: str) -> pa.DataType | None:
    if not isinstance(extra, TypedValues) or (index := extra.schema.get_field_index(name)) < 0:
        return None
    kind = extra.schema.field(index).type
    # Each batch would bring a dictionary of its own.
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _shape(values: list[Any], depth: int) -> Shape:
    shape: Shape = _NOTHING
    for kind in set(map(type, values)):
        if kind in _ARROW_TYPES and kind not in (int, datetime.datetime):
            shape = _merge(shape, kind)
        else:
            alike = [value for value in values if type(value) is kind]
            shape = _merge(shape, _shape_of_alike(kind, alike, depth))
    return shape


def _shape_of_alike(kind: type, values: list[Any], depth: int) -> Shape:
    if kind is int:
        largest = max(map(abs, values))
        return int if largest <= 2**53 else _LARGE_INTEGERS if largest < 2**63 else _MIXED
    if issubclass(kind, datetime.datetime):
        zoned = sum(value.tzinfo is not None for value in values)
        return _MOMENTS if zoned == len(values) else _MIXED if zoned else datetime.datetime
    if kind is list and depth < _DEEPEST:
        items = _shape([item for value in values for item in value], depth + 1)
        return _MIXED if items == _MIXED else [items]
    if kind is dict and depth < _DEEPEST:
        keys = values[0].keys()
        if keys and all(value.keys() == keys for value in values):
            return _struct({key: _shape([v[key] for v in values], depth + 1) for key in keys})
    return _MIXED


def _struct(fields: dict[str, Shape]) -> Shape:
    return _MIXED if any(shape == _MIXED for shape in fields.values()) else fields


def _merge(one: Shape, other: Shape) -> Shape:
    if isinstance(one, list) and isinstance(other, list):
        items = _merge(one[0], other[0])
        return _MIXED if items == _MIXED else [items]
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return _struct({key: _merge(one[key], other[key]) for key in one})
    for narrow, wide in ((one, other), (other, one)):
        if narrow in (_NOTHING, wide) or (narrow is int and wide in (float, _LARGE_INTEGERS)):
            return wide
    return _MIXED


def _arrow_type(shape: Shape) -> pa.DataType:
    if isinstance(shape, list):
        return pa.list_(_arrow_type(shape[0]))
    if isinstance(shape, dict):
        return pa.struct([(key, _arrow_type(field)) for key, field in shape.items()])
    return _ARROW_TYPES[shape]


_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return _to_json(value) if isinstance(value, list | dict | bool) else str(value)
