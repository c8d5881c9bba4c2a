"""JSON with the place of each value in its text, and keys and values as words."""

import json
import re
from dataclasses import dataclass, field

from dream.formats.files import without_surrogates
from dream.formats.sentences import Span, sentence_spans

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s,:\[\]{}"]+')
_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.", re.DOTALL)
_BETWEEN_WORDS = re.compile(r"_+|(?<=[a-z]{2})(?=[A-Z][a-z])")
_CONSTANTS = {"true": "yes", "false": "no", "null": "unknown"}
_NAME_KEYS = ("name", "title", "label", "id")
_NAME_WORDS = 15
_DEEPEST = 100


@dataclass
class Node:
    key: str
    start: int
    end: int
    # A value's spelling, or "{" or "[".
    raw: str
    children: list["Node"] = field(default_factory=list)

    @property
    def is_value(self) -> bool:
        return self.raw not in "{["

    @property
    def text(self) -> str:
        if not self.raw.startswith('"'):
            return _CONSTANTS.get(self.raw, self.raw)
        return without_surrogates(json.loads(self.raw, strict=False))

    @property
    def name(self) -> str:
        """What an object calls itself."""
        values = {child.key.lower(): child for child in self.children if child.is_value}
        names = (values[key].text.split() for key in _NAME_KEYS if key in values)
        return next((" ".join(name) for name in names if len(name) <= _NAME_WORDS), "")

    def sentences(self) -> list[Span]:
        """Of a string, each by its characters in the JSON."""
        first = self.end - len(self.raw) + 1
        places = [first + found.start() for found in _CHARACTER.finditer(self.raw[1:])]
        return [Span(places[s.start], places[s.end], s.text) for s in sentence_spans(self.text)]


def json_tree(document: str) -> Node | None:
    """None unless it is an object or a list."""
    if not document.lstrip().startswith(("{", "[")):
        return None
    try:
        json.loads(document, strict=False)
    except (ValueError, RecursionError):
        return None
    stack, key = [Node("", 0, 0, "[")], None
    for token in _TOKEN.finditer(document):
        node = Node("", token.start(), token.end(), token[0])
        if token[0] in "]}":
            stack.pop().end = token.end()
        elif stack[-1].raw == "{" and key is None:
            key = node
        else:
            if key:
                node.key, node.start = _BETWEEN_WORDS.sub(" ", key.text).strip(), key.start
            stack[-1].children.append(node)
            stack, key = stack + [node] * (not node.is_value), None
        if len(stack) > _DEEPEST:
            return None
    return stack[0].children[0]
