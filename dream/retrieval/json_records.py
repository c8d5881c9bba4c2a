"""A JSON document as sentences: an object's short values side by side, under the path to it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dream.formats.sentences import sentence_spans
from dream.text.cover import word_count

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s,:\[\]{}"]+')
_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.", re.DOTALL)
_BETWEEN_WORDS = re.compile(r"_+|(?<=[a-z]{2})(?=[A-Z][a-z])")
_TIME = r"([01]?\d|2[0-3]):([0-5]?\d)"
_HOURS = re.compile(rf"{_TIME} ?[-–] ?{_TIME}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONSTANTS = {"true": "yes", "false": "no", "null": "unknown"}
# These only say that prose follows.
_PROSE_KEYS = ("text", "body", "content")
_NAME_KEYS = ("name", "title", "label", "id")
# By judgement: a longer value is prose, and a record ends once it has this many words.
_PROSE_WORDS = 15
_RECORD_WORDS = 24


class Line(NamedTuple):
    """`start` and `end` are its characters in the document."""

    start: int
    end: int
    text: str
    heading: str | None = None


@dataclass
class _Node:
    key: str
    start: int
    end: int
    # A value's spelling, or "{" or "[".
    raw: str
    children: list["_Node"] = field(default_factory=list)

    @property
    def is_value(self) -> bool:
        return self.raw not in "{["

    @property
    def text(self) -> str:
        if not self.raw.startswith('"'):
            return _CONSTANTS.get(self.raw, self.raw)
        return _SURROGATE.sub("\ufffd", json.loads(self.raw, strict=False))


def json_records(document: str) -> tuple[str, list[Line]] | None:
    """The name that the document gives itself and its records, or None if it is not JSON."""
    if not document.lstrip().startswith(("{", "[")):
        return None
    try:
        json.loads(document, strict=False)
        root = _tree(document)
        return _name(root), list(_records(root, []))
    except (ValueError, RecursionError):
        return None


def _tree(document: str) -> _Node:
    stack, key = [_Node("", 0, 0, "[")], None
    for token in _TOKEN.finditer(document):
        node = _Node("", token.start(), token.end(), token[0])
        if token[0] in "]}":
            stack.pop().end = token.end()
        elif stack[-1].raw == "{" and key is None:
            key = node
        else:
            if key:
                node.key, node.start, key = (
                    _BETWEEN_WORDS.sub(" ", key.text).strip(),
                    key.start,
                    None,
                )
            stack[-1].children.append(node)
            stack += [node] * (not node.is_value)
    return stack[0].children[0]


def _name(node: _Node) -> str:
    values = {child.key.lower(): child for child in node.children if child.is_value}
    names = (" ".join(values[key].text.split()) for key in _NAME_KEYS if key in values)
    return next((name for name in names if word_count(name) <= _PROSE_WORDS), "")


def _records(node: _Node, path: list[str]) -> Iterator[Line]:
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
            yield from _prose(child, ", ".join(filter(None, (heading, key))) or None)
        elif child.key:
            yield from _records(child, [*path, child.key, _name(child)])
        else:
            item = f"{', '.join(filter(None, path))} {_name(child) or number}".strip()
            yield from _records(child, [item])
    if record:
        yield record


def _short_value(node: _Node) -> str | None:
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


def _prose(node: _Node, heading: str | None) -> Iterator[Line]:
    first = node.end - len(node.raw) + 1
    offsets = [found.start() for found in _CHARACTER.finditer(node.raw[1:])]
    for span in sentence_spans(node.text):
        yield Line(first + offsets[span.start], first + offsets[span.end], span.text, heading)
