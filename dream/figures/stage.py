"""The `figures` stage: it writes out the working for the judge, and vetoes what cannot be so.

The sentences that either rests on join the evidence, after those that were selected.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pyarrow as pa
from cachetools import LRUCache

from dream import tables
from dream.figures.changes import direction
from dream.figures.claim import Claim, Finding
from dream.figures.matching import check_figures
from dream.figures.quotations import check_quotations
from dream.figures.rows import check_rows
from dream.figures.source import Source
from dream.formats.sentences import sentence_spans
from dream.retrieval.given import GivenDocument, prepared
from dream.stage import Stage
from dream.tables import Row
from dream.text.evidence import document_key
from dream.text.language import is_foreign
from dream.text.spans import moved

_GIVEN = ("given_evidence", "given_passages")
_KEPT_SOURCES = 8


class Figures(Stage):
    name = "figures"
    version = 2
    writes = pa.schema(
        {"evidence": tables.EVIDENCE, "working": tables.WORKING, "figures_vetoes": tables.VETOES}
    )

    def __init__(self, written: Collection[str], *, is_given: bool) -> None:
        """It reads the whole of a text that `is_given` with the claim; else what was retrieved."""
        more = _GIVEN if is_given else filter(written.__contains__, ["candidates"])
        self.reads = ("claim", "statement", "question", "evidence", *more)
        self._sources: LRUCache[GivenDocument, Source] = LRUCache(_KEPT_SOURCES)

    def identity(self) -> Mapping[str, Any]:
        return {"reads": self.reads}

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = table.select([name for name in self.reads if name not in _GIVEN]).to_pylist()
        found = [
            _columns(row, self._source(table, number, row))
            if row["statement"] and row["evidence"] and not is_foreign(row)
            else {"evidence": row["evidence"], "working": [], "figures_vetoes": []}
            for number, row in enumerate(rows)
        ]
        return pa.Table.from_pylist(found, self.writes)

    def _source(self, table: pa.Table, number: int, row: Row) -> Source:
        if _GIVEN[0] not in self.reads:
            found = {_place(s): s for s in (*(row.get("candidates") or ()), *row["evidence"])}
            return Source([found[place] for place in sorted(found)], is_whole=False)
        document = prepared(*(table[name][number] for name in _GIVEN))
        return self._sources.setdefault(document, Source(document.sentences, is_whole=True))


def findings(claim: Claim) -> list[Finding]:
    """A figure that the rows account for is not looked for again."""
    of_rows = list(check_rows(claim))
    settled = {finding.span for finding in of_rows}
    of_figures = [finding for finding in check_figures(claim) if finding.span not in settled]
    found = [*of_rows, *of_figures, *check_quotations(claim)]
    for moved_how in direction(claim):
        is_told = any(moved_how.working.partition(" from ")[2] in f.working for f in found)
        found.append(moved_how._replace(working="") if is_told else moved_how)
    return [finding for finding in found if finding.working or finding.verdict]


def _place(sentence: Row) -> tuple[tuple[str, str], int]:
    return document_key(sentence), sentence["line"] or 0


def _columns(row: Row, source: Source) -> dict[str, Any]:
    evidence = list(row["evidence"])
    positions = {_place(sentence): n for n, sentence in enumerate(evidence)}
    places = enumerate(map(_place, source.sentences))
    chosen = {line: positions[place] for line, place in places if place in positions}
    selected, last = set(chosen), {"score": evidence[-1]["score"], "hop": False, "neighbour": False}
    working, vetoes = {}, list[dict[str, Any]]()
    for at, stop, sentence in sentence_spans(row["statement"]):
        spaced = re.sub(r"\s", " ", row["statement"][at:stop])
        claim = Claim(spaced, source, selected, row["question"] or "")
        for finding in findings(claim):
            start, end = (at + offset for offset in finding.span)
            for line in finding.lines:
                if chosen.setdefault(line, len(evidence)) == len(evidence):
                    evidence.append({**source.sentences[line], **last})
            if text := finding.working.strip(" ,"):
                text = text[0].upper() + text[1:] + "." * (not text.endswith((".", '"', "”")))
                page = source.sentences[finding.lines[0]]["page"]
                working[text] = {"start": start, "end": end, "text": text, "page": page}
            # What only opens a list may count its items or its own words.
            if finding.verdict and not sentence.endswith(":"):
                vetoes += _vetoes({**row, "evidence": evidence}, finding, [start, end], chosen)
    return {"evidence": evidence, "working": [*working.values()], "figures_vetoes": vetoes}


def _vetoes(
    row: Row, finding: Finding, span: list[int], chosen: Mapping[int, int]
) -> Iterator[dict[str, Any]]:
    """None for words that only the statement has: those of the question that it answers."""
    if not (spans := moved([span], row["statement"], row["claim"])):
        return
    start, end = spans[0][0], spans[-1][1]
    veto = {"rule": Figures.name, "verdict": finding.verdict, "start": start, "end": end}
    veto["text"] = row["claim"][start:end]
    if fact := finding.against:
        veto["against"] = fact.figure.text
        first, last = fact.figure.span
        if row["evidence"][chosen[fact.line]]["text"][first:last].strip():
            veto |= {"evidence": chosen[fact.line], "evidence_start": first, "evidence_end": last}
    yield veto
