"""The one walk, from a tree of HTML to blocks of text."""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser, LexborNode

from dream.formats.files import MAX_NESTING
from dream.formats.prose.blocks import Block, Kind, Link
from dream.formats.prose.marks import BOXES, ticked_only
from dream.formats.prose.scripts import bracketed, drop_note_marks, lowered, raised
from dream.formats.prose.tables import Cell, Row, row_sentences
from dream.formats.prose.visible import prune
from dream.formats.spelling import visible_text

# The attributes that tell the walk an element's line or page, the page that it links to, and the
# number that a word processor gives it.
AT, LINK, LEAD = "data-dream-at", "data-dream-link", "data-dream-lead"
BLOCK_TAGS = frozenset(
    """
    address article aside blockquote caption center dd details dialog div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main ol p pre section summary table td
    th tr ul
    """.split()  # noqa: SIM905
)
_KINDS: dict[str, Kind] = {"li": "item", "pre": "code"}
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_FORMULAS = {
    "msup": "{0}^{1}",
    "msub": "{0}_{1}",
    "msubsup": "{0}_{1}^{2}",
    "munderover": "{0}_{1}^{2}",
    "mfrac": "{0}/{1}",
    "mroot": "{0}^(1/{1})",
}
_LINE_BREAK = "\u2028"
# Tags other than those that need no end.
_NESTING_TAG = re.compile(
    r"<(/?)(?!(?:p|li|t[dhr]|d[dt]|[bh]r|img|input|option|meta|link)\b)([a-z][\w-]*+)[^<>]*+>",
    re.IGNORECASE,
)


def parsed(page: str) -> LexborHTMLParser:
    """Each tag takes time for those that are open, so too many of one kind are not opened."""
    depths: Counter[str] = Counter()

    def bounded(tag: re.Match[str]) -> str:
        name, step = tag[2].lower(), -1 if tag[1] else 1
        depths[name] = max(0, depths[name] + step)
        return (
            tag[0] if depths[name] - min(step, 0) <= MAX_NESTING else "<hr>" * (name in BLOCK_TAGS)
        )

    return LexborHTMLParser(_NESTING_TAG.sub(bounded, page))


def blocks_of(source: str | LexborHTMLParser) -> list[Block]:
    tree = parsed(source) if isinstance(source, str) else source
    prune(tree)
    drop_note_marks(tree)
    walk = _Walk()
    for root in tree.css("main:not(main main)") or tree.css("body"):
        walk.block(root, 0)
    return walk.blocks


