"""What a sentence asserts, clause by clause. A clause is checked unless it surely asserts nothing.

That is sure only if it is talk about the conversation or its sources, or general advice: it must
have a word that marks it so, and no word from outside `vocabulary.yaml`, except in a mere topic.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from dream.screening.english import SUBJECTS, clause_count, is_in, parsed, vocabulary
from dream.text.words import STOP_WORDS

if TYPE_CHECKING:
    from spacy.tokens import Span, Token

_PAUSES = {",", ";", ":", "—", "–", "-", "--", "!"}
_TURNS = {"but", "because", "although", "though", "however", "since", "yet"}
_GOING_ON = {"which", "who", "where", "such", "including"}
_JOINING = {*_TURNS, "and", "so", "as", "that"}
_NEGATIONS = {"not", "n't", "no", "none", "nothing", "neither", "unable", "cannot", "lack", "fail"}
_SPEAKERS = {"i", "me", "my", "we", "us", "our", "you", "your"}
_VERBS = ("VERB", "AUX")
_OTHERS = {"he", "she", "him", "his", "her", "they", "their"}
_OPENING_TOPICS = {"about", "regarding", "concerning"}
# Each of these opens a topic that is a clause.
_OPENING_CLAUSES = {"if", "whether", "how", "what", "which", "when", "where", "who"}
# A negated one of these leaves its object open, where "I can't offer refunds" says something.
_KNOWING = {
    "find",
    "locate",
    "answer",
    "confirm",
    "know",
    "verify",
    "say",
    "tell",
    "determine",
    "see",
}
# With one of these, the sources are only said to leave out a part.
_IN_PART = {"specific", "enough", "sufficient", "detailed", "further", "additional", "more", "this"}
# Counts of the answer's own parts, which are no figures.
_OWN_COUNTS = re.compile(r"\d+(?= (?:\w+ )?(?:word|sentence|step|option|way|tip|point|reason)s\b)")


class Said(NamedTuple):
    claim: str
    # What the sources are said not to mention, if that is all that it says.
    unmentioned: str | None = None


class _Idle(NamedTuple):
    """A clause that asserts nothing."""

    topic: Sequence[Token]
    # It only names the sources, which alone could be a claim.
    is_attribution: bool
    # What it says that the sources leave out.
    denied: Sequence[Token]


def said(sentence: str) -> Said:
    """Of a sentence without markup."""
    clauses = list(_clauses(parsed(sentence)[:]))
    idle = list(map(_idle, clauses))
    if len(idle) > 1 and all(idle[1:]) and not idle[0] and _is_occasion(clauses[0]):
        idle[0] = _Idle((), False, ())
    found = [each for each in idle if each]
    if len(found) == len(idle):
        if all(each.is_attribution for each in found):
            return Said(sentence)
        return Said("", next((_joined(each.denied) for each in found if each.denied), None))
    # A condition or a topic belongs to what stands beside it.
    needed = [
        at
        for at, (clause, own) in enumerate(zip(clauses, idle, strict=True))
        if not own or (own.topic and _opens_with(clause, own.topic[0]))
    ]
    between = zip(clauses[needed[0] : needed[-1] + 1], idle[needed[0] :], strict=False)
    kept = [c for c, own in between if not (own and own.is_attribution and c[-1].text == ",")]
    return Said(sentence if len(kept) == len(clauses) else _sentence(kept))


def is_idle_topic(words: Iterable[Token], clauses: int) -> bool:
    """Whether they take nothing for granted: no particular, and at most so many clauses."""
    words = list(words)
    has_figure = any(map(str.isdigit, _OWN_COUNTS.sub("", _joined(words))))
    is_particular = any(is_in(word, "particulars") or word.dep_ == "agent" for word in words)
    return clause_count(words) <= clauses and not (has_figure or is_particular)


def _is_occasion(clause: Span) -> bool:
    """It only says what the rest is for: "To change your plan,"."""
    return clause[0].lower_ in ("to", "for", "as", "before") and is_idle_topic(clause, 0)


def _clauses(sentence: Span) -> Iterator[Span]:
    start, is_quoted = sentence.start, False
    for word in sentence[1:]:
        before = word.nbor(-1)
        is_quoted ^= before.text == '"'
        if not (is_quoted or word.is_punct) and _begins_clause(word, sentence.doc[start : word.i]):
            yield sentence.doc[start : word.i]
            start = word.i
    yield sentence.doc[start : sentence.end]


def _begins_clause(word: Token, so_far: Span) -> bool:
    before = so_far[-1]
    rest = word.doc[word.i :]
    if before.text in _PAUSES and (before.whitespace_ or before.text in "—–"):
        is_listed = "conj" in (word.dep_, word.head.dep_) and not any(
            w.pos_ in _VERBS for w in rest
        )
        return before.text != "," or not (is_listed or word.lower_ in _GOING_ON)
    if before.lower_ == "that" and clause_count(rest):
        return any(is_in(each, "telling") for each in so_far[-3:]) and not _is_negated(so_far)
    if all(each.lower_ in _JOINING or each.is_punct for each in so_far):
        return False
    joins_clauses = word.lower_ in ("and", "so", "as") and word.head.pos_ in _VERBS
    return word.lower_ in (*_TURNS, "according") or (joins_clauses and word.dep_ != "prep")


def _idle(clause: Span) -> _Idle | None:
    words = [word for word in clause if not (word.is_punct or word.is_space)]
    fixed = _in_formulas(words)
    for mood in (_about_sources, _talk, _advice):
        at, clauses = _topic_start(words, mood)
        head, topic = (
            words[:at],
            list(clause.doc[words[at].i : words[-1].i + 1]) if words[at:] else [],
        )
        free = [word for word in head if word.i not in fixed and not _is_small(word)]
        # "I can't find the 2024 fee" takes no fee for granted.
        is_refusal = _is_negated(head) and mood is not _advice
        is_open = clause_count(topic) <= clauses if is_refusal else is_idle_topic(topic, clauses)
        is_condition = not head and bool(topic)
        if is_open and (is_condition or mood(head, free, bool(fixed))):
            of_sources = mood is _about_sources and not is_condition
            is_flat = is_refusal and _IN_PART.isdisjoint(word.lower_ for word in head)
            denied = _denied(topic, of_sources) if is_flat else []
            return _Idle(topic, of_sources and not is_refusal, denied)
    return None


def _denied(topic: list[Token], of_sources: bool) -> list[Token]:
    """The topic of a refusal, if that blames the sources and the topic names something."""
    for at, word in enumerate(topic):
        place = [each for each in topic[at + 1 :] if not _is_small(each)]
        if word.lower_ in ("in", "from") and place and _about_sources(place, place, False):
            topic, of_sources = topic[:at], True
            break
    named = [
        n
        for n, w in enumerate(topic)
        if not (_is_small(w) or is_in(w, "talk", "source", "courtesy", "citing"))
    ]
    opener = [
        n
        for n, w in enumerate(topic[: min(named, default=0)])
        if w.lower_ in (*_OPENING_TOPICS, "on")
    ]
    return topic[max(opener, default=-1) + 1 :] if of_sources and named else []


def _about_sources(words: list[Token], free: list[Token], has_formula: bool) -> bool:
    """ "According to the passage", "the documents do not mention"."""
    is_named = any(is_in(w, "source") and w.lower_ not in ("information", "info") for w in free)
    is_named = is_named or any(word.lower_ in ("provided", "given", "available") for word in free)
    has_source = is_named and any(is_in(word, "source") for word in free)
    return has_source and all(is_in(word, "source", "citing", "discourse") for word in free)


def _talk(words: list[Token], free: list[Token], has_formula: bool) -> bool:
    is_marked = has_formula or any(w.lower_ in _SPEAKERS or is_in(w, "courtesy") for w in words)
    if not clause_count(words) and all(is_in(word, "discourse") for word in free):
        return is_marked or not words or any(is_in(word, "discourse") for word in words)
    classes = ["discourse", "courtesy", "talk"]
    classes += ["source", "citing"] * any(is_in(word, "source") for word in free)
    is_known = all(is_in(word, *classes) for word in free)
    return is_marked and is_known and not any(map(_grants_or_reports, words))


def _advice(words: list[Token], free: list[Token], has_formula: bool) -> bool:
    subjects = {word.lower_ for word in words if word.dep_ in SUBJECTS}
    is_hedged = any(w.lower_ in ("may", "might", "should", "can") for w in words)
    is_general = subjects <= {"it", "you", "i"} or (is_hedged and subjects.isdisjoint(_SPEAKERS))
    is_known = all(is_in(word, "advice", "advising", "discourse") for word in free)
    is_marked = any(is_in(word, "advice") for word in free)
    return is_general and is_known and is_marked and not any(map(_grants_or_reports, words))


def _grants_or_reports(subject: Token) -> bool:
    """ "You can" allows something, and "I have" says that it was done."""
    verb = subject.head
    if subject.dep_ not in SUBJECTS or verb.dep_ not in ("ROOT", "conj", "ccomp"):
        return False
    helpers = {child.lower_ for child in verb.children if child.dep_ in ("aux", "neg")}
    if subject.lower_ == "you":
        is_stated = all(each.i > subject.i for each in verb.children if each.dep_ == "aux")
        return is_stated and bool(helpers & {"can", "ca", "must", "will", "'ll"})
    is_done = verb.tag_ in ("VBD", "VBN") and verb.lemma_ not in ("be", "have")
    is_own = subject.lower_ in ("i", "we") and subject.dep_ == "nsubj"
    return is_own and is_done and not helpers & _NEGATIONS and verb.lemma_ not in _KNOWING


def _topic_start(words: list[Token], mood: object) -> tuple[int, int]:
    """Where the clause goes on to a topic, and how many clauses that may have."""
    for at, word in enumerate(words):
        lower, before = word.lower_, [each.lemma_.lower() for each in words[max(at - 2, 0) : at]]
        if lower in _OPENING_TOPICS or set(before) & set(
            vocabulary()["topics"].get(lower, "").split()
        ):
            is_asked = at + 1 < len(words) and words[at + 1].lower_ in _OPENING_CLAUSES
            return at, int(is_asked)
        if lower in ("if", "whether") or (at and lower in _OPENING_CLAUSES):
            return at, 1
        if mood is _advice and lower in ("before", "depending"):
            return at, 1
        if before[-1:] in (["hope"], ["wish"]) or ("hear" in before and lower in ("you", "your")):
            return at, 1
        if mood is _about_sources:
            is_open = at and not (_is_small(word) or is_in(word, "source", "citing", "discourse"))
        else:
            is_open = bool(_KNOWING.intersection(before[-1:]))
        if (
            is_open
            and _is_negated(words[:at])
            and (mood is not _about_sources or any(is_in(w, "citing") for w in words[:at]))
        ):
            while words[at - 1].pos_ == "DET" and words[at - 1].lower_ != "no":
                at -= 1
            return at, int(lower == "that")
    return len(words), 0


def _in_formulas(words: list[Token]) -> set[int]:
    found: set[int] = set()
    for formula in map(str.split, vocabulary()["formulas"]):
        for at in range(len(words) - len(formula) + 1):
            pairs = list(zip(formula, words[at:], strict=False))
            if all(part in ("?", word.lower_, word.lemma_.lower()) for part, word in pairs):
                found.update(word.i for _, word in pairs)
    return found


def _is_small(word: Token) -> bool:
    is_small = word.lower_ in STOP_WORDS or is_in(word, "small")
    is_count = word.like_num and bool(_OWN_COUNTS.match(word.doc[word.i :].text))
    return (is_small and word.lower_ not in _OTHERS) or is_count


def _is_negated(words: Sequence[Token] | Span) -> bool:
    return any({word.lower_, word.lemma_} & _NEGATIONS for word in words)


def _opens_with(clause: Span, topic: Token) -> bool:
    return all(word.lower_ in _JOINING for word in clause.doc[clause.start : topic.i])


def _joined(words: Sequence[Token] | Span) -> str:
    return "".join(word.text_with_ws for word in words).strip()


def _sentence(clauses: Sequence[Span]) -> str:
    """A name such as "iPhone" keeps its first letter."""
    words = [word for clause in clauses for word in clause]
    while (
        words[0].i
        and len(words) > 1
        and words[0].lower_ in _JOINING
        and words[0].pos_ not in ("DET", "PRON", "ADP")
    ):
        words.pop(0)
    text = _joined(words).rstrip(" ,;—–-")
    if words[0].i and words[0].is_lower:
        text = text[0].upper() + text[1:]
    if words[0].i and words[0].nbor(-1).lower_ == "that":  # "Did you know that"
        text = re.sub(r"\?$", ".", text)
    return text if words[-1].i == len(words[-1].doc) - 1 else text.rstrip(":") + "."
