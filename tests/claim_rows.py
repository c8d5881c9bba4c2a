"""Rows as the verifier gets them, with a node for every word."""

import re
from itertools import pairwise

import pyarrow as pa

from dream import tables
from dream.config.verifier import VerifierSettings
from dream.verification.passage import build_passage

SCHEMA = pa.schema(
    [("statement", pa.string()), ("evidence", tables.EVIDENCE), ("graph", tables.GRAPH)]
)


def claim_row(statement, sentences, *, scores=None, order=None, title="Page"):
    evidence = [
        {"page": title, "line": line, "title": title, "text": text, "score": score, "hop": False}
        for line, (text, score) in enumerate(zip(sentences, scores or [0.0] * 9, strict=False))
    ]
    graph = {
        "claim": _chain_of_words([statement]),
        "evidence": _chain_of_words(sentences),
        "order": order or list(range(len(sentences))),
    }
    return {"statement": statement, "evidence": evidence, "graph": graph}


def passage_of(row, **settings):
    positions = range(len(row["evidence"]))
    return build_passage(*row.values(), positions, VerifierSettings(**settings))


def table_of(rows):
    return pa.Table.from_pylist(rows, SCHEMA)


def _chain_of_words(sentences):
    nodes = [
        {"sentence": number, "start": word.start(), "end": word.end(), "text": word[0]}
        for number, sentence in enumerate(sentences)
        for word in re.finditer(r"\S+", sentence)
    ]
    edges = [{"source": source, "target": target} for source, target in pairwise(range(len(nodes)))]
    return {"nodes": nodes, "edges": edges}


ROWS = [
    claim_row("Oslo is a city", ["Oslo is the capital of Norway", "It is a city"], order=[1, 0]),
    claim_row("The film was not born in the river county", ["He was born in 1961"]),
    claim_row("No", ["A river", "A film by Zoë", "The county is in the city and not a river"]),
]
