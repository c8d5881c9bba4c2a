"""Finds the names of pages inside a text.

A page's name is its title less any closing parenthetical, without case, accents or punctuation.
The strengths and discounts were chosen by judgement, watching recall on the claims that
benchmarks/accuracy/evidence_recall.py sets aside.
"""

import re
import string
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz
from xxhash import xxh3_64_intdigest

from dream.text.words import STOP_WORDS, content_words, fold, words

QUALIFIED = " ("

_MOST_WORDS = 14
_MOST_CHARACTERS = 300
_TOKEN = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+")
_NUMBER = re.compile(r"\d+(st|nd|rd|th|s)?")
_ARTICLES = ("the", "a", "an")
# Shorter names have too many neighbours for a misspelling to be told from another name.
_SHORTEST_MISSPELLING = 6


def split_title(title: str) -> tuple[str, str]:
    """`Savages (2012 film)` as `Savages` and `2012 film`."""
    if title.endswith(")") and (start := title.rfind(" (")) > 0:
        return title[:start], title[start + 2 : -1]
    return title, ""


def name_of(title: str) -> str:
    return title_key(title).removesuffix(QUALIFIED)


def title_key(title: str) -> str:
    """The term under which a page is filed: its name, marked if the title has a parenthetical."""
    name, parenthetical = split_title(title)
    return " ".join(words(name))[:_MOST_CHARACTERS] + (QUALIFIED if parenthetical else "")


def namesakes_ahead(titles: Iterable[str]) -> Iterator[int]:
    """For each title of a ranking, how many before it have its name."""
    seen: Counter[str] = Counter()
    for name in map(name_of, titles):
        yield seen[name]
        seen[name] += 1


def key_hash(key: str) -> int:
    """A hash of the name, whose lowest bit is the key's mark."""
    name = key.removesuffix(QUALIFIED)
    return xxh3_64_intdigest(name.encode()) & ~1 | (name != key)


class NameTable:
    """Tells which names exist. The sorted hashes are mapped, so a machine's workers share them."""

    def __init__(self, file: Path) -> None:
        self._hashes = np.asarray(np.load(file, mmap_mode="r"))

    def known(self, names: Sequence[str]) -> list[int]:
        """The positions in `names` of those that some page has, with a parenthetical or without."""
        hashes = np.fromiter(map(xxh3_64_intdigest, map(str.encode, names)), np.uint64) >> 1
        return np.flatnonzero(self._at_or_after(hashes << 1) >> 1 == hashes).tolist()

    def has(self, key: str) -> bool:
        wanted = np.uint64(key_hash(key))
        return self._at_or_after(wanted) == wanted

    def _at_or_after(self, hashes: np.ndarray) -> np.ndarray:
        return self._hashes.take(self._hashes.searchsorted(hashes), mode="clip")


class Mention(NamedTuple):
    """Words `start` to `end` of a text, which spell `name` or nearly do."""

    name: str
    start: int
    end: int
    # As the text has them.
    spelling: str
    # The parenthetical that follows them in the text.
    qualifier: str
    # How likely the text means a page of this name, from 0 to 1.
    strength: float


def find_mentions(text: str, names: NameTable, *, tolerant: bool = True) -> list[Mention]:
    """The names in `text`, strongest first.

    Names in lower case, bare numbers and stop words, and names inside longer ones are weak.
    `tolerant` also tries a missing article and, for capitalised words, one-letter slips.
    """
    tokens = list(_TOKEN.finditer(text))
    folded = [fold(token[0]) for token in tokens]
    capital = [not token[0][0].islower() for token in tokens]
    spans = [
        (" ".join(folded[start:end]), start, end, 1.0)
        for start in range(len(tokens))
        for end in range(start + 1, min(start + _MOST_WORDS, len(tokens)) + 1)
        if capital[start] or (end - start <= 4 and folded[end - 1] not in STOP_WORDS)
    ]
    spans += [
        (variant, start, end, 0.85)
        for name, start, end, _ in spans
        if end - start <= 5 and folded[end - 1] not in STOP_WORDS
        for variant in _variants(name, tolerant and capital[start])
    ]
    found = [spans[position] for position in names.known([span[0] for span in spans])]
    if tolerant:
        for start, end in _unexplained_runs(capital, folded, found):
            near = _one_edit_away(" ".join(folded[start:end]))
            found += [(near[position], start, end, 0.8) for position in names.known(near)[:3]]

    mentions: dict[str, Mention] = {}
    for name, start, end, strength in found:
        after = re.match(r"[^\w(]{0,3}\(([^()]+)\)", text[tokens[end - 1].end() :])
        qualifier = after[1] if after else ""
        if not qualifier and all(map(_is_filler, folded[start:end])):
            named = end - start > 1 and all(capital[start:end])
            strength *= 0.7 if named else 0.5 if folded[start].isdigit() and not start else 0.1
        if not capital[start]:
            strength *= 0.3 if end - start == 1 else 0.5
        if any(_is_inside(start, end, other[1], other[2], folded) for other in found):
            strength *= 0.45
        if not all(word in _ARTICLES for word in folded[:start]):
            strength *= 0.8  # a claim usually opens with its subject
        if name not in mentions or strength > mentions[name].strength:
            spelling = text[tokens[start].start() : tokens[end - 1].end()]
            mentions[name] = Mention(name, start, end, spelling, qualifier, strength)
    return sorted(mentions.values(), key=lambda m: (-m.strength, m.start - m.end, m.start, m.name))


