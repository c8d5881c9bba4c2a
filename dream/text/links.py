"""Sentences that change what another one means: its exceptions, and definitions of its terms."""

import re

PROVISO = re.compile(r"\b(?:except|unless|provided|notwithstanding|however|but)\b", re.IGNORECASE)
_EXCEPTION = re.compile(
    rf"(?i)^(?:\S{{1,6}}[\d.)] )?{PROVISO.pattern}|\b(?:not appl(?:y|icable)|exempt|exceptions?)\b"
)
_TERM = r"(?!The\b|This\b|That\b|It\b)[A-Z][\w-]+(?: [A-Za-z][\w-]+){0,2}?"
_DEFINITION = re.compile(
    rf"""\((?:[\w,]+ ){{0,5}}["“]({_TERM})s?["”]\)"""
    rf"""|(?:["“]|^(?:\S{{1,6}}[\d.)] )?(?:An? |The )?)({_TERM})s?["”]?:? (?:shall )?"""
    r"(?:means?|refers? to|(?<=[\"”] )(?:is|are|includes?))\b"
)


def is_exception(sentence: str) -> bool:
    """Whether it may take back part of the sentence before it."""
    return bool(_EXCEPTION.search(sentence))


def defined_term(sentence: str) -> str | None:
    """As in `"Staff" means ...` and `... (the "Staff")`. It has no plural ending."""
    found = _DEFINITION.search(sentence)
    return found and (found[1] or found[2]).removesuffix("s")
