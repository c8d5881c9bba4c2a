"""Reads a passage in windows that fit the judge, so that no claim or clause is cut.

A long claim is read in parts, and its worst part decides. Of a part's windows, the most decided
one does. A judge that may charge gets one window a part. The numbers were chosen by judgement.
"""

import re
from collections.abc import Generator, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dream.config.verifier import VerifierSettings
from dream.formats.drafts import leans_on_earlier
from dream.judge import Judge, Span
from dream.judges.passage import Excerpt, Reading, Window, lone_sentences, working_on
from dream.labels import LABELS, NOT_ENOUGH_INFO, SUPPORTS
from dream.tables import Row, is_given
from dream.text.cover import Terms, sentence_terms, terms, word_count
from dream.text.evidence import document_key
from dream.text.links import PROVISO

# About as many as a tokenizer makes. Where it makes more, the claim is read again in less room.
_TOKEN = re.compile(r"[A-Za-z]{1,9}|\d{1,3}|\S")
_SPECIAL_TOKENS = 4
_SHRINKING = (0.95, 0.7, 0.45)
_PAUSES = [
    re.compile(pause) for pause in (r"(?<=[.!?]) (?=[^a-z])", r"(?<=[;:]) ", r"(?<=,) ", " ")
]
# A claim may take this much of the room.
_CLAIM_SHARE = 0.35
_MOST_WINDOWS = 4
_MOST_PARTS = 80
# A sentence this close to the best one gets a further window even if it has no new word.
_CLOSE_SCORE = 2.0
# A claim of several parts may well rest on several passages.
_JOINED = re.compile(r"[,;]| (?:and|but|or|while|than) ")

Rounds = Generator[list[Window], list[Reading], Reading | None]


class _Piece(NamedTuple):
    """A sentence of the evidence, or as much of it as fits a window."""

    position: int
    span: Span
    text: str
    terms: Terms
    tokens: int


class _Part(NamedTuple):
    """Characters of the statement, with their windows and what the judge made of those."""

    span: Span
    unread: list[list[_Piece]]
    readings: list[Reading]

    @property
    def deciding(self) -> Reading:
        return min(self.readings, key=lambda reading: _chance(reading, NOT_ENOUGH_INFO))

    def due(self, row: Row) -> Iterator[list[_Piece]]:
        """Takes out the next windows that may change its verdict."""
        claim = terms(row["statement"][slice(*self.span)])
        while self.unread:
            lead = (window := self.unread.pop(0))[0]
            is_open = not self.readings or _verdict(self.deciding) == NOT_ENOUGH_INFO
            matters = lead.terms & claim or PROVISO.search(lead.text)
            if is_open or (matters and _is_rest_of_clause(lead, row)):
                yield window


def first_window(row: Row, settings: VerifierSettings, max_tokens: int) -> Window | None:
    """What a judge reads first, with the claim whole: an example to train on."""
    whole, room = (0, len(row["statement"])), int(max_tokens * _SHRINKING[0])
    if settings.passage_words:
        windows = _windows(row, whole, room, settings.score_margin, settings.passage_words)
        excerpts = _in_order(row, windows[0]) if windows else []
    else:
        excerpts = lone_sentences(row, settings) if row["statement"] else []
    return Window(row, whole, excerpts, settings.titles) if excerpts else None


