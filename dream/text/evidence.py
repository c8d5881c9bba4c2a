"""An evidence sentence as models and people read it: with its title, document and place."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

# A search brings a table whole, if it has fewer rows than this.
MOST_ROWS = 200
_HEADING_CHARACTERS = 60
_NAMED_CELL = re.compile(r"(?:([^:;]{1,80}): )?(.+?)(?:; |\.?$)")


def with_title(title: str | None, sentence: str) -> str:
    """A sentence as the models read it: after its page's title, which says who "He" is."""
    return f"{title}: {sentence}" if title else sentence


def document_key(sentence: Mapping[str, Any]) -> tuple[str, str]:
    """What the sentences of one document share. Two indexes may both have a page of that id."""
    return sentence["page"], sentence.get("index") or ""


def document_name(sentence: Mapping[str, Any]) -> str:
    """A passage that came with no name has its number."""
    is_numbered = sentence.get("start") is not None and sentence["page"].isdigit()
    return f"passage {sentence['page']}" if is_numbered else sentence["page"]


def place(sentence: Mapping[str, Any]) -> str:
    """Where an evidence sentence stands in its document, for people."""
    parts = [
        textwrap.shorten(sentence.get("heading") or "", _HEADING_CHARACTERS, placeholder="...")
    ]
    if sentence.get("start") is not None:
        parts.append(f"characters {sentence['start']}-{sentence['end']}")
    elif sentence.get("page_number"):
        parts.append(f"page {sentence['page_number']}")
    else:
        parts.append(f"line {sentence['line']}")
    if sentence.get("index"):
        parts.append(f"index {sentence['index']}")
    return ", ".join(filter(None, parts))


def mark_in_words(mark: Mapping[str, Any], claim: str) -> str:
    """One of a claim's `unsupported` spans, for people."""
    said = f'claims "{claim[mark["start"] : mark["end"]]}"'
    if mark.get("against"):
        said += f'; the evidence says "{mark["against"]}"'
    return said if mark.get("probability") is None else f"{said} ({mark['probability']:.0%})"


def rung_in_words(rung: Mapping[str, Any]) -> str:
    """What one judge of a ladder said, for people."""
    said = f"{rung['verdict']} ({rung['confidence']:.0%})" if rung.get("verdict") else "abstained"
    return f"{rung['judge']}: {said}"


def table_cells(line: str) -> list[str]:
    """The cells of a row of a Markdown table; of any other line, none."""
    is_row = line.startswith("|") and line.endswith("|") and line.count("|") > 2
    return [cell.strip() for cell in line[1:-1].split("|")] if is_row else []


def table_row(header: Sequence[str], cells: Sequence[str]) -> str:
    pairs = zip_longest(header, cells, fillvalue="")
    return "; ".join(with_title(name, cell) for name, cell in pairs if cell) + "."


def row_cells(sentence: str) -> list[tuple[str, str]]:
    """The names and values of a `table_row` or a record of JSON. Other sentences have none."""
    cells = _NAMED_CELL.findall(sentence) if ": " in sentence else []
    return cells if any(name for name, _ in cells) else []
