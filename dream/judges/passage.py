"""The text that a judge reads for a claim, and the way back from its answer to the row."""

import math
import re
from bisect import bisect_right
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dream.config.verifier import VerifierSettings
from dream.judge import NO_GRAPH, Case, Graph, Judgement, Mark, Span
from dream.labels import NEVER
from dream.tables import Row
from dream.text.cover import sentence_terms, terms
from dream.text.evidence import with_title
from dream.text.spans import moved

# No probability is taken for less than this, so that each has a logarithm.
_LEAST_CHANCE = 1e-6


class Excerpt(NamedTuple):
    """Characters of the sentence at a `position` in the evidence, and what is said before them."""

    position: int
    span: Span
    title: str | None


class Reading(NamedTuple):
    """A judgement, in terms of the row."""

    # In the order of LABELS.
    logits: list[float]
    evidence_read: list[int]
    truncated: bool
    attention: list[list[float]] | None
    # Values of `tables.UNSUPPORTED`, but counted in the statement.
    marks: list[dict[str, Any]]


def sentences_to_read(claim: str, evidence: Sequence[Row], settings: VerifierSettings) -> list[int]:
    """Positions in `evidence`, best first."""
    usable = [position for position, sentence in enumerate(evidence) if sentence["text"].strip()]
    if usable and settings.score_margin is not None:
        floor = max(evidence[position]["score"] for position in usable) - settings.score_margin
        usable = [position for position in usable if evidence[position]["score"] >= floor]
    chosen, left = list[int](), terms(claim)
    for position in usable:
        own = sentence_terms(evidence[position])
        if own & left or not (chosen and settings.brief):
            chosen.append(position)
            left -= own
    return chosen[: settings.sentences]


def lone_sentences(row: Row, settings: VerifierSettings) -> list[Excerpt]:
    """The best few, as FEVER's claims are read: each after its title."""
    positions = sentences_to_read(row["statement"], row["evidence"], settings)
    if row.get("graph") and settings.graph_order:
        positions = [position for position in row["graph"]["order"] if position in positions]
    excerpts = []
    for position in positions:
        text, title = row["evidence"][position]["text"], row["evidence"][position]["title"]
        is_said = title and re.search(rf"(?<!\w){re.escape(title)}(?!\w)", text, re.IGNORECASE)
        excerpts.append(
            Excerpt(position, (0, len(text)), None if is_said and settings.brief else title)
        )
    return excerpts


def working_on(row: Row, part: Span, pages: Container[str]) -> list[str]:
    """What was computed for a `part` of the statement from those `pages`."""
    return [
        step["text"]
        for step in row.get("working") or ()
        if step["page"] in pages and step["start"] < part[1] and part[0] < step["end"]
    ]


class Window:
    """A `part` of a row's statement with some `excerpts` of its evidence, as a `case`."""

    def __init__(self, row: Row, part: Span, excerpts: Sequence[Excerpt], titles: bool) -> None:
        self.row, self.part, self.excerpts = row, part, excerpts
        passage, sentences = "", []
        for position, span, title in excerpts:
            text = row["evidence"][position]["text"][slice(*span)]
            passage += " " * bool(passage) + with_title(title if titles else None, text)
            sentences.append((len(passage) - len(text), len(passage)))
        pages = {row["evidence"][excerpt.position]["page"] for excerpt in excerpts}
        passage = " ".join([passage, *working_on(row, part, pages)])
        places = {e.position: (e.span, at) for e, (at, _) in zip(excerpts, sentences, strict=True)}
        graph, roles = row.get("graph"), row["roles"][0] if row.get("roles") else []
        self.case = Case(
            row["statement"][slice(*part)],
            passage,
            sentences,
            _graph_in(graph["claim"], {0: (part, 0)}) if graph else NO_GRAPH,
            _graph_in(graph["evidence"], places) if graph else NO_GRAPH,
            [
                {**role, "start": place[0], "end": place[1]}
                for role in roles
                if (place := _placed(role, part, 0))
            ],
        )

    def reading(self, judgement: Judgement) -> Reading:
        end = math.inf if judgement.cut_at is None else judgement.cut_at
        sentences = zip(self.excerpts, self.case.sentences, strict=True)
        return Reading(
            _logits(judgement),
            [excerpt.position for excerpt, (start, _) in sentences if start < end],
            judgement.cut_at is not None,
            self._whole_matrix(*judgement.attention) if judgement.attention else None,
            [self._in_row(Mark(*mark)) for mark in judgement.wrong],
        )

    def _whole_matrix(
        self, rows: Sequence[int], columns: Sequence[int], weights: Any
    ) -> list[list[float]]:
        """A row for every claim node and a column for every evidence node, zero if not read."""
        matrix = np.zeros([len(self.row["graph"][side]["nodes"]) for side in ("claim", "evidence")])
        matrix[np.ix_(rows, columns)] = weights
        return matrix.tolist()

    def _in_row(self, mark: Mark) -> dict[str, Any]:
        start, end = (self.part[0] + min(max(at, 0), len(self.case.claim)) for at in mark[:2])
        found: dict[str, Any] = {"start": start, "end": end, "probability": mark.probability}
        starts = [start for start, _ in self.case.sentences]
        if not mark.instead or (number := bisect_right(starts, mark.instead[1] - 1) - 1) < 0:
            return found
        position, (first, last), _ = self.excerpts[number]
        start, end = (min(first + max(at - starts[number], 0), last) for at in mark.instead)
        if start == end:  # in a title
            return found
        against = self.row["evidence"][position]["text"][start:end]
        place = {"evidence": position, "evidence_start": start, "evidence_end": end}
        return found | place | {"against": against}


def published_marks(marks: Sequence[Row], row: Row) -> Iterator[dict[str, Any]]:
    """Counted in the claim as it was typed. Words that only the statement has are left out."""
    reached = 0
    for mark in sorted(marks, key=lambda mark: mark["start"]):
        if spans := moved([[mark["start"], mark["end"]]], row["statement"], row["claim"]):
            start, end = max(spans[0][0], reached), spans[-1][1]
            if start < end:
                yield {**mark, "start": start, "end": end, "text": row["claim"][start:end]}
                reached = end


def _logits(judgement: Judgement) -> list[float]:
    supports, refutes = float(judgement.supports), float(judgement.refutes or 0)
    if not (supports >= 0 and refutes >= 0 and supports + refutes < 1.001):
        raise ValueError(f"{supports} for support and {refutes} against are no probabilities")
    if judgement.logits is not None:
        return list(judgement.logits)
    logits = [math.log(max(p, _LEAST_CHANCE)) for p in (supports, refutes, 1 - supports - refutes)]
    return logits if judgement.refutes is not None else [logits[0], NEVER, logits[2]]


def _graph_in(graph: Row, places: Mapping[int, tuple[Span, int]]) -> Graph:
    """`places` has, for each sentence that is read, which of its characters are, and where."""
    spans = {
        number: span
        for number, node in enumerate(graph["nodes"])
        if node["sentence"] in places and (span := _placed(node, *places[node["sentence"]]))
    }
    renumbered = {number: place for place, number in enumerate(spans)}
    edges = [
        [renumbered[edge["source"]], renumbered[edge["target"]]]
        for edge in graph["edges"]
        if edge["source"] in spans and edge["target"] in spans
    ]
    return Graph(nodes=list(spans), spans=list(spans.values()), edges=edges)


def _placed(element: Row, span: Span, at: int) -> Span | None:
    start, end = max(element["start"], span[0]), min(element["end"], span[1])
    return (start - span[0] + at, end - span[0] + at) if start < end else None
