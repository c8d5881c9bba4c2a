"""A Word document as its reader sees it. Needs the `documents` extra."""

from typing import Any

from docx.oxml.ns import qn
from lxml import etree

# python-docx passes over all text inside these: tracked insertions, form controls, fields and more.
_WRAPPERS = "ins moveTo sdt sdtContent fldSimple smartTag customXml dir bdo"
# Tracked deletions, and the prompts of form controls that nobody filled in.
_NOT_TEXT = ".//w:del | .//w:moveFrom | .//w:sdt[w:sdtPr/w:showingPlcHdr]/w:sdtContent//w:r"


def expose_text(document: Any) -> None:
    """Accept tracked changes, and leave every run of text where python-docx looks for it."""
    body = document.element.body
    for element in body.xpath(_NOT_TEXT):
        element.getparent().remove(element)
    etree.strip_tags(body, *(qn(f"w:{name}") for name in _WRAPPERS.split()))


def cell_text(cell: Any) -> str:
    """With that of the tables inside it."""
    paragraphs = cell._tc.xpath(".//w:p[not(ancestor::w:txbxContent)]")
    return " ".join(paragraph.text for paragraph in paragraphs).strip()
