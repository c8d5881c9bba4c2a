"""FEVER's spelling of pages and sentences, and the clean text behind it."""

import re
import unicodedata
from collections.abc import Iterable

from dream.formats.document import Document, Sentence

_ESCAPES = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
    "-COLON-": ":",
}
_ESCAPE = re.compile("|".join(_ESCAPES))

# Square brackets around phonetic letters or left-over template arguments, with the words that
# announce them: "Spanish pronunciation : [ ... ]", "pronounced [ ... ]", "French : [ ... ]".
_PRONUNCIATION = re.compile(
    r"(?:(?<=[(;,] )(?:[A-Za-z]+ ){0,3}(?:pronunciation (?:: )?|: )|\bpronounced )?"
    r"\[ (?:(?=[^\[\]]*[\u0250-\u02ff\u0329\u032f\u0361ŋθð=])[^\[\]]*|[ ,;-]*)\]"
)
_STRAY_SEPARATORS = re.compile(r"(?<=\()[ ,;:]+|(?<![ ,;:])[ ,;:]+(?=\))|(?<=[,;])(?: +[,;])+")
_SINGLE_QUOTED = re.compile(r"(?<!\S)` ([^`]+?) '(?!\S)")
_SPACE_INSIDE = re.compile(r" (?=[,;:!?%)\]}]|\.(?!\w)|'(?:s|m|d|re|ve|ll)?(?!\w)|n't\b)")
_SPACE_AFTER_OPENER = re.compile(r"(?<=[(\[{]) |(?<=[$£€#]) (?=\d)")
_NUMBER_RANGE = re.compile(r"(?<!\S)(\(?\d+) -- (?=\d+(?![\w ])|\d+ [a-z]|\d{2} (?!\w+ \d))")

# Line numbers are stored in 32 bits.
_MOST_DIGITS = 9


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], text) if "-" in text else text


def same_page_key(page_id: str) -> str:
    """A page's id in the one Unicode form that joins use: NFD, as in FEVER's gold evidence."""
    return unicodedata.normalize("NFD", page_id)


def clean_title(page_id: str) -> str:
    """`Savages_-LRB-2012_film-RRB-` as people write it: `Savages (2012 film)`."""
    return unicodedata.normalize("NFC", _unescape(page_id).replace("_", " ").strip())


def clean_text(tokenised: str) -> str:
    """A sentence of the dump with its tokenisation undone and its pronunciation guides dropped."""
    text = _unescape(tokenised)
    if "[" in text:
        text = _PRONUNCIATION.sub("", text)
    if "(" in text:
        text = _STRAY_SEPARATORS.sub("", text).replace("()", "")
    text = " ".join(text.split())
    if "`" in text or "''" in text:
        text = text.replace("`` ", '"').replace(" ''", '"').replace("``", '"').replace("''", '"')
        text = _SINGLE_QUOTED.sub(r"'\1'", text).replace(" ` ", " '")
    text = _SPACE_AFTER_OPENER.sub("", _SPACE_INSIDE.sub("", text))
    if "--" in text:
        text = _NUMBER_RANGE.sub(r"\1–", text).replace(" -- ", " – ")
    return unicodedata.normalize("NFC", text)


def sentences(document: Document) -> list[Sentence]:
    """The sentences of a document that are not empty, under the numbers that it states."""
    found: dict[int, Sentence] = {}
    for line in document.lines.split("\n"):
        number, _, rest = line.partition("\t")
        # A stray newline in the dump leaves a fragment with no number, or with a year for one.
        if not (rest and number.isdecimal() and len(number) <= _MOST_DIGITS):
            continue
        text, *pairs = rest.split("\t")
        text = clean_text(text) if document.escaped else text.strip()
        if text and (at := int(number)) not in found:
            place = document.places and document.places_of(at, at)
            _, heading, page = place[0] if place else (at, None, None)
            found[at] = Sentence(at, text, _link_titles(pairs[1::2]), heading, page)
    return list(found.values())


def numbered_lines(texts: Iterable[str]) -> str:
    """`Document.lines` for sentences that hold no tab and no newline."""
    return "\n".join([f"{number}\t{text}" for number, text in enumerate(texts)])


def _link_titles(targets: list[str]) -> tuple[str, ...]:
    if not targets:
        return ()
    titles = (clean_title(target.partition("#")[0]) for target in targets)
    return tuple(dict.fromkeys(title for title in titles if title))
