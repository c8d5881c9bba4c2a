"""The spelling of a filter: a document's field, a comparison, and a column of the claims."""

import re
from typing import NamedTuple, Self

_FILTER = re.compile(r"([^<>=!]+?)\s*(<=|>=|!=|==?|<|>)\s*([^<>=\s].*)", re.DOTALL)


class Filter(NamedTuple):
    field: str
    comparison: str
    # One of these two is None.
    column: str | None
    constant: str | None

    @classmethod
    def of(cls, text: str) -> Self:
        if not (found := _FILTER.fullmatch(text.strip())):
            raise ValueError(
                "write a filter as FIELD=COLUMN or FIELD='\"value\"', with =, !=, <, <=, > or >="
            )
        field, comparison, other = found[1], found[2].replace("==", "="), found[3]
        if len(other) > 2 and other[0] == other[-1] and other[0] in "\"'":
            return cls(field, comparison, None, other[1:-1])
        return cls(field, comparison, other, None)

    @property
    def is_ordering(self) -> bool:
        return self.comparison not in ("=", "!=")
