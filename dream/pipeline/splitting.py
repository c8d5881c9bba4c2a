"""Splits a paragraph or an answer into sentences, each with what it needs to stand alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any

from dream.formats.claim import Claim, Reject
from dream.formats.drafts import leans_on_earlier
from dream.screening.layout import Piece, pieces
from dream.tables import CODE, ITEM, LAYOUT, SENTENCE, TABLE_ROW

# An answer may open with a courtesy or two. Later sentences no longer lean on the question.
_NEAR_THE_QUESTION = 3


@dataclass(slots=True)
class Part(Claim):
    """A sentence of a row. It carries the row's label, which says nothing about it alone."""

    start: int = 0
    end: int = 0
    # As `tables` names them.
    part: str | None = None
    # The sentence after it, which may hold its exception.
    sequel: str | None = None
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
    parts = pieces(paragraph.text) or [Piece(0, len(paragraph.text), paragraph.text, SENTENCE)]
    is_alone = sum(part.kind != LAYOUT for part in parts) == 1
    previous = anchor = None
    said = 0
    for number, (start, end, text, kind, above) in enumerate(parts, 1):
        near = (above,) if kind in (ITEM, TABLE_ROW) else (anchor, previous)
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
            part=None if is_alone and kind in (SENTENCE, ITEM) else kind,
            sequel=parts[number].text if number < len(parts) else None,
            whole=paragraph.text if number == 1 else None,
        )
        if kind not in (CODE, LAYOUT) and any(map(str.isalnum, text)):
            previous, said = text, said + 1
            anchor = anchor if leans_on_earlier(text) else text
