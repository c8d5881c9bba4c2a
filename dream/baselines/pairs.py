"""A claim with the text of its evidence: what every baseline judges."""

import re
from itertools import pairwise
from typing import NamedTuple

from dream.judge import Case, Graph
from dream.training.examples import Example


class Triple(NamedTuple):
    subject: str
    predicate: str
    object: str


class Pair(NamedTuple):
    claim: str
    # Best first.
    sentences: tuple[str, ...]
    triples: tuple[Triple, ...] = ()
    label: str | None = None

    @property
    def evidence(self) -> str:
        return " ".join(self.sentences)

    def example(self) -> Example:
        """As a network that reads words takes it."""
        text = self.evidence
        return {"claim": self.claim, "evidence": text, "label": self.label, "length": len(text)}


def titled_sentences(case: Case) -> tuple[str, ...]:
    """Each sentence with whatever is said before it."""
    ends = [0, *(end for _, end in case.sentences)]
    return tuple(case.passage[start:end].lstrip() for start, end in pairwise(ends))


def head_cases(head: str, pair: Pair) -> list[Case]:
    """All the evidence as one passage for `concat`, and a passage a sentence for the others."""
    if head == "concat":
        return [Case(pair.claim, pair.evidence)]
    claim = _word_graph(pair.claim)
    return [Case(pair.claim, text, (), claim, _word_graph(text)) for text in pair.sentences]


def _word_graph(text: str) -> Graph:
    """With a node for each word, the encoder gives each word's state."""
    spans = [word.span() for word in re.finditer(r"\w+", text)]
    return Graph(nodes=list(range(len(spans))), spans=spans, edges=[])
