"""Splits prose into sentences, by rule and with no model."""

import itertools
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

# A longer run is cut, because a model reads only the start of a long sentence.
LONGEST_SENTENCE = 1000

# These come before a name, so they hardly ever end a sentence.
_TITLES = frozenset(
    """
    Adm Amb Brig Capt Cdr Cmdr Col Cpl Det Dr Drs Fr Ft Gen Gov Hon Insp Lieut Lt Maj Messrs Mlle
    Mme Mr Mrs Ms Msgr Mt Pres Prof Pvt Rep Rev Rt Sen Sgt Sta Ste Supt cf e.g i.e P.S v viz vs
    Nr Sra bzw vgl
    """.split()  # noqa: SIM905
)
# These end a sentence only before a word that typically opens one.
_ABBREVIATIONS = frozenset(
    """
    al approx apr assn aug ave blvd bros ca ch co corp dec dept eds eq esq est etc feb fig figs fl
    inc jan jr jul jun lit ltd nos nov oct op pp rd sept sr st univ vol vols
    """.split()  # noqa: SIM905
)
# Ordinary words, unless a number follows.
_BEFORE_NUMBERS = frozenset(["art", "ed", "mar", "max", "min", "no", "para", "ref", "sec", "sep"])
# German writes "am 3. Oktober" and "im 19. Jahrhundert". English has "I am 12."
_BEFORE_ORDINAL = re.compile(
    r"(?i)(?:(?<!\bi )\b(?:[ai]m|vom|zu[mr]|bis|de[mnrs]|die|das)|[*†]) \d{1,3}$"
)
_AFTER_ORDINAL = re.compile(r"Januar|Februar|März|Mai|Ju[nl]i|Oktober|Dezember|Jahrhunderts?")
_OPENERS = frozenset(
    """
    A According After All Also Although An And As At Because Before Both But By Despite During Each
    For From He Her His However I If In It Its Later Many Most On Once Our She Since Some That The
    Their Then There These They This Those Today We What When While With You
    """.split()  # noqa: SIM905
)

_CLOSERS = "\"'”’»)]"
# As in [3], [1, 4-6], [^2], [b], [note 2], [citation needed], [who?] and a raised number,
# and with no space before them in [Hale 2004], (3) and a bare 3.
_CITATION = (
    r" ?\[(?:\^?\d{1,3}(?: ?[,;–-] ?\d{1,3}){0,20}|[a-z]|(?:note|nb) \d+"
    r"|[a-z ]{3,30}(?:needed|\?))\]|[⁰¹²³⁴-⁹†‡]|\[[^\[\]]{1,40}\]|\(\d{1,3}(?:[,–-] ?\d{1,3})*\)"
    r"|(?<=[a-z]{4}\.)\d{1,3}(?:[,–-]\d{1,3}| \d{1,2}(?= [A-Z\d]))*"
)
_STOP = re.compile(
    rf"""[.!?…](?:["'”’»)\]]|{_CITATION}){{0,12}}+(?: |(?<=\d\])(?=[A-Z]))"""
    r"""(?=["'“‘«(\[]{0,3}(\w+)(\.?))"""
    # Text taken from web pages often loses the space between two paragraphs.
    r"|\.(?<=[a-z0-9)\"]{2}\.)(?=([A-Z][a-z]+) ())"
    r"|[。！？।॥؟](?=()().)"
)
_INITIALS = re.compile(r"(?:[^\W\d_]{1,2}\.-?)*[^\W\d_]")
_LIST_MARKER = re.compile(r"(?:[-*+•‣◦▪–]|\(?\d{1,2}[.)]) ")
_WORD = re.compile(r"\S+")
_WRAP_WIDTHS = range(50, 133)


class Span(NamedTuple):
    """`text` is what lies from `start` to `end`, with each run of white space as one space."""

    start: int
    end: int
    text: str


def split_sentences(text: str) -> list[str]:
    """The sentences of `text`, in order, each on one line and with single spaces.

    A line break ends a sentence, unless the text looks wrapped to a width at that place.
    """
    return [
        piece
        for paragraph in _paragraphs(text)
        for sentence in _split_paragraph(paragraph)
        for piece in _cut(sentence)
    ]


