"""Words as retrieval, selection and the graphs compare them."""

import re
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

STOP_WORDS = frozenset(
    """
    a about after all also am an and any are as at be because been before being between both but by
    can could did do does during each for from had has have having he her hers him his how i if in
    into is it its may me might more most my no nor not of off on once only or other our out over s
    she should so some such than that the their them then there these they this those through to
    too under until up very was we were what when where which while who whom whose why will with
    would you your
    """.split()  # noqa: SIM905
)

_WORD = re.compile(r"[^\W_]+")
_HEADING_CHARACTERS = 60


def fold(text: str) -> str:
    """`text` without case or accents."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS]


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


def table_cells(line: str) -> list[str]:
    """The cells of a row of a Markdown table; of any other line, none."""
    is_row = line.startswith("|") and line.endswith("|") and line.count("|") > 2
    return [cell.strip() for cell in line[1:-1].split("|")] if is_row else []


def table_row(header: Sequence[str], cells: Sequence[str]) -> str:
    pairs = zip_longest(header, cells, fillvalue="")
    return "; ".join(with_title(name, cell) for name, cell in pairs if cell) + "."
