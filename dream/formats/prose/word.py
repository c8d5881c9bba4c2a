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
from dream.formats.prose.blocks import Prose, Unusable, titled
from dream.formats.prose.tree import blocks_of

_MAIN_PART = re.compile(r"word/document\d*\.xml")
_PARTS = ("word/styles.xml", "word/footnotes.xml", "word/endnotes.xml")
_HEADING_STYLE = re.compile(r"title|heading ?([1-9])", re.IGNORECASE)
_OFF = ("0", "false", "off", "none")
# Deletions, field codes, readings of Japanese, and a drawing's second copy for old programs.
_NOT_TEXT = frozenset(["del", "moveFrom", "instrText", "rt", "Fallback", "txbxContent"])
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "<br>", "cr": "<br>", "noBreakHyphen": "-"}
_MATHML = {"sSup": "msup", "sSub": "msub", "sSubSup": "msubsup", "f": "mfrac"}
_MATHML |= {"m": "mtable", "mr": "mtr", "eqArr": "mtable"}
# In the font Symbol, by the last two digits of the character's code.
_SYMBOLS = {"2D": "−", "61": "α", "62": "β", "6D": "µ", "A3": "≤", "B0": "°", "B1": "±"}
_SYMBOLS |= {"B3": "≥", "B4": "×", "B8": "÷", "B9": "≠", "BB": "≈"}


def read_word(data: bytes, limit: int, setting: str) -> Prose:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unusable("it is protected by a password, or is an old .doc; save it again as .docx")
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = archive.namelist()
    unpacked = sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml"))
    if unpacked > limit:
        raise Unusable(f"it unpacks to {unpacked:,} bytes ({setting})")
    try:
        main = next(filter(_MAIN_PART.fullmatch, names), "word/document.xml")
        body = _parsed(archive.read(main))
        styles, *notes = (
            _parsed(archive.read(name)) if name in names else Element("none") for name in _PARTS
        )
        writer = _Writer(styles)
        html = writer.blocks(body)
        # The note of a deleted sentence is still in its part.
        cited = [
            note for part in notes for note in part if (note.tag, note.get("id")) in writer.notes
        ]
        return titled(blocks_of(html + "".join(map(writer.blocks, cited))))
    except (LookupError, ValueError, SyntaxError, NotImplementedError) as error:
        raise Unusable(f"it is not a readable DOCX ({error})") from error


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


def _properties(element: Element, name: str) -> dict[str, str]:
    found = element.find(name)
    return {} if found is None else {child.tag: child.get("val", "1") for child in found}


def _is_on(properties: dict[str, str], *names: str) -> bool:
    return any(properties.get(name, "0") not in _OFF for name in names)


def _inside(element: Element, *tags: str) -> Iterator[Element]:
    """The nearest elements of these kinds, through form controls, fields and insertions."""
    is_prompt = element.tag == "sdt" and _is_on(_properties(element, "sdtPr"), "showingPlcHdr")
    for child in element:
        if child.tag in tags:
            yield child
        elif not (
            child.tag in _NOT_TEXT or child.tag.endswith("Pr") or (is_prompt and "r" in tags)
        ):
            yield from _inside(child, *tags)


class _Writer:
    def __init__(self, styles: Element) -> None:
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
            own = _properties(element, "pPr")
            carried += self._runs(element, own.get("pStyle"))
            if not _properties(element, "pPr/rPr").keys() & {"del", "moveFrom"}:
                tag = self._tag(own)
                boxes, self._boxes = self._boxes, []
                html += [f"<{tag}>{carried}</{tag}>", *map(self.blocks, boxes)]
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
                found = _properties(style, kind) | found
                style = self._styles.get(_properties(style, ".").get("basedOn", ""))
            self._inherited[name, kind] = found
        return self._inherited[name, kind]

    def _tag(self, own: dict[str, str]) -> str:
        name = own.get("pStyle", "")
        properties = self._style(name, "pPr") | own
        if name in self._styles:
            name = _properties(self._styles[name], ".").get("name", name)
        if name.lower().startswith("toc "):
            return "nav"
        heading = _HEADING_STYLE.fullmatch(name)
        level = int(heading[1] or 1) if heading else int(properties.get("outlineLvl", 9)) + 1
        return f"h{min(level, 6)}" if level < 10 else "li" if "numPr" in properties else "p"

    def _runs(self, paragraph: Element, style: str | None) -> str:
        runs = []
        for run in _inside(paragraph, "r", "oMath"):
            if run.tag == "oMath":
                runs.append(("math", _mathml(run)))
                continue
            own = _properties(run, "rPr")
            looks = self._style(style, "rPr") | self._style(own.get("rStyle"), "rPr") | own
            if not _is_on(looks, "strike", "dstrike", "vanish"):
                self._boxes += _inside(run, "txbxContent")
                marks = _inside(run, "footnoteReference", "endnoteReference")
                self.notes |= {(m.tag.removesuffix("Reference"), m.get("id")) for m in marks}
                script = looks.get("vertAlign", "baseline")[:3]
                tag = script if script in ("sup", "sub") else "b" if _is_on(looks, "b") else "span"
                runs.append((tag, "".join(map(_text, _inside(run, "t", "sym", *_CHARACTERS)))))
        return "".join(
            f"<{tag}>{''.join(text for _, text in same)}</{tag}>"
            for tag, same in itertools.groupby(runs, key=lambda run: run[0])
        )

    def _table(self, table: Element) -> str:
        rows = []
        # A merged cell is repeated in each row that it reaches.
        above: dict[int, str] = {}
        for row in _inside(table, "tr"):
            if "del" in (properties := _properties(row, "trPr")):
                continue
            tag = "th" if _is_on(properties, "tblHeader") else "td"
            column = min(int(properties.get("gridBefore", 0)), 100)
            cells = [f"<{tag}></{tag}>"] * column
            for cell in _inside(row, "tc"):
                if "cellDel" in (own := _properties(cell, "tcPr")):
                    continue
                if own.get("vMerge", "restart") == "restart" or column not in above:
                    above[column] = self.blocks(cell)
                span = int(own.get("gridSpan", 1))
                cells.append(f"<{tag} colspan={span}>{above[column]}</{tag}>")
                column += span
            rows.append(f"<tr>{''.join(cells)}</tr>")
        # Word says that every new table has a header, so only its denial is sure.
        look = next(table.iterfind("tblPr/tblLook"), Element("tblLook"))
        stated = look.get("firstRow", str(int(look.get("val", "20"), 16) & 0x20))
        hint = "none" if stated in _OFF else "likely"
        return f"<table role=table data-dream-header={hint}>{''.join(rows)}</table>"


def _text(element: Element) -> str:
    if element.tag == "sym":
        is_known = element.get("font") == "Symbol"
        return _SYMBOLS.get(element.get("char", "")[-2:].upper(), " ") if is_known else " "
    return _CHARACTERS.get(element.tag) or escape(element.text or "")


def _mathml(element: Element) -> str:
    """Word's equations have MathML's shape under other names."""
    if element.tag == "t":
        return f"<mtext>{_text(element)}</mtext>"
    own = _properties(element, f"{element.tag}Pr")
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
