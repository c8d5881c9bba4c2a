"""Tells English from other languages."""

import re

from dream.text.words import STOP_WORDS

_WORD = re.compile(r"[^\W\d_]+")
# Other languages have these too, so they say nothing.
_SHARED = "a all also am an as at be by do for had her i in is me my no of on once over s so to was"
_ENGLISH_WORDS = STOP_WORDS - set(_SHARED.split())
_ENGLISH_PHRASE = re.compile(r" (?:(?:is|was) an? |[a-z]{3,}ed (?:in|by|on|at|as|to|for) )")

# By how much another language's log-likelihood must exceed that of English. An English claim
# that is mostly foreign names comes to about 20. Chosen by judgement.
_MARGIN = 25.0
_CHARACTERS_READ = 1000


def is_english(text: str) -> bool:
    """False only on good evidence, or where there are no words at all."""
    text = text[:_CHARACTERS_READ]
    words = _WORD.findall(text)
    if not words:
        return False
    if not _ENGLISH_WORDS.isdisjoint(words) or _ENGLISH_PHRASE.search(text):
        return True
    # Its tables take a second to load, and most claims never get this far.
    import py3langid

    scores = dict(py3langid.rank(text))
    return max(scores.values()) - scores["en"] < _MARGIN