def read(row: Row, settings: VerifierSettings, judge: Judge) -> Rounds:
    """Yields a window for each open part at a time. Returns None for a row with nothing to read."""
    if not settings.passage_words:
        window = first_window(row, settings, judge.max_tokens)
        return (yield [window])[0] if window else None
    statement = row["statement"]
    words = settings.passage_words if judge.is_free else judge.max_tokens
    for share in _SHRINKING if judge.is_free else _SHRINKING[:1]:
        room = int(judge.max_tokens * share)
        longest = max(1, int(room * _CLAIM_SHARE))
        spans = list(_cut(statement, (0, len(statement)), longest, one_by_one=judge.is_free))
        parts = [
            _Part(span, _windows(row, span, room, settings.score_margin, words), [])
            for span in spans[:_MOST_PARTS]
        ]
        if not all(part.unread for part in parts):
            return None
        for _ in range(_MOST_WINDOWS if judge.is_free else 1):
            if due := [(part, pieces) for part in parts if (pieces := next(part.due(row), None))]:
                readings = yield [
                    Window(row, part.span, _in_order(row, pieces), settings.titles)
                    for part, pieces in due
                ]
                for (part, _), reading in zip(due, readings, strict=True):
                    part.readings.append(reading)
        if not (is_cut := any(each.truncated for part in parts for each in part.readings)):
            break
    is_partial = len(spans) > _MOST_PARTS or any(
        _is_rest_of_clause(pieces[0], row) for part in parts for pieces in part.due(row)
    )
    deciding = [part.deciding for part in parts]
    seen = (
        p for part in parts for each in (part.deciding, *part.readings) for p in each.evidence_read
    )
    worst = min(deciding, key=lambda reading: _chance(reading, SUPPORTS))
    failing = [each for each in deciding if each is worst or _verdict(each) != SUPPORTS]
    return worst._replace(
        evidence_read=list(dict.fromkeys(seen)),
        truncated=is_cut or is_partial,
        marks=[mark for each in failing for mark in each.marks],
    )


def _verdict(reading: Reading) -> str:
    return LABELS[int(np.argmax(reading.logits))]


def _chance(reading: Reading, label: str) -> float:
    return reading.logits[LABELS.index(label)] - np.logaddexp.reduce(reading.logits)


def _is_rest_of_clause(piece: _Piece, row: Row) -> bool:
    """The splitter, too, cuts a very long sentence, and its rest starts in lower case."""
    return piece.text != row["evidence"][piece.position]["text"] or piece.text[0].islower()


