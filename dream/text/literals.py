"""What a reader would copy letter for letter: links, addresses, phone numbers, ids and code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_KINDS = {
    "code": r"(?<!`)`(?P<inside>[^`\n]+)`",
    "address": r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    # Without its scheme, a site is known by a usual ending or by a path.
    "link": r"(?:(?i:https?://|www\.)|(?<![\w.@-])(?:(?:[a-z][a-z\d-]+\.){1,4}"
    r"(?:(?:com|org|net|io|gov|edu|co\.[a-z]{2})\b|[a-z]{2,}(?=/[a-z]))|[A-Z][\w-]+\.com(?=/\w)))"
    r"(?:[^\s<>()\[\]\"'`*]|\([\w-]*\))*(?<![.,;:!?])",
    # Seven digits or more in groups, which no date, range or amount has.
    "phone": r"(?<![\w.,$€£/-])(?!\d{4}[-.]\d\d[-.]\d\d\b|\d\d?[-.]\d\d?[-.]\d{4}"
    r"|[12]\d{3}[- ][12]\d{3}|\d+\.\d\d?-\d+\.\d"
    r"|\d\d?-\d\d? \d{4}\b|\d+-\d*00\b|[1-9]\d{0,2}(?: 000)+\b)(?=(?:[-+(). ]{0,2}\d){7})"
    r"(?:\+\d{7,}|\d{10,}(?<!000)|\+?\(?\d{1,5}\)?(?:[-. ]\(?\d{1,8}\)?){2,5}"
    r"|\(?\d{3,5}\)?[- ]\d{4,8})(?![\w%]|[.,]\d)",
    # Capitals and digits together. A figure's unit is in lower case, or short and at its end.
    "id": r"(?<![\w-])(?![\d.,]+-?[A-Z]{1,3}\b|(?:FY|[QH]\d)-?(?:19|20)\d\d\b)(?=[\w-]{5})"
    r"(?=(?:[A-Z-]*\d){3}|[A-Z]{4,}\d\d)(?:(?=[\d-]*[A-Z])|(?<=#))"
    r"[A-Z\d]+(?:-[A-Z\d]+)*(?![\w]|[.,]\d)",
}
_LITERAL = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
_CODE_WORD = re.compile(r"-{0,2}\w+(?:[-./]\w+)*")
_SCHEME = re.compile(r"(?i)^(?:https?://)?(?:www\.)?")
# Typeset text has these, in a number that must not break across lines.
_HYPHENS = str.maketrans("\u2010\u2011\u2012", "---")
_GAPS = _HYPHENS | str.maketrans("\u2013\u00a0\u202f", "-  ")


class Literal(NamedTuple):
    kind: str
    start: int
    end: int
    text: str


def literals(text: str) -> Iterator[Literal]:
    for found in _LITERAL.finditer(text.translate(_HYPHENS)):
        group = "inside" if found["inside"] else str(found.lastgroup)
        yield Literal(str(found.lastgroup), *found.span(group), found[group])


def code_words(code: str, at: int = 0) -> list[Literal]:
    """Its names, flags and values. A passage may give them in prose."""
    return [Literal("code", at + w.start(), at + w.end(), w[0]) for w in _CODE_WORD.finditer(code)]


def is_held(literal: Literal, source: str) -> bool:
    """Whole, but in any spelling that leads to the same place."""
    source = source.translate(_HYPHENS if literal.kind == "code" else _GAPS)
    if literal.kind == "phone":
        digits = re.sub(r"\D", "", literal.text).lstrip("0")
        runs = (re.sub(r"\D", "", run) for run in re.findall(r"\d[\d ().-]{5,}\d", source))
        # Either may lack the country's code.
        return any(
            digits in run or (len(run) > 7 and digits.endswith(run.lstrip("0") or "-"))
            for run in runs
        )
    text = _SCHEME.sub("", literal.text).rstrip("/") if literal.kind == "link" else literal.text
    if literal.kind == "id":
        return bool(
            re.search(rf"(?i)(?<![^\W_]){'[- ]?'.join(text.replace('-', ''))}(?![^\W_])", source)
        )
    is_site = literal.kind == "link" and "/" not in text
    before = r"(?<![\w.-])(?:www\.)?" if literal.kind != "code" else r"(?<![\w-])"
    after = r"(?![\w-]|\.\w)" if is_site or literal.kind == "code" else r"(?![\w-]|[./]\w)"
    return bool(
        re.search(before + re.escape(text) + after, source.replace("\\/", "/"), re.IGNORECASE)
    )