def sentence_spans(text: str) -> list[Span]:
    """The sentences of `split_sentences`, each with its place in `text`."""
    words = list(_WORD.finditer(text))
    packed = "".join([word[0] for word in words])
    starts = [0, *itertools.accumulate(len(word[0]) for word in words)]

    def offset(in_packed: int) -> int:
        word = bisect_right(starts, in_packed) - 1
        return words[word].start() + in_packed - starts[word]

    spans, end = [], 0
    for sentence in split_sentences(text):
        letters = sentence.replace(" ", "")
        start = packed.index(letters, end)
        end = start + len(letters)
        spans.append(Span(offset(start), offset(end - 1) + 1, sentence))
    return spans


def _paragraphs(text: str) -> Iterator[str]:
    block: list[str] = []
    for line in (*text.splitlines(), ""):
        if line := " ".join(line.split()):
            block.append(line)
        elif block:
            yield from _unwrap(block)
            block = []


def _unwrap(lines: list[str]) -> Iterator[str]:
    width = max(map(len, lines))
    wrapped = width in _WRAP_WIDTHS and any(line[0].islower() for line in lines[1:])
    joined = [lines[0]]
    for line in lines[1:]:
        previous = joined[-1]
        finished = previous.rstrip(_CLOSERS).endswith((".", "!", "?"))
        # Wrapping moves a word down only when it does not fit.
        full = width in _WRAP_WIDTHS and len(previous) + len(line.partition(" ")[0]) >= 0.85 * width
        continues = (full and (wrapped or not finished)) or (line[0].islower() and not finished)
        if continues and not _LIST_MARKER.match(line):
            joined.append(line)
        else:
            yield " ".join(joined)
            joined = [line]
    yield " ".join(joined)


def _split_paragraph(paragraph: str) -> Iterator[str]:
    marker = _LIST_MARKER.match(paragraph)
    start = marker.end() if marker else 0
    for stop in _STOP.finditer(paragraph, start):
        if _ends_sentence(paragraph, stop):
            yield paragraph[start : stop.end()].rstrip()
            start = stop.end()
    yield paragraph[start:]


def _ends_sentence(paragraph: str, stop: re.Match[str]) -> bool:
    following, its_stop = (group for group in stop.groups() if group is not None)
    if not following:
        return True
    if following.islower():  # "iPhone" may open a sentence
        return False
    opens = following in _OPENERS and not (its_stop and len(following) == 1)
    word = _word_before(paragraph, stop.start())
    if stop[0] == "." or paragraph[stop.end()] in "([" or word.endswith(".."):
        return opens
    if stop[0][0] != ".":
        # Names end in marks too: Yahoo! Japan.
        return opens or len(stop[0]) > 2 or not word[:1].isupper()
    if word in _TITLES:
        return False
    if word.isdigit() and len(word) < 4:
        before = paragraph[max(0, stop.start() - 12) : stop.start()]
        if _BEFORE_ORDINAL.search(before) or _AFTER_ORDINAL.fullmatch(following):
            return opens
    if word.lower().rpartition("-")[2] in _ABBREVIATIONS or _INITIALS.fullmatch(word):
        return opens
    return not (following[0].isdigit() and word.lower() in _BEFORE_NUMBERS)


def _word_before(paragraph: str, end: int) -> str:
    return paragraph[max(0, end - 20) : end].rpartition(" ")[2].lstrip("\"'“‘([")


def _cut(sentence: str) -> Iterator[str]:
    start = 0
    while len(sentence) - start > LONGEST_SENTENCE:
        earliest, end = start + LONGEST_SENTENCE // 2, start + LONGEST_SENTENCE
        for pause in (". ", "; ", ", ", " "):
            if (found := sentence.rfind(pause, earliest, end)) >= 0:
                end = found + len(pause)
                break
        yield sentence[start:end].strip()
        start = end
    if rest := sentence[start:].strip():
        yield rest
