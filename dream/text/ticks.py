"""Ticks and crosses as words, since a model reads a cross as if it were not there."""

import re

_YES, _NO = r"(?:[✅✔✓☑☒🗸]\ufe0f?|\[[xX]\])", r"(?:[❌✖✗✘❎☐🚫⛔]\ufe0f?|\[ \])"
# Alone in a cell, or after a label.
_VALUE = re.compile(rf"(?<=[:|]) *(?:({_YES})|{_NO}) *(?=$|[|;,.])")
_CROSS = re.compile(rf"^\W*?{_NO} *| *{_NO}(?=\W*$)")
_ANY = re.compile(rf" *(?:{_YES}|{_NO}) *")
_NEGATED = re.compile(
    r"(?i)\b(?:no|not|never|none|cannot|without|un(?:available|supported))\b|n['’]t\b"
)


def with_ticks_as_words(line: str, end: str = "") -> str:
    """A line that has any is given this `end`, lest it run on into the next."""
    if not _ANY.search(line):
        return line
    line = _VALUE.sub(lambda value: " yes" if value[1] else " no", line)
    rest = _ANY.sub(" ", _CROSS.sub("", line)).strip()
    if not rest:
        return "No" if _CROSS.search(line) else "Yes"
    rest += end * rest[-1].isalnum()
    return f"Not {rest}" if _CROSS.search(line) and not _NEGATED.search(rest) else rest
