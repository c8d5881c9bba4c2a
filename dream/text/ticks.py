"""Ticks and crosses as words, since a model reads a cross as if it were not there."""

import re

_YES, _NO = r"(?:[✅✔✓☑☒🗸]\ufe0f?|\[[xX]\])", r"(?:[❌✖✗✘❎☐🚫⛔]\ufe0f?|\[ \])"
# Alone in a cell, or after a label.
_VALUE = re.compile(rf"(?<=[:|]) *(?:({_YES})|{_NO}) *(?=$|[|;,.])")
_CROSS = re.compile(rf"^\W*?{_NO}|{_NO}(?=[\s.!]*$)")
_ANY = re.compile(rf"({_YES})|{_NO}")
_REPEATED = re.compile(rf"({_YES}|{_NO})\1+")
_NEGATED = re.compile(
    r"(?i)\b(?:no|not|never|none|cannot|without|un(?:available|supported))\b|n['’]t\b"
)


def with_ticks_as_words(line: str, end: str = "") -> str:
    """A line that has any is given this `end`, lest it run on into the next."""
    if not _ANY.search(line):
        return line
    line = _REPEATED.sub(r"\1", line)
    line = _VALUE.sub(lambda value: " yes" if value[1] else " no", line)
    first, *later = _ANY.split(line)
    if len(later) > 2 and first.strip()[-1:].isalnum() and not later[-1].strip(" .!"):
        # Each follows what it is said of.
        line = _ANY.sub(lambda mark: ": yes;" if mark[1] else ": no;", line)
        line = re.sub(r";(?=\s*(?:[,;.!]|$))| (?=: )", "", line)
    rest = " ".join(_ANY.sub(_within_the_line, _CROSS.sub("", line)).split())
    if not rest:
        return "No" if _CROSS.search(line) else "Yes"
    rest += end * rest[-1].isalnum()
    is_negated = _NEGATED.search(_ANY.split(_CROSS.sub("", line))[0])
    return f"Not {rest}" if _CROSS.search(line) and not is_negated else rest


def _within_the_line(mark: re.Match[str]) -> str:
    """A cross needs no word where the words after it say no already."""
    following = _ANY.search(mark.string, mark.end())
    beside = mark.string[mark.end() : following and following.start()]
    return " " if mark[1] or _NEGATED.search(beside) else " no "
