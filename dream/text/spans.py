"""Words with their places in a text, and how two texts compare by them."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from dream.text.words import STOP_WORDS, fold, stem

# [start, end] in characters.
Span = list[int]

NEGATIONS = frozenset({"no", "nor", "not", "never", "cannot", "none", "without"})
# Retrieval ignores these, but they can be all that is wrong with a claim.
_TELLING = NEGATIONS | {"after", "all", "before", "more", "most", "only", "over", "under"}
_WORD = re.compile(r"\d+(?:[.,]\d+)+|(?:[^\W_]|[\u0300-\u036f])+(?:['’]t\b)?")
_PIECE = re.compile(r"\w+|\W")


class Word(NamedTuple):
    start: int
    end: int
    folded: str
    # The same for "Stars" and "starred". Empty for a word like "the", which says nothing alone.
    stem: str


def words(text: str) -> list[Word]:
    found = ((match, fold(match[0])) for match in _WORD.finditer(text))
    return [Word(*match.span(), folded, _meaning(folded)) for match, folded in found]


def stems(*texts: str | None) -> set[str]:
    return {word.stem for text in texts for word in words(text or "") if word.stem}


def _meaning(word: str) -> str:
    if word in NEGATIONS or word.endswith(("n't", "n’t")):
        return "not"
    if word in STOP_WORDS and word not in _TELLING:
        return ""
    return stem(word.replace(",", ""))


def overlaps(span: Sequence[int], others: Iterable[Span]) -> bool:
    return any(span[0] < end and start < span[1] for start, end in others)


def moved(spans: Sequence[Span], source: str, target: str) -> list[Span]:
    """Where `spans` of `source` stand in `target`, a rewording of it. A replaced word's span goes
    to what replaced it."""
    if source == target or not spans:
        return list(spans)
    old, new = (list(_PIECE.finditer(text)) for text in (source, target))
    matcher = SequenceMatcher(None, [piece[0] for piece in old], [piece[0] for piece in new])
    found: list[Span] = []
    for change, first, last, new_first, new_last in matcher.get_opcodes():
        if change not in ("equal", "replace"):
            continue
        start, end = old[first].start(), old[last - 1].end()
        new_start, new_end = new[new_first].start(), new[new_last - 1].end()
        if change == "equal":
            shift = new_start - start
            found += [[max(a, start) + shift, min(b, end) + shift] for a, b in spans]
        elif overlaps([start, end], spans):
            found.append([new_start, new_end])
    return merged(found, len(target))


def merged(spans: Iterable[Sequence[int]], length: int) -> list[Span]:
    """In order, within a text of `length`, and with none that is empty or touches another."""
    kept: list[Span] = []
    for start, end in sorted((max(span[0], 0), min(span[1], length)) for span in spans):
        if start >= end:
            continue
        if kept and start <= kept[-1][1]:
            kept[-1][1] = max(kept[-1][1], end)
        else:
            kept.append([start, end])
    return kept
