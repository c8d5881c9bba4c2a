"""Labels and gold evidence, as a claims file spells them."""

import functools
from typing import Any

from pydantic_core import from_json

from dream.labels import read_gold_label
from dream.text import fold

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
