"""What a judge overlooks, and code does not: a link that is nearly right, a "may" made "will"."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from dream.labels import NOT_ENOUGH_INFO
from dream.screening.markup import without_citations
from dream.tables import CODE, Row
from dream.text.cover import terms
from dream.text.literals import Literal, code_words, is_held, literals
from dream.text.spans import moved, words

# The columns that these rules read, besides `evidence_read`.
OF_THE_ROW = (
    *("claim", "statement", "context", "question", "paragraph_part", "sequel"),
    *("evidence", "given_evidence"),
)

_VERB = r"(?: (?:also|be|been|have|still|soon|\w+ly))* (?P<verb>[a-z]{3,})"
_CERTAIN = re.compile(rf"\bwill{_VERB}")
_HEDGED = re.compile(
    r"\b(?:may|might|could|(?:plan|expect|intend|aim|hope|want|seek|propos|like)[a-z]* to"
    r"|(?:expect|forecast|predict)[a-z]* (?:[\w'-]+ ){1,3}to|considering)" + _VERB
)
# A month, a project and a report are none.
_ANY_HEDGE = re.compile(
    r"(?i)\b(?:(?-i:may)\b|might|c(?:an|ould)(?:not|'t)?\b|would|should|if\b|possib|potential"
    r"|perhaps|probab|(?:un)?likely|(?:plans?|planned|planning|set|due|able|aims?|looking|going) to"
    r"|expect|inten[dt]|hop(?:e|ing)|want|seek|propos|consider|forecast|predict|project(?:ed|ion)"
    r"|anticipat|sometimes|some\b|risk|allow|permit|option|chance|believe|thought|suspect|alleg"
    r"|report(?:ed|s? that))"
)
# Before "may" or "want to", these make it a choice, and only "will" overstates that.
_CHOOSER = re.compile(r"(?i)\b(?:you|who)(?: would|'d)? $")
_LINKED = re.compile(r"\b(?:associated|correlated?|linked) (?:with|to)\b")
_CAUSING = re.compile(
    r"\b(?:cause|reduce|increase|prevent|lower|raise|improve|cure|lead)s\b(?! of)"
)
_EXCEPTION = re.compile(
    r"(?i)\b(?:unless|except|only if|provided that|as long as|so long as"
    r"|(?:on|for)(?= (?:\w+ ){1,2}(?:over|above|under|of at least) [$€£\d]))\b"
)
_LIMITED = re.compile(
    r"(?i)\b(?:unless|except\w*|if|provided|as long as|usually|generally|normally|typically|most"
    r"|some|certain|other than|but|however|subject to|conditions?)\b"
)
_ABSOLUTE = re.compile(
    r"(?i)\b(?:always|never|no matter|regardless|whatever|(?:in|on|for) (?:all|any|every) \w+)"
)
_NO_SUBJECTS = ("to", "be", "the", "a", "of", "and", "or")
# By judgement: the share of a sentence's terms that a claim has if it is that sentence retold.
_RETOLD, _RETOLD_IN_PART = 0.8, 0.5


def copied_parts(row: Row) -> list[Literal]:
    """What a reader would copy from the claim. A citation's own link is checked as a citation."""
    if row["paragraph_part"] == CODE:
        return code_words(row["claim"])
    found = literals(without_citations(row["claim"], keep_places=True))
    return [
        w
        for each in found
        for w in (code_words(each.text, each.start) if each.kind == "code" else [each])
    ]


def missing_literals(row: Row, copied: list[Literal]) -> Iterator[dict[str, Any]]:
    """What the user gave in the question is a source too, if it is an id."""
    found = (each[name] or "" for each in row["evidence"] for name in ("text", "source", "title"))
    source = "\n".join([row["given_evidence"] or "", *found])
    for literal in copied:
        asked = row["question"] or "" if literal.kind == "id" else ""
        if not (is_held(literal, source) or is_held(literal, asked)):
            yield _veto("literal", row["claim"], literal.start, literal.end)


def overstatements(row: Row) -> Iterator[dict[str, Any]]:
    """The claim retells a sentence that was read, without its hedge or its exception."""
    statement, claim = row["statement"], terms(row["statement"])
    read = [row["evidence"][position]["text"] for position in row["evidence_read"] or ()]
    if not (read and claim):
        return
    closest = max(read, key=lambda text: len(claim & terms(text)))
    spans = [*_unhedged(statement, closest, read), *_unlimited(row, closest)]
    for span in spans[:1]:
        found = moved([span], statement, row["claim"]) or [[0, len(row["claim"])]]
        yield _veto("overstated", row["claim"], found[0][0], found[-1][1])


def _unhedged(statement: str, closest: str, read: list[str]) -> Iterator[list[int]]:
    if _ANY_HEDGE.search(statement):
        return
    is_only_linked = any(map(_LINKED.search, read)) and not any(map(_CAUSING.search, read))
    if is_only_linked and (cause := _CAUSING.search(statement)):
        yield list(cause.span())
    own, everywhere = words(statement), [word.stem for text in read for word in words(text)]
    for hedge in _HEDGED.finditer(closest):
        stem = words(hedge["verb"])[0].stem
        if stem in ("", "not") or everywhere.count(stem) != 1:
            continue
        for certain in _CERTAIN.finditer(statement):
            if words(certain["verb"])[0].stem == stem:
                yield list(certain.span())
        if not _CHOOSER.search(closest, 0, hedge.start()):
            # With nothing before it, it is an instruction; after "to" or "the", no statement.
            yield from (
                [word.start, word.end]
                for before, word in pairwise(own)
                if word.stem == stem
                and before.folded not in _NO_SUBJECTS
                and not word.folded.endswith("ing")
            )


def _unlimited(row: Row, closest: str) -> Iterator[list[int]]:
    statement = row["statement"]
    if not (found := _EXCEPTION.search(closest)) or _LIMITED.search(statement):
        return
    rule, exception = terms(closest[: found.start()]), terms(closest[found.end() :])
    if not rule:  # the exception comes first
        exception, rule = (terms(part) for part in closest[found.end() :].partition(",")[::2])
    # "On all orders" does not keep "on orders over $50".
    beside = (_ABSOLUTE.sub("", statement), row["question"], row["context"], row["sequel"])
    is_kept = (exception - rule) & terms(" ".join(filter(None, beside)))
    absolute, share = _ABSOLUTE.search(statement), len(rule & terms(statement)) / max(len(rule), 1)
    if share >= (_RETOLD_IN_PART if absolute else _RETOLD) and not is_kept:
        yield list(absolute.span()) if absolute else [0, len(statement)]


def _veto(rule: str, claim: str, start: int, end: int) -> dict[str, Any]:
    return {
        "rule": rule,
        "verdict": NOT_ENOUGH_INFO,
        "start": start,
        "end": end,
        "text": claim[start:end],
    }
