"""A plain text as sentences, each under its heading or under the words that open its list."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from dream.formats.sentences import sentence_spans
from dream.retrieval.json_records import Line
from dream.retrieval.pipe_tables import is_pipe_row, row_texts
from dream.text.cover import word_count
from dream.text.links import PROVISO

_BLOCK = re.compile(r"(?:\S[^\n]*+\n?[^\S\n]*+)++")
_LINE = re.compile(r"\S(?:[^\n]*\S)?")
# As a prompt numbers the passages that it holds.
_PASSAGE_LABEL = re.compile(
    r"(?i)\[?((?:passage|document|source|context|chunk|excerpt) #?\d{1,3})(?:\]:?|:) ?(?=.)"
)
_MARKED_HEADING = re.compile(r"#{1,6} (.+)|\*\*([^*]+?):?\*\*:?")
_MARKER = re.compile(
    r"\s*(?:[-*+•‣◦▪–]|\(?(?:\d{1,2}|[ivx]{1,5}|[IVX]{1,5}|[a-zA-Z])[.)]|\d{1,2}(?:\.\d{1,2})+\.?)"
    r"(?!\S)"
)
# A line that leads on: it ends in a colon, or breaks off.
_LEADS_ON = re.compile(r"(?<!\band)(?<!\bor)(?<![.;,!?])$")
# Where an item starts within a sentence. The first needs no pause before it.
_RUN_IN_ITEM = re.compile(
    r"(?:[:;,](?:\s+(?:and|or))?|(?<!and)(?<!or)(?=\s+\(?[ai1]\)))\s+"
    r"(?=\(?(?:[a-z]|[ivx]{1,4}|\d{1,2})\)\s|(?:[a-z]|[ivx]{1,4})\.\s)"
)
# By judgement.
_HEADING_WORDS = 8
_LEAD_IN_WORDS = 30
_LONG_SENTENCE_WORDS = 50
_SECTION_CHARACTERS = 250


class _List(NamedTuple):
    lead_in: str
    # How the line of its lead-in is marked, and how its items are.
    outer_style: str | None
    style: str


def outline(text: str) -> Iterator[Line]:
    text = re.sub("\r(?!\n)", "\n", text)
    heading = lead_in = None
    style: str | None = None
    lists: list[_List] = []
    for start, end, sentence, group in _spans(text):
        if group is not None:
            if sentence:
                yield Line(start, end, sentence, ", ".join(filter(None, (heading, group))) or None)
            continue
        _, line_break, marker = text[max(0, start - 20) : start].rpartition("\n")
        is_marker = _MARKER.fullmatch(marker.rstrip()) or not any(map(str.isalpha, marker))
        opens_line = (line_break or start < 20) and is_marker
        ends_line = not text[end : end + 20].partition("\n")[0].strip()
        if opens_line and not ends_line and _MARKER.fullmatch(sentence):
            continue
        if opens_line:
            line = text[start : start + _SECTION_CHARACTERS].partition("\n")[0]
            outer_style, style = style, _style(marker + sentence)
            is_new_style = style not in ("", outer_style)
            if lead_in and style is not None and (is_new_style or lead_in.endswith(":")):
                lists.append(_List(lead_in.rstrip(":-–— "), outer_style, style))
            _close(lists, style, line)
        if label := _PASSAGE_LABEL.match(sentence):
            heading, lists, sentence = label[1], [], sentence[label.end() :]
            start = text.index(sentence[0], start + len(label[0].rstrip()))
        if opens_line and ends_line and (title := _as_heading(sentence, marker)):
            yield Line(start, end, sentence)
            heading, lead_in, lists = title, None, []
            continue
        above = [each.lead_in for each in lists]
        first, *items = _run_in_list(text, Line(start, end, sentence))
        yield first._replace(heading=_joined(above) or heading)
        for item in items:
            yield item._replace(heading=_joined([*above, first.text.rstrip(":")]))
        lead_in = sentence if ends_line and _LEADS_ON.search(sentence[-5:]) else None


def _style(line: str) -> str | None:
    """What the items of one list share, their indent included. None for a line that is no item."""
    if not (marker := _MARKER.match(line)):
        return "" if line.lstrip()[0].islower() else None
    style = re.sub(r"\d+", "1", re.sub("[A-Z]+", "A", marker[0]))
    return re.sub("[a-hj-uwyz]", "a", re.sub("[ivx]+", "i", style))


def _close(lists: list[_List], style: str | None, line: str) -> None:
    """Ends the lists that a `line` is no part of. A numbered paragraph is a section, no item."""
    while lists and style != lists[-1].style:
        if style is not None and all(style != each.outer_style for each in lists):
            return
        lists.pop()
    is_paragraph = len(line) == _SECTION_CHARACTERS and line.lstrip("0123456789.) ")[:1].isupper()
    if lists and is_paragraph and "1" in lists[-1].style:
        lists.pop()


def _run_in_list(text: str, sentence: Line) -> list[Line]:
    """A long sentence as its lead-in and items, unless it ends on a proviso, which may bind all."""
    if word_count(sentence.text) <= _LONG_SENTENCE_WORDS:
        return [sentence]
    starts = [item.end() for item in _RUN_IN_ITEM.finditer(text, sentence.start + 10, sentence.end)]
    if len(starts) < 2 or PROVISO.search(text, starts[-1], sentence.end):
        return [sentence]
    return [
        Line(start, start + len(text[start:end].rstrip()), " ".join(text[start:end].split()))
        for start, end in pairwise([sentence.start, *starts, sentence.end])
    ]


def _joined(lead_ins: list[str]) -> str:
    return " ".join(": ".join(lead_ins).split()[-_LEAD_IN_WORDS:])


def _spans(text: str) -> Iterator[tuple[int, int, str, str | None]]:
    """Each sentence with its characters, and for a table's row the name of its group, or ""."""
    for block in _BLOCK.finditer(text):
        lines = _LINE.finditer(text, *block.span())
        for is_table, run in groupby(lines, lambda line: is_pipe_row(line[0])):
            own = list(run)
            if is_table:
                rows = row_texts([" ".join(line[0].split()) for line in own])
                for line, (row, group) in zip(own, rows, strict=True):
                    yield *line.span(), row, group or ""
            else:
                at = own[0].start()
                for start, end, sentence in sentence_spans(text[at : own[-1].end()]):
                    yield at + start, at + end, sentence, None


def _as_heading(line: str, marker: str) -> str | None:
    if marked := _MARKED_HEADING.fullmatch(line):
        return marked[1] or marked[2]
    is_bullet = bool(marker.strip()) and not any(map(str.isdigit, marker))
    is_title = line[-1].isalnum() and not line[0].islower() and ": " not in line
    return line if is_title and not is_bullet and word_count(line) <= _HEADING_WORDS else None
