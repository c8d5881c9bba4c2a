"""Rows as the verifier gets them, with a node for every word."""

import re
from itertools import pairwise

import pyarrow as pa

from dream import tables
from dream.config.verifier import VerifierSettings
from dream.judge import Judge
from dream.judges.loading import load_judge
from dream.judges.passage import Window, lone_sentences
from dream.judges.stage import Verify
from dream.verdicts.stage import Calibrate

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


def window_of(row):
    everything = lone_sentences(row, VerifierSettings(sentences=9, score_margin=None, brief=False))
    return Window(row, (0, len(row["statement"])), everything, titles=True)


def passage_of(row):
    return window_of(row).case


def judging_stages(settings, judge=None):
    verify = Verify(judge or load_judge(settings), settings)
    return verify, Calibrate(verify, settings)


class RuleJudge(Judge):
    """Answers by a function of the case, and notes what it was asked."""

    needs, is_free, loads = ("graph",), True, 0

    def __init__(self, rule, max_tokens=64):
        self.rule, self.max_tokens, self.cases = rule, max_tokens, []

    def identity(self):
        return {}

    def setup(self):
        self.loads += 1

    def __call__(self, cases):
        self.cases += cases
        return list(map(self.rule, cases))


def table_of(rows):
    table = pa.Table.from_pylist(rows, SCHEMA)
    return table.append_column("claim", table["statement"])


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
