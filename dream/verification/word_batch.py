"""Several claims' word states as padded tensors, with what the words themselves tell."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from dream.judge import Graph
from dream.text.spans import Word, words
from dream.verification.pieces import overlapping
from dream.verification.word_states import WordStates

SIGNS = 9


class Nodes(NamedTuple):
    # (batch, nodes, words): whether a word lies in a node.
    membership: Tensor
    # (batch, nodes, nodes), symmetric and with no loops.
    edges: Tensor


class WordBatch(NamedTuple):
    # (batch, 3) and (batch, hidden)
    logits: Tensor
    summary: Tensor
    # (batch, words, taps, hidden) and (batch, evidence words, hidden)
    claim: Tensor
    evidence: Tensor
    # (batch, words) and (batch, evidence words): False for padding.
    is_claim: Tensor
    is_evidence: Tensor
    # (batch, words, SIGNS)
    signs: Tensor
    claim_nodes: Nodes
    evidence_nodes: Nodes
    claim_words: list[list[Word]]
    evidence_words: list[list[Word]]

    @classmethod
    def of(cls, batch: Sequence[WordStates], device: torch.device) -> Self:
        claims = [words(each.case.claim)[: len(each.claim)] for each in batch]
        found = [words(each.case.passage)[: len(each.evidence)] for each in batch]
        signs = [
            _signs(each.case.claim, *sides)
            for each, *sides in zip(batch, claims, found, strict=True)
        ]
        return cls(
            torch.stack([each.logits for each in batch]).to(device),
            torch.stack([each.summary for each in batch]).to(device),
            _padded_states([each.claim for each in batch]).to(device),
            _padded_states([each.evidence for each in batch]).to(device),
            padded([np.ones(len(each)) for each in claims], device).bool(),
            padded([np.ones(len(each)) for each in found], device).bool(),
            padded(signs, device),
            _nodes([each.case.claim_graph for each in batch], claims, device),
            _nodes([each.case.passage_graph for each in batch], found, device),
            claims,
            found,
        )


def padded(arrays: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """Stacked, with zeros to fill them up. No axis is empty, so that each has a maximum."""
    shape = np.max([array.shape for array in arrays], axis=0).clip(min=1)
    whole = np.zeros((len(arrays), *shape), np.float32)
    for row, array in zip(whole, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(whole).to(device, non_blocking=True)


def _padded_states(states: list[Tensor]) -> Tensor:
    if any(map(len, states)):
        return pad_sequence(states, batch_first=True)
    return states[0].new_zeros(len(states), 1, *states[0].shape[1:])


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


def _nodes(graphs: Sequence[Graph], texts: Sequence[Sequence[Word]], device: torch.device) -> Nodes:
    membership, edges = [], []
    for graph, text in zip(graphs, texts, strict=True):
        membership.append(overlapping(graph["spans"], [word[:2] for word in text]))
        linked = np.zeros((len(graph["spans"]),) * 2, bool)
        linked[tuple(np.array(graph["edges"], int).reshape(-1, 2).T)] = True
        edges.append(linked | linked.T)
    return Nodes(padded(membership, device), padded(edges, device))
