"""A Word document as HTML, with its tracked changes accepted.

It is read from its XML, since the libraries for it lose equations or keep hidden text.
"""

import io
import itertools
import re
import zipfile
from collections.abc import Iterator
from html import escape
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from dream.formats.files import MAX_NESTING
from dream.formats.prose.blocks import Prose, titled
from dream.formats.prose.marks import BOXES, shown
from dream.formats.prose.numbering import Numbering, properties
from dream.formats.prose.tree import LEAD, blocks_of

_MAIN_PART = re.compile(r"word/document\d*\.xml")
_PARTS = [f"word/{name}.xml" for name in ("styles", "numbering", "footnotes", "endnotes")]
_HEADING_STYLE = re.compile(r"title|heading ?([1-9])", re.IGNORECASE)
_FONTS = "rPr/rFonts"
_OFF = ("0", "false", "off", "none")
# Deletions, field codes, readings of Japanese, and a drawing's second copy for old programs.
_NOT_TEXT = frozenset(["del", "moveFrom", "instrText", "rt", "Fallback", "txbxContent"])
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "<br>", "cr": "<br>", "noBreakHyphen": "-"}
_MATHML = {"sSup": "msup", "sSub": "msub", "sSubSup": "msubsup", "f": "mfrac"}
_MATHML |= {"m": "mtable", "mr": "mtr", "eqArr": "mtable"}


def read_word(data: bytes) -> Prose:
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = archive.namelist()
    body = _parsed(archive.read(next(filter(_MAIN_PART.fullmatch, names), "word/document.xml")))
    styles, numbering, *notes = (
        _parsed(archive.read(name)) if name in names else Element("none") for name in _PARTS
    )
    writer = _Writer(styles, Numbering(numbering))
    html = writer.blocks(body)
    # The note of a deleted sentence is still in its part.
    cited = [note for part in notes for note in part if (note.tag, note.get("id")) in writer.notes]
    return titled(blocks_of(html + "".join(map(writer.blocks, cited))))


def _parsed(xml: bytes) -> Element:
    """Without namespaces, which are all that sets Strict Open XML apart."""
    root = ElementTree.fromstring(xml)
    level = [root]
    for _ in range(MAX_NESTING):
        for element in level:
            element.tag = element.tag.rpartition("}")[2]
            if element.attrib:
                element.attrib = {k.rpartition("}")[2]: v for k, v in element.attrib.items()}
        level = [child for element in level for child in element]
    if level:
        raise ValueError(f"it is nested over {MAX_NESTING} deep")
    return root


def _is_on(own: dict[str, str], *names: str) -> bool:
    return any(own.get(name, "0") not in _OFF for name in names)


def _inside(element: Element, *tags: str) -> Iterator[Element]:
    """The nearest elements of these kinds, through form controls, fields and insertions."""
    is_prompt = element.tag == "sdt" and _is_on(properties(element, "sdtPr"), "showingPlcHdr")
    for child in element:
        if child.tag in tags:
            yield child
        elif not (
            child.tag in _NOT_TEXT or child.tag.endswith("Pr") or (is_prompt and "r" in tags)
        ):
            yield from _inside(child, *tags)


