"""What the encoder reads for a head, or for the NLI checkpoint."""

import re

from dream.baselines.pairs import Pair
from dream.verification.passage import Passage, SpanGraph

_WORD = re.compile(r"\w+")


def whole_passage(pair: Pair) -> Passage:
    return _passage(pair.claim, pair.evidence, with_words=False)


def head_passages(head: str, pair: Pair) -> list[Passage]:
    """All the evidence as one passage for `concat`, and a passage a sentence for the others."""
    if head == "concat":
        return [whole_passage(pair)]
    return [_passage(pair.claim, sentence, with_words=True) for sentence in pair.sentences]


def _passage(claim: str, evidence: str, *, with_words: bool) -> Passage:
    """With a node for each word, the encoder gives each word's state."""

    def graph(text: str) -> SpanGraph:
        spans = [list(word.span()) for word in _WORD.finditer(text)] if with_words else []
        return SpanGraph(nodes=list(range(len(spans))), spans=spans, edges=[])

    return Passage(
        claim=claim,
        evidence=evidence,
        sentences=[0],
        sentence_starts=[0],
        claim_graph=graph(claim),
        evidence_graph=graph(evidence),
    )
