"""Lucene, through Pyserini's bridge to Anserini. No other package touches Java."""

from dream.retrieval.lucene.bridge import CONTENTS, ID, NAME, RAW, TITLE
from dream.retrieval.lucene.searching import Hit, Query, Searcher
from dream.retrieval.lucene.writing import Entry, merge, write

__all__ = [
    "CONTENTS",
    "ID",
    "NAME",
    "RAW",
    "TITLE",
    "Entry",
    "Hit",
    "Query",
    "Searcher",
    "merge",
    "write",
]