class _Walk:
    def __init__(self, *, in_a_line: bool = False) -> None:
        self.blocks: list[Block] = []
        self._in_a_line = in_a_line
        self._parts: list[str] = []
        self._links: list[Link] = []
        self._kind: Kind = "paragraph"
        self._at: int | None = None
        self._lead = ""

    def block(self, node: LexborNode, depth: int) -> None:
        self._end_block()
        tag, outer = node.tag or "", self._kind
        self._at = _number(node, AT) or self._at
        lead = node.attributes.get(LEAD) or ""
        if tag in _LEVELS and not self._in_a_line:
            self._add(Block("heading", lead + self._line(node, depth), self._at, _LEVELS[tag]))
        elif tag != "table" or self._in_a_line or not self._table(node, depth):
            self._kind, self._lead = _KINDS.get(tag, outer), "" if self._in_a_line else lead
            self._parts += [lead] if lead and self._in_a_line else []
            self._children(node, depth)
            self._end_block()
            self._kind = outer

    def _children(self, node: LexborNode, depth: int) -> None:
        parts = self._parts
        if depth >= MAX_NESTING:
            parts.append(node.text(separator=" "))
            return
        for child in node.iter(include_text=True):
            tag = child.tag
            if tag == "-text":
                parts.append(child.text_content or "")
            elif tag in BLOCK_TAGS:
                self.block(child, depth + 1)
            elif tag == "br":
                parts.append(_LINE_BREAK)
            elif tag in ("sup", "sub"):
                parts.append(self._script(child, depth + 1))
            elif tag == "math":
                parts.append(_formula(child, depth + 1))
            elif tag == "a" and (target := child.attrs.get(LINK)):
                parts.append(words := self._line(child, depth + 1))
                self._links.append((words, target))
            elif tag == "button":
                parts.append(f" {self._line(child, depth + 1)} ")
            else:
                self._children(child, depth + 1)

    def _script(self, node: LexborNode, depth: int) -> str:
        before, text = "".join(self._parts[-4:])[-40:], node.text()
        if any(inner.tag in ("sup", "sub") for inner in node.iter()):
            text = self._line(node, depth)
        if node.tag == "sub":
            return lowered(before, text)
        is_numerator = node.next and node.next.text()[:1] in ("/", "⁄") and node.next.next
        if is_numerator and node.next.next.tag == "sub":  # type: ignore[union-attr]
            return f" {text}"
        return raised(before, text)

    def _line(self, node: LexborNode, depth: int) -> str:
        """An element's text on one line, as in a heading or a cell."""
        first = node.first_child
        if first and first.tag == "-text" and not first.next:
            return " ".join((first.text_content or "").split())
        inner = _Walk(in_a_line=True)
        inner._children(node, depth + 2)
        inner._end_block()
        self._links += [link for block in inner.blocks for link in block.links]
        texts = [
            f"{block.text.rstrip()}," if block.kind == "item" and block is not inner.blocks[-1]
            else block.text
            for block in inner.blocks
        ]  # fmt: skip
        return " ".join(" ".join([*texts, *inner._parts]).split()).replace(".,", ".")

    def _table(self, table: LexborNode, depth: int) -> bool:
        """Add a sentence for each row, unless the table only lays out the page."""
        role = table.attrs.get("role")
        sections = [part for part in table.iter() if part.tag in ("thead", "tbody", "tfoot")]
        rows = [row for part in sections for row in part.iter() if row.tag == "tr"]
        cells = [[cell for cell in row.iter() if cell.tag in ("td", "th")] for row in rows]
        has_header = any(cell.tag == "th" for row in cells for cell in row)
        holds_a_page = role != "table" and table.css_first("td table, td h1, td h2, td h3")
        is_a_column = all(len(row) < 2 for row in cells)
        if role in ("presentation", "none") or (not has_header and (holds_a_page or is_a_column)):
            return False
        for caption in table.iter():
            if caption.tag == "caption":
                self.block(caption, depth + 1)
        grid, links = [], []
        for row, nodes in zip(rows, cells, strict=True):
            section = row.parent.tag if row.parent else None
            grid.append(Row([self._cell(node, depth) for node in nodes], section))
            links.append(self._links)
            self._links = []
        for number, text, is_named in row_sentences(grid, table.attrs.get("data-dream-header")):
            at = _number(rows[number], AT) or self._at
            self._add(Block("row" if is_named else "paragraph", text, at, 0, links[number]))
        return True

    def _cell(self, node: LexborNode, depth: int) -> Cell:
        text = self._line(node, depth + 3)
        text = text if text in BOXES else ticked_only(text, _LINE_BREAK)
        bold = "".join([part.text() for part in node.traverse() if part.tag in ("b", "strong")])
        rows, columns = _number(node, "rowspan"), _number(node, "colspan") or 1
        # A span of 0 reaches the table's end.
        rows = 1 if rows is None else rows or 1 << 30
        is_bold = bool(bold) and "".join(bold.split()) == text.replace(" ", "")
        return Cell(text, node.tag == "th", is_bold, rows, columns)

    def _end_block(self) -> None:
        """A box that stands alone belongs to the next block."""
        if (text := "".join(self._parts)) and text.strip() not in BOXES:
            self._parts.clear()
            self._add(Block(self._kind, text, self._at, 0, self._links, self._lead))
            self._at = self._at and self._at + text.count("\n")
        self._links, self._lead = [], ""

    def _add(self, block: Block) -> None:
        if (text := ticked_only(visible_text(block.text), _LINE_BREAK)).strip():
            self.blocks.append(block._replace(text=text))


def _number(node: LexborNode, attribute: str) -> int | None:
    value = (node.attributes.get(attribute) or "").strip()
    return int(value[:9]) if value.isdecimal() else None


def _formula(node: LexborNode, depth: int) -> str:
    """MathML, as one would type it."""
    if depth >= MAX_NESTING or node.tag == "-text":
        return node.text().strip()
    shape = _FORMULAS.get(node.tag or "")
    terms = [_formula(child, depth + 1) for child in node.iter(include_text=not shape)]
    if shape:
        first, others = "".join(terms[:1]), [*terms[1:], "", ""]
        first = bracketed(first) if node.tag in ("mfrac", "mroot") else first
        return f" {shape.format(first, *map(bracketed, others))}"[node.tag != "mfrac" :]
    text = (", " if node.tag in ("mtable", "mtr") else "").join(filter(None, terms))
    return f"√{bracketed(text)}" if node.tag == "msqrt" else text
