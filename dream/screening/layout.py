"""An answer's pieces: its sentences, and what its Markdown or JSON sets apart."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dream.formats.json_tree import Node, json_tree
from dream.formats.sentences import sentence_spans
from dream.tables import CODE, HEADING, ITEM, LAYOUT, SENTENCE, TABLE_ROW
from dream.text.evidence import table_cells

_TAG = "(?:think|thinking|reasoning)>"
_THOUGHT = rf"(?is:(?:(?!</?{_TAG}).)*+</{_TAG})"
# Some servers leave out the tag that opens the thinking. A tag between words is spoken of.
_THINKING = re.compile(rf"(?i:\s*<{_TAG}){_THOUGHT}|{_THOUGHT}(?!`| [a-z])")
_SET_APART = re.compile(
    r"^ *(?:```(?:(?P<language>[\w+-]*)[ \r]*\n)?(?P<code>(?s:.*?))(?:```|\Z)"
    r"|(?P<rule>[-*_=]{3,})(?=\s*?$)|#{1,6} .*|\|.*\|(?=\s*?$)"
    r"|\*\*[^*\n]{0,60}[^*\n.!]\*\*:?(?=[ \r]*\n\s*\S))"
    rf"|(?P<thought>(?<!`)<{_TAG}{_THOUGHT})",
    re.MULTILINE,
)
_LIST_MARKER = re.compile(r"(\s*)(?:[-*+•‣◦▪–]|\(?\d{1,2}[.)])\s+")
# "Reference: K-2041" is a booking's.
_SOURCES = re.compile(
    r"(?i)[#*\s]*(?:sources?|references|reference(?![:*\s]+#?[A-Z-]*\d{3})|citations?)"
    r"(?: used| cited)?\**(?::|\s*$)"
)
# A line of such a list that has no bullet: a mark, a link or a file, with few words.
_REFERENCE = re.compile(r"\[|\S*(?:://|\.[a-z]{2,4}\b)")
# What marks a title or code, and no plain sentence.
_NO_PROSE = re.compile(r"""[\[\]{}"“”=<>/\\_|]|\w\.[a-z]|\w\(|\(\d{4}\)| -\w| --| \.""")
_ANSWER_KEYS = re.compile(
    r"(?i)(?:final )?(?:answer|response|text|summary|message|content|result|output|reply)|"
)
_ABOUT_THE_ANSWER = re.compile(
    r"(?i)(?:confidence|certainty|citations?|reasoning|thoughts?|thinking|follow ?ups?)\b.*"
    r"|(?:sources?|references)(?: (?:used|cited|ids?|urls?|doc\w*|files?))?|grounded|answerable"
)
# These are so only beside the answer: a car has a model too.
_ABOUT_THE_CALL = re.compile(
    r"(?i)(?:model|usage|tokens?|latency|language|source)\b.*|score|role|reference"
)
_FIELD_WORDS = 6


class Piece(NamedTuple):
    start: int
    end: int
    # On one line.
    text: str
    kind: str
    # What opened its list, or its table's header.
    above: str | None = None


def pieces(answer: str) -> list[Piece]:
    found, start = [], 0
    if thinking := _THINKING.match(answer):
        found, start = [_piece(answer, 0, thinking.end(), LAYOUT)], thinking.end()
    return [*found, *(_fields(answer, start, len(answer)) or _in_place(answer, start))]


def _in_place(answer: str, first: int) -> Iterator[Piece]:
    """Each piece with what stands above it. A list of sources ends at the first other thing."""
    # What opened each list that is still going on, after the indent of its own bullet.
    openers: list[tuple[int, str]] = []
    in_sources = False
    for piece in _markdown(answer, first):
        before = answer[answer.rfind("\n", 0, piece.start) + 1 : piece.start]
        opens_line = not before.strip() or piece.kind == ITEM
        if opens_line:
            is_label = bool(_SOURCES.match(piece.text))
            is_listed = piece.kind == ITEM or (
                piece.kind == SENTENCE and _REFERENCE.match(piece.text)
            )
            in_sources = is_label or bool(in_sources and is_listed and not _is_prose(piece.text))
        elif _SOURCES.match(before) and not re.search(r"\(\d{4}\)", before):
            in_sources = in_sources and not _is_prose(piece.text)
        if in_sources or piece.kind == CODE:
            yield piece._replace(kind=LAYOUT) if in_sources else piece
            continue
        indent = len(before) - len(before.lstrip()) if _LIST_MARKER.match(before) else -1
        if opens_line and piece.kind != TABLE_ROW and any(map(str.isalnum, piece.text)):
            openers = [opener for opener in openers if opener[0] < indent]
        is_under = openers and piece.kind in (ITEM, TABLE_ROW)
        yield piece._replace(above=openers[-1][1]) if is_under else piece
        is_header = piece.kind == LAYOUT and any(map(str.isalnum, piece.text))
        if piece.text.rstrip("*").endswith(":") or piece.kind == HEADING or is_header:
            openers.append((indent, piece.text))


