"""What a sentence asserts: its clauses, less those around them that surely assert nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from dream.screening.english import clause_count, is_in, is_negated, parsed, text_of
from dream.screening.talk import Idle, as_idle, is_idle_topic

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token

_PAUSES = {",", ";", ":", "—", "–", "-", "--", "!"}
_TURNS = {"but", "because", "although", "though", "however", "since", "yet"}
_JOINING = {*_TURNS, "and", "so", "as", "that"}
_GOING_ON = {"which", "who", "where", "such", "including"}
_VERBS = {"VERB", "AUX"}


class Said(NamedTuple):
    claim: str
    # What the sources are said not to mention.
    unmentioned: tuple[str, ...] = ()


def said(sentence: str) -> Said:
    """Of a sentence without markup."""
    clauses = list(_clauses(parsed(sentence)))
    idle = list(map(as_idle, clauses))
    talk = [each for each in idle if each and not each.is_attribution]
    needed = [at for at, own in enumerate(idle) if not own]
    unmentioned = tuple(text_of(each.denied) for each in talk if each.denied)
    if talk and all(_is_occasion(clauses[at], is_first=at == 0) for at in needed):
        return Said("", unmentioned)
    if not needed:  # "The results are available" is a claim
        return Said(sentence)
    between = list(zip(clauses, idle, strict=True))[needed[0] : needed[-1] + 1]
    kept = [clause for clause, own in between if not _is_aside(clause, own)]
    return Said(sentence if len(kept) == len(clauses) else _sentence(kept), unmentioned)


def _is_occasion(clause: Span, is_first: bool) -> bool:
    """It only says when the talk beside it applies: "To change your plan,", "if it fails"."""
    opener = next((word.lower_ for word in clause if word.lower_ not in ("and", "but", "so")), "")
    if opener in ("if", "whether", "should"):
        return is_idle_topic(clause, clauses=1)
    return is_first and opener in ("to", "for", "as", "before") and is_idle_topic(clause, clauses=0)


def _is_aside(clause: Span, idle: Idle | None) -> bool:
    return bool(idle and idle.is_attribution) and clause[-1].text == ","


def _clauses(sentence: Doc) -> Iterator[Span]:
    start, is_quoted = 0, False
    for word in sentence[1:]:
        is_quoted ^= word.nbor(-1).text == '"'
        if not (is_quoted or word.is_punct) and _begins_clause(word, sentence[start : word.i]):
            yield sentence[start : word.i]
            start = word.i
    yield sentence[start:]


def _begins_clause(word: Token, so_far: Span) -> bool:
    before, rest = so_far[-1], word.doc[word.i :]
    if before.text in _PAUSES and (before.whitespace_ or before.text in "—–"):
        is_listed = "conj" in (word.dep_, word.head.dep_) and not _VERBS & {w.pos_ for w in rest}
        return before.text != "," or not (is_listed or word.lower_ in _GOING_ON)
    if before.lower_ == "that" and clause_count(rest) and word.lower_ not in _JOINING:
        return any(is_in(each, "telling") for each in so_far[-3:]) and not is_negated(so_far)
    if all(each.lower_ in _JOINING or each.is_punct for each in so_far):
        return False
    joins_clauses = word.lower_ in ("and", "so", "as") and word.head.pos_ in _VERBS
    return word.lower_ in (*_TURNS, "according") or (joins_clauses and word.dep_ != "prep")


def _sentence(clauses: Sequence[Span]) -> str:
    """A name such as "iPhone" keeps its first letter."""
    words = [word for clause in clauses for word in clause]
    while words[0].i and words[1:] and words[0].lower_ in _JOINING:
        if words[0].pos_ in ("DET", "PRON", "ADP"):
            break
        words.pop(0)
    text = text_of(words).rstrip(" ,;—–-")
    if words[0].i and words[0].is_lower:
        text = text[0].upper() + text[1:]
    if words[0].i and words[0].nbor(-1).lower_ == "that":  # "Did you know that"
        text = re.sub(r"\?$", ".", text)
    return text if words[-1].i == len(words[-1].doc) - 1 else text.rstrip(":") + "."
