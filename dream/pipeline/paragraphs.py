"""A row that is checked sentence by sentence: its sentences, and one verdict from theirs.

Its label is the paragraph's, and says nothing about any one sentence.
"""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import pyarrow as pa

from dream.evaluation.fever import MAX_EVIDENCE, SentenceId
from dream.formats.claim import Claim, Reject
from dream.formats.fever import same_page_key
from dream.formats.sentences import split_sentences
from dream.labels import NOT_ENOUGH_INFO, REFUTES, SUPPORTS

Row = Mapping[str, Any]

_LEANS_ON_EARLIER = re.compile(r"\b(?:he|she|it|they|his|her|its|their)\b", re.IGNORECASE)


def split_paragraphs(rows: Iterable[Claim | Reject]) -> Iterator[Claim | Reject]:
    for row in rows:
        yield from _sentences(row) if isinstance(row, Claim) else [row]


def _sentences(paragraph: Claim) -> Iterator[Claim]:
    """A sentence's context is the preceding one, after the last that named its subject."""
    previous = anchor = None
    for number, sentence in enumerate(split_sentences(paragraph.text) or [paragraph.text], 1):
        lines = dict.fromkeys(filter(None, (paragraph.context, anchor, previous)))
        yield dataclasses.replace(
            paragraph,
            id=f"{paragraph.id}#{number}",
            text=sentence,
            context="\n".join(lines) or None,
            parent_id=paragraph.id,
        )
        previous = sentence
        if not _LEANS_ON_EARLIER.search(" ".join(sentence.split()[:4])):
            anchor = sentence


def by_input_row(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Each row alone, but for the sentences of a paragraph."""
    group: list[Row] = []
    for row in rows:
        if group and (row.get("parent_id") is None or row["parent_id"] != group[0]["parent_id"]):
            yield group
            group = []
        group.append(row)
    if group:
        yield group


def roll_up(verdicts: Sequence[tuple[str, float]]) -> tuple[str, float]:
    """A paragraph is refuted if any sentence is, and supported only if every sentence is.

    The confidence is that of the deciding sentence: the surest refuted one, else the surest
    unverifiable one, else the least sure of the supported ones.
    """
    for label in (REFUTES, NOT_ENOUGH_INFO):
        if confidences := [confidence for verdict, confidence in verdicts if verdict == label]:
            return label, max(confidences)
    if not verdicts:
        return NOT_ENOUGH_INFO, 0.0
    return SUPPORTS, min(confidence for _, confidence in verdicts)


def submitted_evidence(sentences: Sequence[Row]) -> list[SentenceId]:
    """Each sentence's best evidence, then each one's second best, and so on."""
    ranked = zip_longest(*(sentence.get("evidence") or [] for sentence in sentences))
    found = [(same_page_key(e["page"]), e["line"]) for rank in ranked for e in rank if e]
    return list(dict.fromkeys(found))[:MAX_EVIDENCE]


def whole_paragraphs(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows, cut so that no paragraph spans two tables."""
    waiting = None
    for table in tables:
        table = table if waiting is None else pa.concat_tables([waiting, table])
        parents = table["parent_id"].to_pylist()
        cut = len(table) if parents[-1] is None else parents.index(parents[-1])
        waiting = table[cut:]
        if cut:
            yield table[:cut]
    if waiting:
        yield waiting


def with_paragraph_verdicts(table: pa.Table) -> pa.Table:
    """Add `parent_verdict` and `parent_confidence` to whole paragraphs."""
    rolled: list[tuple[str | None, float | None]] = []
    for group in by_input_row(table.select(["parent_id", "verdict", "confidence"]).to_pylist()):
        sentences = [(row["verdict"], row["confidence"]) for row in group]
        if group[0]["parent_id"] is None:
            rolled += sentences
            continue
        # A rejected sentence was not checked, so its paragraph cannot count as supported.
        known = [pair if pair[0] else (NOT_ENOUGH_INFO, 0.0) for pair in sentences]
        rolled += [roll_up(known)] * len(sentences)
    verdicts, confidences = zip(*rolled, strict=True)
    table = table.append_column("parent_verdict", pa.array(verdicts, pa.string()))
    return table.append_column("parent_confidence", pa.array(confidences, pa.float32()))