def title_match(title: str, mention: Mention, text_words: frozenset[str]) -> float:
    """How well a mention of a page's name picks out that page, from 0 to 1."""
    name, parenthetical = split_title(title)
    match = mention.strength
    if name[1:] != mention.spelling[1:] and fold(name) == fold(mention.spelling):
        match *= 0.9
    qualifiers = set(words(parenthetical))
    if mention.qualifier and qualifiers == set(words(mention.qualifier)):
        return match
    if qualifiers:
        match *= 0.75 + 0.2 * len(qualifiers & text_words) / len(qualifiers)
    return (
        match * (0.6 if mention.qualifier else 1.0) * (0.3 if "disambiguation" in qualifiers else 1)
    )


def partial_match(title: str, text: str, capitalised: frozenset[str]) -> float:
    """For a title that `text` does not spell out: a surname alone, or a misspelling."""
    name = content_words(split_title(title)[0])
    shared = len(capitalised.intersection(name))
    if not shared:
        return 0.0
    spelled = " ".join(name)
    if len(spelled) >= 10 and fuzz.partial_ratio(spelled, text, score_cutoff=90):
        return 0.6
    return 0.5 * shared / len(name)


def is_keyword_match(title: str, mention: Mention) -> bool:
    """NSMN's rule: the first letter's case counts, and bare numbers and stop words never match."""
    if all(map(_is_filler, mention.name.split())) and " " not in mention.name:
        return False
    return title[:1] == mention.spelling[:1]


def capitalised_words(text: str) -> list[str]:
    found = (fold(token) for token in _TOKEN.findall(text) if token[0].isupper())
    return [word for word in dict.fromkeys(found) if word not in STOP_WORDS]


def _is_filler(word: str) -> bool:
    return word in STOP_WORDS or bool(_NUMBER.fullmatch(word))


def _is_inside(start: int, end: int, outer_start: int, outer_end: int, folded: list[str]) -> bool:
    """Whether a longer name covers these words, by more than a leading article."""
    if outer_start == start - 1 and folded[outer_start] in _ARTICLES:
        outer_start = start
    return outer_start <= start and end <= outer_end and outer_end - outer_start > end - start


def _variants(name: str, with_article: bool) -> Iterator[str]:
    if name.endswith("s") and len(name) > 3:
        yield name[:-1]
        if name.endswith("es"):
            yield name[:-3] + "y" if name.endswith("ies") else name[:-2]
    if with_article:
        yield f"the {name}"
        yield f"{name}s"


def _unexplained_runs(
    capital: list[bool], folded: list[str], found: list[tuple[str, int, int, float]]
) -> Iterator[tuple[int, int]]:
    """Runs of capitalised words that no known name covers."""
    pattern = "".join(
        "C" if is_capital and not _is_filler(word) else " "
        for is_capital, word in zip(capital, folded, strict=True)
    )
    for run in re.finditer("C+", pattern):
        start, end = run.span()
        covered = any(first <= start and end <= last for _, first, last, _ in found)
        if not covered and _SHORTEST_MISSPELLING <= sum(map(len, folded[start:end])) <= 30:
            yield start, end


def _one_edit_away(name: str) -> list[str]:
    cuts = [(name[:position], name[position:]) for position in range(1, len(name) + 1)]
    edits = [head + tail[1:] for head, tail in cuts]
    edits += [head + tail[1::-1] + tail[2:] for head, tail in cuts]
    for letter in string.ascii_lowercase:
        edits += [head + letter + tail for head, tail in cuts]
        edits += [head + letter + tail[1:] for head, tail in cuts]
    return edits
