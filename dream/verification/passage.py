"""The text that the verifier reads for a claim, and where the graphs' nodes lie in it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from dream.config import Settings
from dream.config.verifier import VerifierSettings
from dream.text.evidence import with_title

Row = Mapping[str, Any]

# FEVER's claims were each written from one sentence. Others more often need a lesser one too.
# Chosen by judgement.
_DOCUMENT_FACTOR = 4


class SpanGraph(TypedDict):
    # Each node's position in the published graph, and its characters in the text.
    nodes: list[int]
    spans: list[list[int]]
    # Pairs of positions in `nodes`, each listed once.
    edges: list[list[int]]


class Passage(TypedDict):
    """Plain values, so that a passage can be stored as a training example."""

    claim: str
    evidence: str
    # The sentences in `evidence`: their positions in the row's list, and where each one starts.
    sentences: list[int]
    sentence_starts: list[int]
    claim_graph: SpanGraph
    evidence_graph: SpanGraph


def reading_settings(settings: Settings) -> VerifierSettings:
    """The verifier's settings, as they apply to this kind of claims."""
    margin = settings.verifier.score_margin
    if settings.claims.kind == "other" and margin is not None:
        margin *= _DOCUMENT_FACTOR
    changes = {"score_margin": margin, "passage_words": settings.passage_words}
    return settings.verifier.model_copy(update=changes)


def passage_identity(settings: VerifierSettings) -> dict[str, Any]:
    """The settings that decide which of some lone sentences' tokens the encoder reads."""
    return settings.model_dump(
        include={"sentences", "score_margin", "max_tokens", "titles", "graph_order"}
    )


def sentences_to_read(evidence: Sequence[Row], settings: VerifierSettings) -> list[int]:
    """Positions in `evidence`, best first."""
    usable = [position for position, sentence in enumerate(evidence) if sentence["text"].strip()]
    if usable and settings.score_margin is not None:
        floor = max(evidence[position]["score"] for position in usable) - settings.score_margin
        usable = [position for position in usable if evidence[position]["score"] >= floor]
    return usable[: settings.sentences]


def build_passage(
    statement: str,
    evidence: Sequence[Row],
    graph: Row | None,
    positions: Sequence[int],
    settings: VerifierSettings,
) -> Passage:
    """The sentences at `positions` as one text, with the part of the graph that lies in them."""
    if graph and settings.graph_order:
        positions = [position for position in graph["order"] if position in positions]
    text, starts = "", {}
    for position in positions:
        sentence = evidence[position]
        text += " " if text else ""
        text += with_title(sentence["title"] if settings.titles else None, sentence["text"])
        starts[position] = len(text) - len(sentence["text"])
    return Passage(
        claim=statement,
        evidence=text,
        sentences=list(starts),
        sentence_starts=list(starts.values()),
        claim_graph=_span_graph(graph["claim"] if graph else None, {0: 0}),
        evidence_graph=_span_graph(graph["evidence"] if graph else None, starts),
    )


def _span_graph(graph: Row | None, starts: Mapping[int, int]) -> SpanGraph:
    nodes, edges = (graph["nodes"], graph["edges"]) if graph else ([], [])
    kept = {number: node for number, node in enumerate(nodes) if node["sentence"] in starts}
    renumbered = {number: place for place, number in enumerate(kept)}
    return SpanGraph(
        nodes=list(kept),
        spans=[
            [starts[node["sentence"]] + node[edge] for edge in ("start", "end")]
            for node in kept.values()
        ],
        edges=[
            [renumbered[edge["source"]], renumbered[edge["target"]]]
            for edge in edges
            if edge["source"] in kept and edge["target"] in kept
        ],
    )