def _is_prose(text: str) -> bool:
    """A plain sentence, which is checked even in a list of sources or a block of code."""
    _, *words = text.split()
    in_lower_case = sum(not word[0].isupper() for word in words)
    is_plain = text.endswith((".", "!")) and text[0].isupper() and not _NO_PROSE.search(text)
    return is_plain and in_lower_case > max(1, len(words) / 2)


def _markdown(answer: str, first: int) -> Iterator[Piece]:
    done, in_table = first, False
    for found in _SET_APART.finditer(answer, first):
        yield from (prose := list(_prose(answer, done, found.start())))
        piece = _piece(answer, *found.span(), HEADING)
        if found["code"] and found["code"].strip():
            start, end = found.span("code")
            code = _piece(answer, start, end, CODE)
            if found["language"] in ("markdown", "md") or _is_prose(code.text):
                yield from _markdown(answer[:end], start)
            else:
                yield from _fields(answer, start, end) or [code]
        elif table_cells(piece.text):
            has_facts = in_table and not prose and piece.text.strip("|-: ")
            yield piece._replace(kind=TABLE_ROW if has_facts else LAYOUT)
        else:
            is_layout = piece.text[0] == "`" or found["rule"] or found["thought"]
            yield piece._replace(kind=LAYOUT) if is_layout else piece
        done, in_table = found.end(), bool(table_cells(piece.text))
    yield from _prose(answer, done, len(answer))


def _prose(answer: str, first: int, last: int) -> Iterator[Piece]:
    for start, end, sentence in sentence_spans(answer[first:last]):
        line_start = answer.rfind("\n", 0, first + start) + 1
        is_item = _LIST_MARKER.fullmatch(answer, line_start, first + start)
        yield Piece(first + start, first + end, sentence, ITEM if is_item else SENTENCE)


def _piece(answer: str, start: int, end: int, kind: str) -> Piece:
    text = answer[start:end]
    start += len(text) - len(text.lstrip())
    return Piece(start, start + len(text.strip()), " ".join(text.split()), kind)


def _fields(answer: str, first: int, last: int) -> list[Piece]:
    """In JSON each field is a claim, but for those about the answer itself."""
    root = json_tree(answer[first:last])
    if not root or (root.raw == "[" and all(child.raw.isdigit() for child in root.children)):
        return []
    found = [p._replace(start=first + p.start, end=first + p.end) for p in _values(root, [])]
    return found or [_piece(answer, first, last, LAYOUT)]


def _values(node: Node, path: list[str]) -> Iterator[Piece]:
    path = path if _ANSWER_KEYS.fullmatch(node.key) else [*path, node.key]
    if _ABOUT_THE_ANSWER.fullmatch(node.key) or node.raw == "null":
        return
    has_answer = not path and any(c.key and _ANSWER_KEYS.fullmatch(c.key) for c in node.children)
    for child in node.children:
        if has_answer and _ABOUT_THE_CALL.fullmatch(child.key):
            continue
        # An item of a list is known by its name.
        name = (
            node.name
            if node.raw == "{" and node.key == "" and path and node.name != child.text
            else ""
        )
        yield from _values(child, [*path, name] if name else path)
    if node.is_value and path and len(node.text.split()) <= _FIELD_WORDS:
        yield Piece(
            node.start, node.end, f"{' '.join(path)}: {' '.join(node.text.split())}", SENTENCE
        )
    elif node.is_value:
        spans = node.sentences() if node.raw[0] == '"' else [(node.start, node.end, node.text)]
        yield from (Piece(*span, SENTENCE) for span in spans)
