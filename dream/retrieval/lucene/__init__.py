"""Lucene, through Pyserini's bridge to Anserini. No other package touches Java."""

from dream.retrieval.lucene.bridge import CONTENTS, ID, NAME, OWNER, RAW, TITLE, expect_light_work
from dream.retrieval.lucene.conditions import Between, Condition, Exactly
from dream.retrieval.lucene.searching import Hit, Query, Searcher
from dream.retrieval.lucene.writing import Entry, Kept, VectorEntry, merge, write, write_vectors

__all__ = [
    "CONTENTS",
    "ID",
    "NAME",
    "OWNER",
    "RAW",
    "TITLE",
    "Between",
    "Condition",
    "Entry",
    "Exactly",
    "Hit",
    "Kept",
    "Query",
    "Searcher",
    "VectorEntry",
    "expect_light_work",
    "merge",
    "write",
    "write_vectors",
]
