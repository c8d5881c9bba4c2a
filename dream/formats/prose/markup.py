"""Plain text, HTML and Markdown, and the text of a row that turns out to be HTML."""

import functools
import html
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import chardet
import yaml

from dream.formats.prose.blocks import Block, Prose, titled
from dream.formats.prose.marks import ticked_only, typed_boxes
from dream.formats.prose.tree import AT, BLOCK_TAGS, blocks_of, parsed
from dream.formats.spelling import visible_text

_OTHER_CHARSET = re.compile(
    rb"""<(?:meta[^<>]*charset|\?xml[^<>]*encoding)\s*=\s*["']?(?!utf|us-|ascii|\S*1252|\S*-1\b)\w""",
    re.IGNORECASE,
)
_BLOCK = "|".join(BLOCK_TAGS)
_INLINE = (
    "a|abbr|b|big|br|cite|code|del|em|font|i|img|ins|kbd|mark|q|s|script|small|span|strike|strong"
    "|style|sub|sup|time|tt|u"
)
_ATTRIBUTES = r"(?:\s+[\w:-]+\s*=[^<>]*+)?\s*/?>"
_BLOCK_START = re.compile(rf"<(?:{_BLOCK})(?=[\s>])|\n", re.IGNORECASE)
_HAS_BLOCKS = re.compile(rf"</(?:{_BLOCK}|body)>|\A\s*<(?:{_BLOCK}){_ATTRIBUTES}", re.IGNORECASE)
_HAS_INLINE = re.compile(rf"</(?:{_INLINE})>|<(?:br\s*/?>|img\s+\w+=)", re.IGNORECASE)
_NOT_A_TAG = re.compile(rf"<(?!/?(?:{_INLINE}){_ATTRIBUTES}|!--)", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:[a-zA-Z]\w{1,30}|#\d{1,7}|#[xX][\da-fA-F]{1,6});")

_FRONT_MATTER = re.compile(
    r"\A\s*(?:---|\+\+\+|(?=\{\n))[ \t]*\n?(?=(?:(?:#.*|\{)\n+)*+[ \t]*(?:[\w\"'. -]+[:=]|\[))"
    r"((?s:.*?))\n(?:---|\.\.\.|\+\+\+|\})[ \t]*(?:\n|\Z)"
)
_FRONT_TITLE = re.compile(r'^(?:title|\s*"title")\s*[:=]\s*(?:[>|]-?\s+)?(.+?),?$', re.M | re.I)
# What site generators take out: footnote marks, anchors, the fences of boxes, templates' tags.
_NOT_SHOWN = re.compile(
    r"(`[^`\n]+`)|\[\^[\w-]+\](?::(?= ))?|\{#[\w-]+\}|\[!(?:NOTE|TIP|IMPORTANT|WARNING|CAUTION)\]"
    r"|^:::.*|\{\{[<%][^{}\n]*\}\}|\{%[^{}\n]*%\}|^import .* from ['\"].*",
    re.MULTILINE,
)
# Left open, as in a text about tags, one of these would take the rest of the document with it.
_SWALLOWING = re.compile(
    r"<(s|del|strike|title|script|style|select|button|template|textarea|svg|iframe|nav)>", re.I
)
# The parser takes over a hundred times a table's size, so a long one is parsed in pieces.
_TABLE = re.compile(
    r"^([^|\n]*+\|.*+\n[ :|]*+-[ :|-]*+\n)((?:[^|\n]*+\|.*+\n){500,}+)", re.MULTILINE
)
_SOME_ROWS = re.compile(r"(?:.*\n){1,500}+")


def read_plain(text: str) -> Prose:
    text = typed_boxes(visible_text(text)) if "] " in text else visible_text(text)
    return Prose(None, [Block("plain", ticked_only(text, r"\n(?![ \t]*[a-z])"), 1)])


def declared_encoding(page: bytes) -> str | None:
    """The encoding that a page names, unless it is one that is read without being named."""
    names_one = _OTHER_CHARSET.search(page[:4096])
    return names_one and chardet.detect(page, prefer_superset=True)["encoding"]


def read_html(page: str) -> Prose:
    tree = parsed(_with_lines(page, 1))
    named = tree.css_first("title:not(svg title)")
    canonical = tree.css_first("link[rel=canonical][href]")
    title = named.text() if named else None
    url = canonical.attrs.get("href") if canonical else None
    outside_main = tree.css("h1") if tree.css_first("main") else []
    blocks = blocks_of(tree)
    # A <title> often ends in the site's name, so a page's only <h1> is the better title.
    headings = [block for block in blocks if block.level == 1]
    if len(headings) == 1 and len(outside_main) < 2:
        blocks.remove(headings[0])
        title = headings[0].text
    elif len(outside_main) == 1:
        title = outside_main[0].text().strip() or title
    return Prose(title, blocks, url)


def read_markdown(text: str) -> Prose:
    title = None
    if front := _FRONT_MATTER.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
        title = (stated := _FRONT_TITLE.search(front[1])) and stated[1].strip(" \"'")
    pieces = _pieces(_NOT_SHOWN.sub(r"\1", typed_boxes(text)))
    blocks = [block for piece, line in pieces for block in _markdown_blocks(piece, line)]
    return titled(blocks, title)._replace(front_matter=front[1] if front else "")


def _pieces(text: str) -> Iterator[tuple[str, int]]:
    """Each with the number of its first line. One that starts in a table repeats the header."""
    start, line, header = 0, 1, ""
    for table in _TABLE.finditer(text):
        for rows in list(_SOME_ROWS.finditer(text, *table.span(2)))[:-1]:
            yield (piece := header + text[start : rows.end()]), line
            start, line, header = rows.end(), line + piece.count("\n") - 2, table[1]
    yield header + text[start:], line


def _markdown_blocks(text: str, line: int) -> list[Block]:
    parser = _markdown_parser()
    tokens = parser.parse(text)
    left_open = {tag[0] for tag in _SWALLOWING.finditer(text)}
    left_open = {tag for tag in left_open if f"</{tag[1:]}" not in text}
    for token in tokens:
        if token.type == "html_block":
            token.content = _with_lines(token.content, token.map[0] + line)
        elif token.map and token.nesting == 1:
            token.attrs[AT] = token.map[0] + line
        for part in (token, *(token.children or ())) if left_open else ():
            if part.type.startswith("html"):
                part.content = _SWALLOWING.sub(
                    lambda tag: html.escape(tag[0]) if tag[0] in left_open else tag[0], part.content
                )
    return blocks_of(parser.renderer.render(tokens, parser.options, {}))


def front_fields(front_matter: str) -> dict[str, Any]:
    """Its values, if it is TOML or YAML. YAML's stay text, so that `007` and `no` are kept."""
    for parse in (tomllib.loads, functools.partial(yaml.load, Loader=yaml.BaseLoader)):
        with suppress(ValueError, yaml.YAMLError, RecursionError):
            if isinstance(values := parse(front_matter), dict):
                return values
    return {}


def row_blocks(text: str) -> list[Block]:
    """The text of a row, which may be HTML, escaped or not. A lone `<` or `&` stays as it is."""
    if "&" in text and not _has_tags(text):
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if not _has_tags(text):
        return read_plain(text).blocks
    if not _HAS_BLOCKS.search(text):
        text = _NOT_A_TAG.sub("&lt;", text).replace("\n", "<br>")
    return blocks_of(text)


def _has_tags(text: str) -> bool:
    return "<" in text and bool(_HAS_INLINE.search(text) or _HAS_BLOCKS.search(text))


def _with_lines(page: str, line: int) -> str:
    """The parser keeps no positions, so each block is given its line as an attribute."""

    def numbered(found: re.Match[str]) -> str:
        nonlocal line
        line += found[0] == "\n"
        return found[0] if found[0] == "\n" else f"{found[0]} {AT}={line}"

    return _BLOCK_START.sub(numbered, page)


@functools.cache
def _markdown_parser() -> Any:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 50}).enable(["table", "strikethrough"])
    parser.normalizeLink = str  # type: ignore[method-assign, assignment]
    return parser
