"""Raised and lowered text on one line, such that no number turns into another."""

import re

_MARK = re.compile(r"[*†‡§¶]+|\[.{1,30}\]")
_NOTE_NUMBERS = re.compile(r"\(?(?:\d{1,3}(?: ?[,–-] ?\d{1,3})*|[a-z])\)?")
# A number that is raised after a word or a pause is a footnote's, unless the word is a unit.
_BEFORE_A_NOTE = re.compile(r"(?:[.,;:!?”\"%]|[^\W\d_]{4}\)?)$")
_UNIT = re.compile(r"(?:met(?:re|er)|mile|inch|inche|feet|foot|yard|second|hour|year)s?$")
_ENDING = re.compile(r"st|nd|rd|th|TM|SM|[™®©°º]|[+-]?")
_PRICE = re.compile(r"[$€£] ?[\d,]+$")
_SIMPLE = re.compile(r"[-−–+]?(?:[\d.]+|[^\W\d]+)|\(.*\)")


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
