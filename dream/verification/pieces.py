"""Cases as word pieces, with each node's characters mapped to its pieces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dream.judge import Case, Graph
from dream.text.spans import Word, words

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# No vocabulary's pieces average this many characters, so the rest is not worth tokenising.
_CHARACTERS_PER_TOKEN = 24


@dataclass
class PieceGraph:
    """The nodes that survived truncation."""

    # Positions in the published graph.
    nodes: list[int]
    # (nodes, tokens): whether a token is part of a node.
    membership: np.ndarray
    edges: list[list[int]]


@dataclass
class Pieces:
    case: Case
    ids: list[int]
    type_ids: list[int]
    # (tokens, 2): each token's characters in the claim, or in the evidence; (0, 0) if not in it.
    claim_offsets: np.ndarray
    evidence_offsets: np.ndarray
    truncated: bool

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def cut_at(self) -> int | None:
        return int(self.evidence_offsets[:, 1].max()) if self.truncated else None

    def claim_graph(self) -> PieceGraph:
        return _piece_graph(self.case.claim_graph, self.claim_offsets)

    def evidence_graph(self) -> PieceGraph:
        return _piece_graph(self.case.passage_graph, self.evidence_offsets)

    @cached_property
    def claim_words(self) -> list[Word]:
        """Those that were read."""
        return _words_read(self.case.claim, self.claim_offsets)

    @cached_property
    def evidence_words(self) -> list[Word]:
        return _words_read(self.case.passage, self.evidence_offsets)

    @property
    def is_not_evidence(self) -> np.ndarray:
        """(tokens,): the claim's, and the special ones."""
        return self.evidence_offsets[:, 1] == 0


def _words_read(text: str, offsets: np.ndarray) -> list[Word]:
    end = offsets[:, 1].max()
    return [word for word in words(text) if word.start < end]


def overlapping(spans: ArrayLike, others: ArrayLike) -> np.ndarray:
    """(spans, others): whether they have a character in common."""
    own, other = (np.array(each, dtype=np.int64).reshape(-1, 2) for each in (spans, others))
    return np.maximum(own[:, :1], other[:, 0]) < np.minimum(own[:, 1:], other[:, 1])


def to_pieces(tokenizer: Any, cases: Sequence[Case], max_tokens: int) -> list[Pieces]:
    """The evidence comes first: to an NLI model it is the premise, and the claim the hypothesis."""
    if not cases:
        return []
    limit = max_tokens * _CHARACTERS_PER_TOKEN
    texts = [case.passage[:limit] for case in cases], [case.claim[:limit] for case in cases]
    # A user's "[SEP]" is text.
    options: dict[str, Any] = {"split_special_tokens": True, "verbose": False}
    pieces = []
    for case, evidence, claim, encoding in zip(
        cases, *texts, tokenizer(*texts, **options).encodings, strict=True
    ):
        if too_long := len(encoding) > max_tokens:
            cut = tokenizer(evidence, claim, truncation=True, max_length=max_tokens, **options)
            encoding = cut.encodings[0]
        offsets = np.array(encoding.offsets)
        # 0 for the evidence, 1 for the claim, NaN for a special token.
        side = np.array(encoding.sequence_ids, dtype=float)[:, None]
        pieces.append(
            Pieces(
                case,
                encoding.ids,
                encoding.type_ids,
                claim_offsets=offsets * (side == 1),
                evidence_offsets=offsets * (side == 0),
                truncated=too_long or (evidence, claim) != (case.passage, case.claim),
            )
        )
    return pieces


def _piece_graph(graph: Graph, offsets: np.ndarray) -> PieceGraph:
    overlaps = overlapping(graph["spans"], offsets)
    kept = np.flatnonzero(overlaps.any(axis=1)).tolist()
    renumbered = {number: place for place, number in enumerate(kept)}
    return PieceGraph(
        nodes=[graph["nodes"][number] for number in kept],
        membership=overlaps[kept],
        edges=[
            [renumbered[source], renumbered[target]]
            for source, target in graph["edges"]
            if source in renumbered and target in renumbered
        ],
    )
