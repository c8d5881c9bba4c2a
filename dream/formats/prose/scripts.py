"""Raised and lowered text on one line, such that no number turns into another."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_MARK = re.compile(r"[*†‡§¶]+|\[.{1,30}\]")
_NOTE_NUMBERS = re.compile(r"\(?(?:\d{1,3}(?: ?[,–-] ?\d{1,3})*|[a-z])\)?")
# A number that is raised after a word or a pause is a footnote's, unless the word is a unit.
_BEFORE_A_NOTE = re.compile(r"(?:[.,;:!?”\"%]|[^\W\d_]{4}\)?)$")
_BEFORE_A_KNOWN_NOTE = re.compile(r"\d\d(?<!\b10)$|[^\W\d]{3}$")
_UNIT = re.compile(r"(?:met(?:re|er)|mile|inch|inche|feet|foot|yard|second|hour|year)s?$")
_ENDING = re.compile(r"st|nd|rd|th|TM|SM|[™®©°º]|[+-]?")
_PRICE = re.compile(r"[$€£] ?[\d,]+$")
_SIMPLE = re.compile(r"[-−–+]?(?:[\d.]+|[^\W\d]+)|\(.*\)")
_NOTE_LINKS = (
    "sup:has(a[href*='#']), a[href*='#']:has(sup), sup.reference, sup[class*=footnote],"
    "[role=doc-noteref], [role=doc-backlink], a.footnote-ref, a.footnote-backref, a.headerlink"
)
_NOTE_LABEL = re.compile(r"\W*(?:\w+ )?\w{0,4}\W*")
_ALIGNED = re.compile(r"vertical-align\s*:\s*(sup|sub)")


def drop_note_marks(tree: LexborHTMLParser) -> None:
    """Those that link to their note, or whose note opens with the same raised number."""
    for span in tree.css("span[style*=vertical-align]"):
        if aligned := _ALIGNED.search(span.attrs.sget("style")):
            script = tree.create_node(aligned[1])
            script.insert_child(span.text())
            span.replace_with(script)
    marks = [mark for mark in tree.css(_NOTE_LINKS) if _NOTE_LABEL.fullmatch(mark.text()[:40])]
    scripts = [(node, node.text().strip(), _before(node)) for node in tree.css("sup, a[href^='#']")]
    notes = {text for node, text, before in scripts if node.tag == "sup" and not before}
    for node, text, before in scripts:
        if node.tag == "sup":
            marks += [node] if text in notes and _BEFORE_A_KNOWN_NOTE.search(before) else []
        elif text.startswith("[") or before[-1:].strip():
            marks += [node] if _NOTE_NUMBERS.fullmatch(text.strip("[]")) else []
    for mark in marks:
        mark.decompose(recursive=False)


def _before(node: LexborNode) -> str:
    """The end of the text before it, and nothing where it opens its element."""
    text = node.prev.text()[-20:] if node.prev else ""
    return text if text.strip() or (node.prev and node.prev.prev) else ""


def raised(before: str, text: str) -> str:
    """What to write after `before` for the superscript `text`: `^6`, `nd`, or nothing."""
    words = text.strip()
    if _MARK.fullmatch(words):
        return ""
    if not before[-1:].strip() or _ENDING.fullmatch(words) or " " in words.replace(", ", ""):
        is_power = before[-1:].isdigit() and any(map(str.isdigit, words))
        return f"^{bracketed(words)}" if is_power else text
    if (
        _NOTE_NUMBERS.fullmatch(words)
        and _BEFORE_A_NOTE.search(before)
        and not _UNIT.search(before)
    ):
        return ""
    if _PRICE.search(before) and len(words) == 2 and words.isdigit():
        return f".{text}"
    return f"^{bracketed(words)}{text[len(text.rstrip()) :]}"


def lowered(before: str, text: str) -> str:
    """`CO2` is how people type it, but `101` to the base 2 is not `1012`."""
    return f"_{text}" if before[-1:].isdigit() and text[:1].isdigit() else text


def bracketed(term: str) -> str:
    return term if _SIMPLE.fullmatch(term) else f"({term})"
