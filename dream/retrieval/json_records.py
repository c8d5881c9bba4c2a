"""A JSON document as sentences: an object's short values side by side, under the path to it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dream.formats.json_tree import Node, json_tree
from dream.text.cover import word_count

_TIME = r"([01]?\d|2[0-3]):([0-5]?\d)"
_HOURS = re.compile(rf"{_TIME} ?[-–] ?{_TIME}")
# These only say that prose follows.
_PROSE_KEYS = ("text", "body", "content")
# By judgement: a longer value is prose, and a record ends once it has this many words.
_PROSE_WORDS = 15
_RECORD_WORDS = 24


class Line(NamedTuple):
    """`start` and `end` are its characters in the document."""

    start: int
    end: int
    text: str
    heading: str | None = None


def json_records(document: str) -> tuple[str, list[Line]] | None:
    """The name that the document gives itself and its records, or None if it is not JSON."""
    root = json_tree(document)
    return (root.name, list(_records(root, []))) if root else None


def _records(node: Node, path: list[str]) -> Iterator[Line]:
    heading, record = ", ".join(filter(None, path)) or None, None
    for number, child in enumerate(node.children, 1):
        short = _short_value(child)
        if record and (short is None or word_count(record.text) >= _RECORD_WORDS):
            yield record
            record = None
        if short is not None:
            text = f"{child.key}: {short}" if child.key else short
            start, before = (record.start, f"{record.text[:-1]}; ") if record else (child.start, "")
            record = Line(start, child.end, f"{before}{text}.", heading)
        elif child.is_value:
            key = "" if child.key.lower().endswith(_PROSE_KEYS) else child.key
            above = ", ".join(filter(None, (heading, key))) or None
            yield from (Line(*span, above) for span in child.sentences())
        elif child.key:
            yield from _records(child, [*path, child.key, child.name])
        else:
            item = f"{', '.join(filter(None, path))} {child.name or number}".strip()
            yield from _records(child, [item])
    if record:
        yield record


def _short_value(node: Node) -> str | None:
    """None for prose, for an object, and for a list that is more than a few short values."""
    if node.is_value:
        text = " ".join(node.text.split())
    elif not node.children:
        return "none"
    elif node.raw == "[" and all(child.is_value for child in node.children):
        text = " ".join(", ".join(child.text for child in node.children).split())
    else:
        return None
    if hours := _HOURS.fullmatch(text):
        return f"{_clock(*hours.groups()[:2])} to {_clock(*hours.groups()[2:])} ({text})"
    return text if word_count(text) <= _PROSE_WORDS else None


def _clock(hour: str, minute: str) -> str:
    """Data keeps 24 hours, and English prose 12."""
    return f"{int(hour) % 12 or 12}:{int(minute):02d} {'am' if int(hour) < 12 else 'pm'}"
