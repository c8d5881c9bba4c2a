"""Documents' own fields: how the index holds them, and how a filter asks for them."""

import math
from collections.abc import Iterator, Mapping, Sequence

from dream.formats.records import plain_name
from dream.formats.values import DATE, Extent, extents, same_value_key
from dream.retrieval import lucene
from dream.retrieval.lucene import Between, Condition, Exactly

# The field that every document has.
ID = "id"


def indexed(fields: Mapping[str, Sequence[str]]) -> lucene.Kept:
    return tuple(
        pair for name, values in fields.items() for value in values for pair in _pairs(name, value)
    )


def _pairs(name: str, value: str) -> Iterator[tuple[str, str | float]]:
    yield _stored_name(name, "text"), same_value_key(value)
    for kind, first, last in extents(value):
        yield _stored_name(name, f"first {kind}"), first
        yield _stored_name(name, f"last {kind}"), last


def _stored_name(field: str, aspect: str) -> str:
    return f"field {plain_name(field)}, {aspect}"


def spelt(field: str, value: str) -> list[Exactly]:
    """What a document holds, and its chunks, if its field has that very value."""
    if plain_name(field) == ID:
        return [Exactly(lucene.ID, value), Exactly(lucene.OWNER, value)]
    return [Exactly(_stored_name(field, "text"), same_value_key(value))]


def condition(field: str, comparison: str, values: Sequence[str]) -> Condition:
    """That the field compares so with any of the values; with `!=`, that it equals none."""
    ways: list[tuple[Exactly | Between, ...]] = []
    for value in values:
        if comparison not in ("=", "!="):
            ways += [(_ordered(field, comparison, extent),) for extent in extents(value)]
            continue
        ways += [(term,) for term in spelt(field, value)]
        ways += [
            tuple(Between(_stored_name(field, f"{end} {kind}"), *span) for end in ("first", "last"))
            for kind, *span in extents(value)
            if kind == DATE
        ]
    return Condition(tuple(ways), is_wanted=comparison != "!=")


def _ordered(field: str, comparison: str, extent: Extent) -> Between:
    """A document of 2024 is neither before nor after a day of 2024, so `<=` and `>=` admit it."""
    kind, first, last = extent
    end, least, most = {
        "<": ("last", -math.inf, math.nextafter(first, -math.inf)),
        "<=": ("first", -math.inf, last),
        ">": ("first", math.nextafter(last, math.inf), math.inf),
        ">=": ("last", first, math.inf),
    }[comparison]
    return Between(_stored_name(field, f"{end} {kind}"), least, most)
