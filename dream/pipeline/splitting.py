"""Splits a paragraph or an answer into sentences, each with what it needs to stand alone."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any

from dream.formats.claim import Claim, Reject
from dream.formats.drafts import leans_on_earlier
from dream.formats.sentences import Span, sentence_spans
from dream.tables import ITEM, LAYOUT, SENTENCE, TABLE_ROW
from dream.text.evidence import table_cells

# Markdown that is no prose: code, a heading, a rule, a line of bold words, a row of a table.
_SET_APART = re.compile(
    r"^ *(?:```(?s:.*?)(?:```|\Z)|#{1,6} .*|[-*_=]{3,}(?=\s*?$)|\|.*\|(?=\s*?$)"
    r"|\*\*[^*\n]{0,60}[^*\n.!]\*\*:?(?=[ \r]*\n\s*\S))",
    re.MULTILINE,
)
_LIST_MARKER = re.compile(r"\s*(?:[-*+•‣◦▪–]|\(?\d{1,2}[.)])\s+")
_SOURCES = re.compile(r"(?i)[#*\s]*(?:sources?|references?|citations?)[:*\s]*")
# An answer may open with a courtesy or two. Later sentences no longer lean on the question.
_NEAR_THE_QUESTION = 3


@dataclass(slots=True)
class Part(Claim):
    """A sentence of a row. It carries the row's label, which says nothing about it alone."""

    start: int = 0
    end: int = 0
    # As `tables` names them.
    part: str | None = None
    # The row's text, on its first sentence.
    whole: str | None = None


def split_paragraphs(rows: Iterable[Claim | Reject]) -> Iterator[Claim | Reject]:
    for row in rows:
        yield from _sentences(row) if isinstance(row, Claim) else [row]


def _sentences(paragraph: Claim) -> Iterator[Part]:
    """A sentence's context is the preceding one, after the last that named its subject.

    An item's context ends with what opened its list, and a table row's with the header.
    """
    shared = {field.name: getattr(paragraph, field.name) for field in fields(Claim)}
    parts = list(_parts(paragraph.text)) or [
        (Span(0, len(paragraph.text), paragraph.text), SENTENCE)
    ]
    previous = anchor = above = None
    said = 0
    for number, ((start, end, text), part) in enumerate(parts, 1):
        if part == ITEM and _SOURCES.fullmatch(above or ""):
            part = LAYOUT
        near = (above,) if part in (ITEM, TABLE_ROW) else (anchor, previous)
        own: dict[str, Any] = {
            "id": f"{paragraph.id}#{number}",
            "text": text,
            "context": "\n".join(dict.fromkeys(filter(None, (paragraph.context, *near)))) or None,
            "question": paragraph.question if said < _NEAR_THE_QUESTION else None,
            "parent_id": paragraph.id,
        }
        yield Part(
            **shared | own,
            start=start,
            end=end,
            part=part if len(parts) > 1 else None,
            whole=paragraph.text if number == 1 else None,
        )
        if not any(map(str.isalnum, text)) or text.startswith("```"):
            continue
        previous, said = text, said + 1
        if text.rstrip("*").endswith(":") or (
            part == LAYOUT and not _SOURCES.fullmatch(above or "")
        ):
            above = text
        elif part == SENTENCE and not _is_inside_a_line(paragraph.text, start):
            above = None
        if not leans_on_earlier(text):
            anchor = text


def _parts(text: str) -> Iterator[tuple[Span, str]]:
    done, in_table = 0, False
    for found in _SET_APART.finditer(text):
        prose = list(_prose(text, done, found.start()))
        yield from prose
        line = " ".join(found[0].split())
        start = found.end() - len(found[0].lstrip())
        is_row = bool(table_cells(line))
        has_facts = is_row and in_table and not prose and any(map(str.isalnum, line))
        # A line in bold with a number in it may be the answer itself.
        is_bold_fact = (
            line.startswith("**")
            and not line.rstrip("*").endswith(":")
            and re.search(r"[$€£%]|\d\d", line)
        )
        part = TABLE_ROW if has_facts else SENTENCE if is_bold_fact else LAYOUT
        yield Span(start, start + len(found[0].strip()), line), part
        done, in_table = found.end(), is_row
    yield from _prose(text, done, len(text))


def _prose(text: str, first: int, last: int) -> Iterator[tuple[Span, str]]:
    for start, end, sentence in sentence_spans(text[first:last]):
        line_start = text.rfind("\n", 0, first + start) + 1
        is_item = _LIST_MARKER.fullmatch(text, line_start, first + start)
        yield Span(first + start, first + end, sentence), ITEM if is_item else SENTENCE


def _is_inside_a_line(text: str, start: int) -> bool:
    return bool(text[text.rfind("\n", 0, start) + 1 : start].strip())
