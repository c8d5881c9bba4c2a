"""What a search may be restricted to, as plain values and as Lucene's query."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from dream.retrieval.lucene.bridge import boolean, exactly, java_class, lucene_class


class Exactly(NamedTuple):
    field: str
    value: str


class Between(NamedTuple):
    """Both ends count."""

    field: str
    least: float
    most: float


class Condition(NamedTuple):
    """A document meets it in any of some ways, each of which has one or more parts."""

    ways: tuple[tuple[Exactly | Between, ...], ...]
    is_wanted: bool = True


def all_of(conditions: Sequence[Condition]) -> Any:
    everything = lucene_class("search.MatchAllDocsQuery")(), "FILTER"
    clauses = [(_any_way(c), "FILTER" if c.is_wanted else "MUST_NOT") for c in conditions]
    return boolean(clauses if any(c.is_wanted for c in conditions) else [everything, *clauses])


def _any_way(condition: Condition) -> Any:
    """A field's many values make one set, since Lucene refuses a query of over 1,024 clauses."""
    values: dict[str, list[str]] = defaultdict(list)
    queries = []
    for way in condition.ways:
        if len(way) == 1 and isinstance(way[0], Exactly):
            values[way[0].field].append(way[0].value)
        else:
            queries.append(boolean((_query(part), "FILTER") for part in way))
    for field, wanted in values.items():
        terms = java_class("java.util.ArrayList")()
        for value in wanted:
            terms.add(lucene_class("index.Term")(field, value).bytes())
        signature = "(Ljava/lang/String;Ljava/util/Collection;)V"
        queries.append(lucene_class("search.TermInSetQuery")(field, terms, signature=signature))
    return boolean((query, "SHOULD") for query in queries)


def _query(part: Exactly | Between) -> Any:
    if isinstance(part, Exactly):
        return exactly(*part)
    return lucene_class("document.DoubleField").newRangeQuery(*part)
