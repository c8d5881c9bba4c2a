"""Documents as the index holds them: in passages, most pages being a single one."""

import json
import re
import string
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from json.encoder import encode_basestring_ascii as _quoted
from typing import Self

from dream.formats import fever
from dream.formats.document import Document, Sentence
from dream.retrieval.abbreviations import definitions
from dream.retrieval.fields import indexed
from dream.retrieval.lucene import Entry
from dream.retrieval.titles import title_key

_MOST_DIGITS = 9
# A numbered line, less its links.
_LINE = re.compile(rf"\n(\d{{1,{_MOST_DIGITS}}})\t([^\t\n]+)")
_ESCAPE = re.compile(r"-(?:[LR][RSC]B|COLON)-")
_ACCENT_OR_SURROGATE = re.compile("[\u0300-\u036f\ud800-\udfff]")
_SPACES = str.maketrans(dict.fromkeys(string.punctuation + "–—‘’“”", " "))


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return _ACCENT_OR_SURROGATE.sub("", unicodedata.normalize("NFKD", text))


def spaced(text: str) -> str:
    """Lower-case words, each with a space on both sides, so that `in` finds a word's start."""
    return f" {without_accents(text).lower().translate(_SPACES)} "


def entries(document: Document, characters: int) -> tuple[list[Entry], int]:
    """A document's passages, and its number of sentences. Without any it has no passage.

    A redirect has one that only its name finds.
    """
    name, title = title_key(document.title), without_accents(document.title)
    if document.redirect:
        alias = {"id": document.id, "title": document.title, "lines": "", "passage": 0}
        return [
            Entry(document.id, name, "", "", json.dumps(alias | {"redirect": document.redirect}))
        ], 0
    found: list[Entry] = []
    sentences, kept = 0, indexed(document.fields) if document.fields else ()
    for lines in _cut(document.lines, characters):
        if not (numbered := _numbered(lines)):
            continue
        sentences += len(numbered)
        text = without_accents(" ".join([parts[1] for parts in numbered]))
        if document.escaped and ("B-" in text or "-COLON-" in text):
            text = _ESCAPE.sub("", text)
        raw = _raw(document, lines, len(found), numbered)
        found.append(Entry(document.id, name, title, f"{title} {text}", raw, kept))
    return found, sentences


def _raw(document: Document, lines: str, position: int, numbered: list[list[str]]) -> str:
    """Exactly what `json.dumps` gives, on which an index's identity rests, but sooner."""
    source = "null" if document.source is None else _quoted(document.source)
    raw = (
        f'{{"id": {_quoted(document.id)}, "title": {_quoted(document.title)}, '
        f'"lines": {_quoted(lines)}, "source": {source}, '
        f'"escaped": {"true" if document.escaped else "false"}, "passage": {position}}}'
    )
    more: dict[str, object] = {}
    if document.trust is not None:
        more["trust"] = document.trust
    if document.places:
        more["places"] = document.places_of(int(numbered[0][0]), int(numbered[-1][0]))
    if document.has_unread:
        more["has_unread"] = True
    if document.fields:
        more["fields"] = document.fields
    return f"{raw[:-1]}, {json.dumps(more)[1:]}" if more else raw


def _numbered(lines: str) -> list[list[str]]:
    """What `_LINE` finds, but sooner: each line's number, its text and any links."""
    return [
        parts
        for line in lines.split("\n")
        if len(parts := line.split("\t", 2)) > 1
        and parts[1]
        and parts[0].isdecimal()
        and len(parts[0]) <= _MOST_DIGITS
    ]


def _cut(lines: str, characters: int) -> Iterator[str]:
    if len(lines) <= characters:
        yield lines
        return
    start = size = 0
    for line in _LINE.finditer(f"\n{lines}"):
        if size and size + len(line[2]) > characters:
            yield lines[start : line.start() - 1]
            start, size = line.start(), 0
        size += len(line[2])
    yield lines[start:]


class Passage:
    """A stored passage. Only the sentences that are asked for are cleaned."""

    def __init__(self, document: Document, position: int = 0) -> None:
        self.document, self.position = document, position

    @classmethod
    def from_raw(cls, raw: str) -> Self:
        stored = json.loads(raw)
        position = stored.pop("passage")
        return cls(Document(**stored), position)

    @cached_property
    def lines(self) -> dict[int, str]:
        """Each sentence's `spaced` words, by line number."""
        return {int(line): spaced(text) for line, text, *_ in _numbered(self.document.lines)[::-1]}

    @cached_property
    def abbreviations(self) -> list[tuple[str, str]]:
        """Those that it defines, each with its long form, both `spaced`."""
        found = definitions(self.document.lines).items()
        return [(spaced(short), spaced(long)) for short, long in found]

    def sentence(self, line: int) -> Sentence | None:
        """The clean sentence, unless cleaning leaves nothing of it."""
        found = re.search(rf"^0*{line}\t[^\t\n].*", self.document.lines, re.MULTILINE)
        cleaned = fever.sentences(self.document._replace(lines=found[0])) if found else []
        return cleaned[0] if cleaned else None
