"""The abbreviations that a text defines, as in "sudden infant death syndrome (SIDS)".

The rule is Schwartz and Hearst's (2003): the short form's letters occur in order in the words
before it, and its first letter starts one of them.
"""

import re

from dream.text.words import STOP_WORDS

_BRACKETED = re.compile(r"\((?=[\w-]*[A-Z])([^\W_][\w-]{1,9})(?:[;,][^()]*)?\)")
_MOST_CHARACTERS = 150


def definitions(text: str) -> dict[str, str]:
    """Each short form, with the first long form that `text` gives it."""
    found: dict[str, str] = {}
    for short in _BRACKETED.finditer(text):
        before = text[max(0, short.start() - _MOST_CHARACTERS) : short.start()]
        long = _long_form(short[1], before.rpartition("\t")[2].lower().split())
        if long and short[1].lower() not in STOP_WORDS:
            found.setdefault(short[1], long)
    return found


def _long_form(short: str, before: list[str]) -> str | None:
    first, *others = (letter for letter in short.lower() if letter.isalnum())
    text = " ".join(before[-min(len(short) + 5, 2 * len(short)) :])
    end = len(text)
    for letter in reversed(others):
        if (end := text.rfind(letter, 0, end)) < 0:
            return None
    starts = [word.start() for word in re.finditer(rf"\b{first}", text[:end])]
    return text[starts[-1] :] if starts and others else None
