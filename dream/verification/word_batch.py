"""Several claims' word states as padded tensors, with what the words themselves tell."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from dream.judge import Graph
from dream.runtime.batching import padded
from dream.text.spans import Word
from dream.verification.pieces import Pieces, overlapping
from dream.verification.states import Read, means

# Shares of the encoder's depth. In its middle a word is still much itself, and at its end it has
# been judged.
TAPS = (0.5, 0.75, 1.0)
SIGNS = 9


def tap_depths(layers: int) -> list[int]:
    return [max(1, int(layers * share)) for share in TAPS]


class WordBatch(NamedTuple):
    """A word's state is the mean of its pieces."""

    # (batch, 3), in the order of LABELS.
    logits: Tensor
    # (batch, words, taps, hidden), and at the first tap (batch, evidence words, hidden)
    claim: Tensor
    evidence: Tensor
    # (batch, words) and (batch, evidence words): False for padding.
    is_claim: Tensor
    is_evidence: Tensor
    # (batch, words, SIGNS)
    signs: Tensor
    # (batch, nodes, words) of each: whether a word lies in a node.
    claim_nodes: Tensor
    evidence_nodes: Tensor

    @classmethod
    def of(cls, batch: Sequence[Pieces], read: Read) -> Self:
        """`read` has the states at each tap."""
        device = read.logits.device
        claims, found = [p.claim_words for p in batch], [p.evidence_words for p in batch]
        in_claim = [overlapping(_spans(p.claim_words), p.claim_offsets) for p in batch]
        in_evidence = [overlapping(_spans(p.evidence_words), p.evidence_offsets) for p in batch]
        return cls(
            read.logits,
            means(in_claim, read.states),
            means(in_evidence, read.states[:, :, 0]),
            padded([np.ones(len(each)) for each in claims], device).bool(),
            padded([np.ones(len(each)) for each in found], device).bool(),
            padded([_signs(p.case.claim, p.claim_words, p.evidence_words) for p in batch], device),
            _nodes([p.case.claim_graph for p in batch], claims, device),
            _nodes([p.case.passage_graph for p in batch], found, device),
        )


def _spans(text: Sequence[Word]) -> list[tuple[int, int]]:
    return [(word.start, word.end) for word in text]


def _signs(text: str, claim: Sequence[Word], evidence: Sequence[Word]) -> np.ndarray:
    """(words, SIGNS). An NLI model overlooks a detail that has no source, and these do not."""
    spellings, stems = {word.folded for word in evidence}, {word.stem for word in evidence}
    pairs = set(pairwise(word.folded for word in evidence))
    follows = [False, *(pair in pairs for pair in pairwise(word.folded for word in claim)), False]
    rows = []
    for number, word in enumerate(claim):
        is_absent = bool(word.stem) and word.stem not in stems
        is_number, is_name = text[word.start].isdigit(), number > 0 and text[word.start].isupper()
        kinds = (bool(word.stem), is_number, is_name)
        absences = (is_absent, is_absent and is_number, is_absent and is_name)
        rows.append([*kinds, *absences, word.folded in spellings, *follows[number : number + 2]])
    return np.array(rows, np.float32).reshape(-1, SIGNS)


def _nodes(graphs: Sequence[Graph], texts: Sequence[list[Word]], device: torch.device) -> Tensor:
    pairs = zip(graphs, texts, strict=True)
    return padded([overlapping(graph["spans"], _spans(text)) for graph, text in pairs], device)