def _windows(
    row: Row, part: Span, room: int, margin: float | None, words: int
) -> list[list[_Piece]]:
    """The passage as far as it fits; then, for what is left and matters, further windows."""
    text, evidence = row["statement"][slice(*part)], row["evidence"]
    taken = " ".join([text, *working_on(row, part, {s["page"] for s in evidence if s["text"]})])
    claim, room = terms(text), max(room - _tokens(taken) - _SPECIAL_TOKENS, room // 4)
    pieces = [
        piece
        for position in _usable(evidence, margin)
        for piece in sorted(_pieces(evidence, position, room), key=lambda p: -len(p.terms & claim))
    ]
    if not (pieces and text):
        return []
    if text != row["statement"]:  # the evidence is in the order that the whole claim needs
        pieces.sort(key=lambda piece: -len(piece.terms & claim))
    floor = (evidence[pieces[0].position]["score"] or 0) - _CLOSE_SCORE
    windows: list[list[_Piece]] = []
    unread = claim
    while pieces and len(windows) <= 2 * _MOST_WINDOWS:
        window = _fill(pieces, claim, room, words)
        windows.append(window := window if _JOINED.search(text) else _within_borders(window, row))
        unread = unread.difference(*(piece.terms for piece in window))
        begun = {piece.position for window in windows for piece in window}
        pieces = [
            piece
            for piece in pieces
            if piece not in window
            and not (sentence := evidence[piece.position]).get("neighbour")
            and (piece.position in begun or piece.terms & unread or sentence["score"] >= floor)
        ]
    return windows


def _usable(evidence: Sequence[Row], margin: float | None) -> list[int]:
    """The margin keeps out other documents, not the rest of the best one."""
    usable = [position for position, sentence in enumerate(evidence) if sentence["text"].strip()]
    if not usable or margin is None:
        return usable
    best = max((evidence[position] for position in usable), key=lambda s: s["score"])
    return [
        position
        for position in usable
        if is_given(sentence := evidence[position])
        or document_key(sentence) == document_key(best)
        or sentence["score"] >= best["score"] - margin
    ]


def _pieces(evidence: Sequence[Row], position: int, room: int) -> Iterator[_Piece]:
    sentence = evidence[position]
    text, above = (
        sentence["text"],
        _tokens(f"{sentence['title'] or ''} {sentence.get('heading') or ''}"),
    )
    for span in _cut(text, (0, len(text)), max(room - above, room // 2, 1)):
        piece = text[slice(*span)]
        found = sentence_terms({**sentence, "text": piece})
        # Sentences share their title and heading, so half of those is a fair guess.
        yield _Piece(position, span, piece, found, _tokens(piece) + above // 2)


def _fill(pieces: Sequence[_Piece], claim: Terms, room: int, words: int) -> list[_Piece]:
    """Past so many `words`, only what covers more of the claim."""
    window: list[_Piece] = []
    for piece in pieces:
        is_wanted = word_count(piece.text) / 2 <= words or piece.terms & claim
        is_alone = all(piece.position != other.position for other in window)
        if not window or (is_wanted and is_alone and piece.tokens <= room):
            window.append(piece)
            room, words = room - piece.tokens, words - word_count(piece.text)
            claim -= piece.terms
    return window


def _within_borders(window: list[_Piece], row: Row) -> list[_Piece]:
    """Of passages that share no word, one's "It" would be read as the other's subject."""
    passages: dict[tuple[str, str], list[_Piece]] = {}
    for piece in window:
        passages.setdefault(document_key(row["evidence"][piece.position]), []).append(piece)
    kept, *others = passages.values()
    for own in others:
        shares_a_word = any(a.terms & b.terms for a in own for b in kept)
        is_untitled = (p for p in (*own, *kept) if not row["evidence"][p.position]["title"])
        if shares_a_word or not any(leans_on_earlier(piece.text) for piece in is_untitled):
            kept = kept + own
    return [piece for piece in window if piece in kept]


def _tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def _cut(
    text: str, span: Span, room: int, level: int = 0, one_by_one: bool = True
) -> Iterator[Span]:
    """Spans of at most `room` tokens, cut at the strongest pauses that will do."""
    start, end = span
    if _tokens(text[start:end]) <= room:
        yield span
        return
    if level == len(_PAUSES):
        yield from ((at, min(at + room, end)) for at in range(start, end, room))
        return
    stops = [found.start() for found in _PAUSES[level].finditer(text, start, end)]
    last, size = start, 0
    for stop in (*stops, end):
        more = _tokens(text[last:stop])
        # Lesser pieces than sentences are always joined while they fit.
        if size and (size + more > room or (level == 0 and one_by_one)):
            yield from _cut(text, (start, last), room, level + 1)
            start, size = last + 1, 0
        last, size = stop, size + more
    if size:
        yield from _cut(text, (start, end), room, level + 1)


def _in_order(row: Row, window: Sequence[_Piece]) -> list[Excerpt]:
    """In the documents' order, with each title and heading said once."""
    evidence = row["evidence"]
    pages = list(dict.fromkeys(document_key(evidence[piece.position]) for piece in window))
    ordered = sorted(
        window, key=lambda p: (pages.index(document_key(s := evidence[p.position])), s["line"])
    )
    excerpts, previous = [], dict[str, Any]()
    for piece in ordered:
        sentence = evidence[piece.position]
        is_new_page = not previous or document_key(sentence) != document_key(previous)
        heading = sentence.get("heading")
        is_said = not is_new_page and (
            heading == previous.get("heading") or (heading or "") in previous["text"]
        )
        above = [sentence["title"] if is_new_page else None, None if is_said else heading]
        title = ", ".join(dict.fromkeys(filter(None, above)))
        excerpts.append(Excerpt(piece.position, piece.span, title))
        previous = sentence
    return excerpts
