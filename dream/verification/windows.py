"""Reads a passage in windows that fit the verifier, so that no claim or clause is cut.

A long claim is read in parts, and its worst part decides. Of a part's windows, the most decided
one does. The numbers here were chosen by judgement.
"""

import re
from collections.abc import Generator, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dream.config.verifier import VerifierSettings
from dream.labels import LABELS, NOT_ENOUGH_INFO, SUPPORTS
from dream.tables import is_given
from dream.text.cover import Terms, covering, sentence_terms, terms, word_count
from dream.text.evidence import document_key
from dream.verification.judge import Case, Judge, Judgement
from dream.verification.passage import Row, sentences_to_read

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
_EXCEPTION = re.compile(
    r"\b(?:except|unless|provided|notwithstanding|however|but)\b", re.IGNORECASE
)

Span = tuple[int, int]


class _Piece(NamedTuple):
    """A sentence of the evidence, or as much of it as fits a window."""

    position: int
    span: Span
    text: str
    terms: Terms
    tokens: int


def read_passages(
    judge: Judge, rows: Sequence[Row], settings: VerifierSettings
) -> list[Judgement | None]:
    """None for a row with nothing to read. Each round of windows goes to the judge as one batch."""
    results: list[Judgement | None] = [None] * len(rows)
    readers = {number: _read(row, settings) for number, row in enumerate(rows)}
    answers: dict[int, Any] = dict.fromkeys(readers)
    while True:
        asked = {}
        for number, answer in answers.items():
            try:
                asked[number] = readers[number].send(answer)
            except StopIteration as finished:
                results[number] = finished.value
        if not asked:
            return results
        answers = dict(zip(asked, judge(list(asked.values())), strict=True))


def first_window(row: Row, settings: VerifierSettings) -> Case | None:
    """What the verifier reads first, with the claim whole: an example to train on."""
    if not settings.passage_words:
        positions = sentences_to_read(row["evidence"], settings)
        return (row, positions) if positions else None
    whole, room = (0, len(row["statement"])), int(settings.max_tokens * _SHRINKING[0])
    windows = _windows(row, whole, room, settings)
    return _as_case(row, whole, windows[0]) if windows else None


def _read(row: Row, settings: VerifierSettings) -> Generator[Case, Judgement, Judgement | None]:
    statement = row["statement"]
    for share in _SHRINKING:
        room = int(settings.max_tokens * share)
        parts = list(_cut(statement, (0, len(statement)), max(1, int(room * _CLAIM_SHARE))))
        read, deciding, is_cut, is_partial = [], [], False, len(parts) > _MOST_PARTS
        for part in parts[:_MOST_PARTS]:
            judged: list[Judgement] = []
            windows, claim = _windows(row, part, room, settings), terms(statement[slice(*part)])
            for window in windows:
                if judged and not _may_change(min(judged, key=_doubt), window, claim, row):
                    continue
                if len(judged) == _MOST_WINDOWS:
                    is_partial = is_partial or _is_rest_of_clause(window[0], row)
                    continue
                judged.append(_in_place((yield _as_case(row, part, window)), part, window))
            if not judged:
                return None
            deciding.append(min(judged, key=_doubt))
            read += [p for each in (deciding[-1], *judged) for p in each.evidence_read]
            is_cut = is_cut or any(each.truncated for each in judged)
        if not is_cut:
            break
    worst = min(deciding, key=lambda judgement: _chance(judgement, SUPPORTS))
    failing = [each for each in deciding if each is worst or _verdict(each) != SUPPORTS]
    return worst._replace(
        evidence_read=list(dict.fromkeys(read)),
        truncated=is_cut or is_partial,
        marks=[mark for each in failing for mark in each.marks],
    )


def _in_place(judgement: Judgement, part: Span, window: Sequence[_Piece]) -> Judgement:
    """With its marks counted in the whole statement and in whole sentences."""
    starts: dict[int | None, int] = {piece.position: piece.span[0] for piece in window}
    marks = [mark.shifted(part[0], starts.get(mark.evidence, 0)) for mark in judgement.marks]
    return judgement._replace(marks=marks)


def _verdict(judgement: Judgement) -> str:
    return LABELS[int(np.argmax(judgement.logits))]


def _chance(judgement: Judgement, label: str) -> float:
    return judgement.logits[LABELS.index(label)] - np.logaddexp.reduce(judgement.logits)


