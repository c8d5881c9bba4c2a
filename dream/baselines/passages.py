"""What the encoder reads for a head, or for the NLI checkpoint."""

import re

from dream.baselines.pairs import Pair
from dream.judge import Case, Graph

_WORD = re.compile(r"\w+")


def head_cases(head: str, pair: Pair) -> list[Case]:
    """All the evidence as one passage for `concat`, and a passage a sentence for the others."""
    if head == "concat":
        return [Case(pair.claim, pair.evidence)]
    claim = _word_graph(pair.claim)
    return [Case(pair.claim, text, (), claim, _word_graph(text)) for text in pair.sentences]


def _word_graph(text: str) -> Graph:
    """With a node for each word, the encoder gives each word's state."""
    spans = [word.span() for word in _WORD.finditer(text)]
    return Graph(nodes=list(range(len(spans))), spans=spans, edges=[])
