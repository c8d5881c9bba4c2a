"""Tells English from other languages. The numbers were chosen by judgement."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from dream.text.evidence import row_cells
from dream.text.words import STOP_WORDS

_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0dff])+")
# Other languages have these too, so they say nothing.
_SHARED = "a all also am an as at be by do for had her i in is me my no of on once over s so to was"
_ENGLISH_WORDS = STOP_WORDS - {*_SHARED.split(), "but", "has", "he", "or", "will"}
_ENGLISH_PHRASE = re.compile(r" (?:(?:is|was) an? |[a-z]{3,}ed (?:in|by|on|at|as|to|for) )")
# Of the words without a capital. A quoted title gives another language a few.
_ENGLISH_SHARE = 0.1
# By how much another language's log-likelihood must exceed that of English: in all of a text,
# where foreign names alone come to about 20, or in its words without a capital.
_MARGIN, _MARGIN_WITHOUT_NAMES = 25.0, 12.0
_CHARACTERS_READ = 1000
_STOPS = tuple(".!?。।")


def is_foreign(row: Mapping[str, Any]) -> bool:
    """Whether its statement or its evidence is not English. Titles and tables may be all names."""
    statement, texts = row["statement"] or "", [each["text"] for each in row["evidence"] or ()]
    prose = [text for text in texts if text.endswith(_STOPS) and not row_cells(text)]
    if not is_english(" ".join(prose)):
        return True
    if is_english(statement):
        return False
    # Words that English prose or a table has too, such as a dish's name, are borrowed.
    shared = set(_WORD.findall(" ".join(texts).lower()))
    own = _WORD.sub(lambda word: "" if word[0].lower() in shared else word[0], statement)
    return not is_english(own)


@functools.lru_cache(1 << 12)
def is_english(text: str) -> bool:
    """False only on good evidence."""
    text = text[:_CHARACTERS_READ]
    words = _WORD.findall(text)
    common = [word for word in words if not word[0].isupper()]
    signs = sum(word in _ENGLISH_WORDS for word in common) + len(_ENGLISH_PHRASE.findall(text))
    if not words or signs > _ENGLISH_SHARE * len(common):
        return True
    return _lead(text) < _MARGIN and _lead(f" {' '.join(common)} ") < _MARGIN_WITHOUT_NAMES


def _lead(text: str) -> float:
    # Its tables take a second to load, and most claims never get this far.
    import py3langid

    scores = dict(py3langid.rank(text))
    return float(max(scores.values()) - scores["en"])