class _Writer:
    def __init__(self, styles: Element, numbering: Numbering) -> None:
        self._numbering = numbering
        self._styles = {style.get("styleId"): style for style in styles.findall("style")}
        # The kind and id of each note that live text refers to.
        self.notes: set[tuple[str, str | None]] = set()
        self._boxes: list[Element] = []
        self._inherited: dict[tuple[str | None, str], dict[str, str]] = {}

    def blocks(self, parent: Element) -> str:
        html: list[str] = []
        # The text of paragraphs whose end was deleted.
        carried = ""
        for element in _inside(parent, "p", "tbl"):
            if element.tag == "tbl":
                html += [f"<p>{carried}</p>", self._table(element)]
                carried = ""
                continue
            own = properties(element, "pPr")
            carried += self._runs(element, own.get("pStyle"))
            if not properties(element, "pPr/rPr").keys() & {"del", "moveFrom"}:
                style, tag = own.get("pStyle"), self._tag(own)
                listed = self._style(style, "pPr/numPr") | properties(element, "pPr/numPr")
                number = "numId" in listed and self._numbering.next(own | listed)
                lead = f' {LEAD}="{escape(number)} "' if number else ""
                boxes, self._boxes = self._boxes, []
                html += [f"<{tag}{lead}>{carried}</{tag}>", *map(self.blocks, boxes)]
                carried = ""
        return f"{''.join(html)}<p>{carried}</p>"

    def _style(self, name: str | None, kind: str) -> dict[str, str]:
        """A style's properties of runs or of paragraphs, with those that it inherits."""
        if (name, kind) not in self._inherited:
            found: dict[str, str] = {}
            style = self._styles.get(name)
            for _ in range(MAX_NESTING):
                if style is None:
                    break
                found = properties(style, kind) | found
                style = self._styles.get(properties(style).get("basedOn", ""))
            self._inherited[name, kind] = found
        return self._inherited[name, kind]

    def _tag(self, own: dict[str, str]) -> str:
        name = own.get("pStyle", "")
        own = self._style(name, "pPr") | own
        if name in self._styles:
            name = properties(self._styles[name]).get("name", name)
        if name.lower().startswith("toc "):
            return "nav"
        heading = _HEADING_STYLE.fullmatch(name)
        level = int(heading[1] or 1) if heading else int(own.get("outlineLvl", 9)) + 1
        return f"h{min(level, 6)}" if level < 10 else "li" if "numPr" in own else "p"

    def _runs(self, paragraph: Element, style: str | None) -> str:
        runs = []
        for run in _inside(paragraph, "r", "oMath"):
            if run.tag == "oMath":
                runs.append(("math", _mathml(run)))
                continue
            own = properties(run, "rPr")
            looks = self._style(style, "rPr") | self._style(own.get("rStyle"), "rPr") | own
            if not _is_on(looks, "strike", "dstrike", "vanish"):
                self._boxes += _inside(run, "txbxContent")
                marks = _inside(run, "footnoteReference", "endnoteReference")
                self.notes |= {(m.tag.removesuffix("Reference"), m.get("id")) for m in marks}
                script = looks.get("vertAlign", "baseline")[:3]
                tag = script if script in ("sup", "sub") else "b" if _is_on(looks, "b") else "span"
                fonts = self._style(style, _FONTS) | self._style(own.get("rStyle"), _FONTS)
                font = (fonts | properties(run, _FONTS)).get("ascii", "")
                parts = _inside(run, "t", "sym", "checkBox", "ddList", *_CHARACTERS)
                runs.append((tag, "".join([_text(part, font) for part in parts])))
        return "".join(
            f"<{tag}>{''.join(text for _, text in same)}</{tag}>"
            for tag, same in itertools.groupby(runs, key=lambda run: run[0])
        )

    def _table(self, table: Element) -> str:
        rows = []
        # A merged cell is repeated in each row that it reaches.
        above: dict[int, str] = {}
        for row in _inside(table, "tr"):
            if "del" in (stated := properties(row, "trPr")):
                continue
            tag = "th" if _is_on(stated, "tblHeader") else "td"
            column = min(int(stated.get("gridBefore", 0)), 100)
            cells = [f"<{tag}></{tag}>"] * column
            for cell in _inside(row, "tc"):
                if "cellDel" in (own := properties(cell, "tcPr")):
                    continue
                if own.get("vMerge", "restart") == "restart" or column not in above:
                    above[column] = self.blocks(cell)
                span = int(own.get("gridSpan", 1))
                cells.append(f"<{tag} colspan={span}>{above[column]}</{tag}>")
                column += span
            rows.append(f"<tr>{''.join(cells)}</tr>")
        # Word says that every new table has a header, so only its denial is sure.
        look = next(table.iterfind("tblPr/tblLook"), Element("tblLook"))
        first = look.get("firstRow", str(int(look.get("val", "20"), 16) & 0x20))
        hint = "none" if first in _OFF else "likely"
        return f"<table role=table data-dream-header={hint}>{''.join(rows)}</table>"


def _text(element: Element, font: str = "") -> str:
    own = properties(element)
    if element.tag == "checkBox":
        return f" {BOXES[own.get('checked', own.get('default', '0')) not in _OFF]} "
    if element.tag == "ddList":
        entries = element.findall("listEntry")[int(own.get("result", own.get("default", 0))) :]
        return escape(entries[0].get("val", "")) if entries else ""
    if element.tag == "sym":
        return escape(shown(chr(int(element.get("char", "20"), 16)), element.get("font", "")))
    return _CHARACTERS.get(element.tag) or escape(shown(element.text or "", font))


def _mathml(element: Element) -> str:
    """Word's equations have MathML's shape under other names."""
    if element.tag == "t":
        return f"<mtext>{_text(element)}</mtext>"
    own = properties(element, f"{element.tag}Pr")
    terms = [_mathml(c) for c in element if not (c.tag.endswith("Pr") or c.tag in _NOT_TEXT)]
    tag = _MATHML.get(element.tag, "mrow")
    if element.tag == "d":
        inside = escape(own.get("sepChr", "|")).join(terms)
        terms = [escape(own.get("begChr", "(")), inside, escape(own.get("endChr", ")"))]
    elif element.tag == "rad":
        tag = "msqrt" if element.find("deg//t") is None else "mroot"
        terms.reverse()
    elif element.tag == "nary" and len(terms) == 3:
        sign = f"<mo>{escape(own.get('chr', '∫'))}</mo>"
        terms = [f"<msubsup>{sign}{terms[0]}{terms[1]}</msubsup>(", terms[2], ")"]
    return f"<{tag}>{''.join(terms)}</{tag}>"