def _doubt(judgement: Judgement) -> float:
    return _chance(judgement, NOT_ENOUGH_INFO)


def _may_change(so_far: Judgement, window: Sequence[_Piece], claim: Terms, row: Row) -> bool:
    if _verdict(so_far) == NOT_ENOUGH_INFO:
        return True
    lead = window[0]
    return _is_rest_of_clause(lead, row) and bool(
        lead.terms & claim or _EXCEPTION.search(lead.text)
    )


def _is_rest_of_clause(piece: _Piece, row: Row) -> bool:
    """The splitter, too, cuts a very long sentence, and its rest starts in lower case."""
    return piece.text != row["evidence"][piece.position]["text"] or piece.text[0].islower()


def _windows(row: Row, part: Span, room: int, settings: VerifierSettings) -> list[list[_Piece]]:
    """The passage as far as it fits; then, for what is left and matters, further windows."""
    text, evidence = row["statement"][slice(*part)], row["evidence"]
    claim, room = terms(text), max(room - _tokens(text) - _SPECIAL_TOKENS, room // 4)
    pieces = [
        piece
        for position in _usable(evidence, settings.score_margin)
        for piece in sorted(_pieces(evidence, position, room), key=lambda p: -len(p.terms & claim))
    ]
    if not (pieces and text):
        return []
    if text != row["statement"]:
        cover = [pieces[n] for n in covering(claim, [p.terms for p in pieces], len(pieces))]
        pieces = list(dict.fromkeys(cover + pieces))
    floor = (evidence[pieces[0].position]["score"] or 0) - _CLOSE_SCORE
    windows: list[list[_Piece]] = []
    unread = claim
    while pieces and len(windows) <= 2 * _MOST_WINDOWS:
        windows.append(window := _fill(pieces, claim, room, settings.passage_words or 0))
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


def _tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def _cut(text: str, span: Span, room: int, level: int = 0) -> Iterator[Span]:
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
        # A claim's sentences are read one by one. Lesser pieces are joined while they fit.
        if size and (size + more > room or level == 0):
            yield from _cut(text, (start, last), room, level + 1)
            start, size = last + 1, 0
        last, size = stop, size + more
    if size:
        yield from _cut(text, (start, end), room, level + 1)


def _as_case(row: Row, part: Span, window: Sequence[_Piece]) -> Case:
    """The row as if it held no more than this, in the documents' order, each heading said once."""
    evidence = list(row["evidence"])
    pages = list(dict.fromkeys(document_key(evidence[piece.position]) for piece in window))
    ordered = sorted(
        window, key=lambda p: (pages.index(document_key(s := evidence[p.position])), s["line"])
    )
    previous: Row = {}
    for piece in ordered:
        sentence = evidence[piece.position]
        is_new_page = not previous or document_key(sentence) != document_key(previous)
        heading = sentence.get("heading")
        is_said = not is_new_page and (
            heading == previous.get("heading") or (heading or "") in previous["text"]
        )
        above = [sentence["title"] if is_new_page else None, None if is_said else heading]
        title = ", ".join(dict.fromkeys(filter(None, above)))
        evidence[piece.position], previous = (
            {**sentence, "title": title, "text": piece.text},
            sentence,
        )
    order, spans = [p.position for p in ordered], {p.position: p.span for p in ordered}
    case = {**row, "statement": row["statement"][slice(*part)], "evidence": evidence}
    if graph := row.get("graph"):
        claim, found = _within(graph["claim"], {0: part}), _within(graph["evidence"], spans)
        case["graph"] = {"claim": claim, "evidence": found, "order": order}
    if roles := row.get("roles"):
        case["roles"] = [[moved for role in roles[0] if (moved := _moved(role, part))]]
    return case, order


def _within(graph: Row, spans: dict[int, Span]) -> Row:
    """Nodes keep their numbers. One that lies outside the spans belongs to no sentence."""
    nodes = [
        _moved(node, spans.get(node["sentence"], (0, 0))) or {**node, "sentence": -1}
        for node in graph["nodes"]
    ]
    return {**graph, "nodes": nodes}


def _moved(element: Row, span: Span) -> Row | None:
    start, end = max(element["start"], span[0]), min(element["end"], span[1])
    return {**element, "start": start - span[0], "end": end - span[0]} if start < end else None
