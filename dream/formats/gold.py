"""Labels, gold evidence and marked words, as a claims file spells them."""

import functools
import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from dream.labels import read_gold_label
from dream.text.words import fold

_LARGEST_LINE = 2**31 - 1


@functools.lru_cache(maxsize=256)
def _read_spelling(spelling: str) -> str | None:
    return read_gold_label(fold(spelling))


def gold_label(value: object) -> str | None:
    return _read_spelling(str(value)) if isinstance(value, str | bool) else None


def gold_evidence(value: Any) -> list[list[tuple[str, int]]] | None:
    """The sets of (page, line) in a value of FEVER's shape, or None for any other value.

    FEVER lists sets of `[annotation id, evidence id, page, line]`, with a null page for a claim
    that cannot be verified. In a spreadsheet the same is written as JSON.
    """
    try:
        if isinstance(value, str) and value.startswith("["):
            value = from_json(value)
        if type(value) is not list:
            return None
        sets = []
        for members in value:
            sentences = []
            for member in members:
                if type(member) is not list:
                    return None
                _, _, page, line = member
                if page is None:
                    continue
                if type(page) is not str or abs(line := int(line)) > _LARGEST_LINE:
                    return None
                sentences.append((page, line))
            if sentences:
                sets.append(sentences)
    except (TypeError, ValueError, OverflowError):
        return None
    return sets


def gold_marks(value: Any, claim: str) -> list[list[int]] | None:
    """Spans of `claim.strip()`, or None if `value` marks nothing that `claim` has.

    It is a list of `[start, end]`, of `{start, end}` or of the wrong words; such a list as JSON;
    or the wrong words themselves, with semicolons between those that stand apart.
    """
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError):
            value = from_json(value)
    elif type(value) in (str, int, float):
        value = [text for text in map(str.strip, str(value).split(";")) if text] or None
    if type(value) is not list:
        return None
    shift, length, spans = len(claim) - len(claim.lstrip()), len(claim.strip()), []
    for mark in value:
        match mark:
            case [int(start), int(end)] | {"start": int(start), "end": int(end)}:
                pass
            case str() if found := re.search(rf"(?<!\w){re.escape(mark)}(?!\w)", claim):
                start, end = found.span()
            case _:
                return None
        if not 0 <= start < end <= len(claim):
            return None
        spans.append([max(start - shift, 0), min(end - shift, length)])
    return spans
