"""Whether a clause surely asserts nothing.

That is sure only of talk about the conversation or its sources, and of general advice. The clause
must have a word that marks it so, and no word from outside `vocabulary.yaml`, except in a topic:
what is asked about, offered help with, or not known.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import product
from operator import and_
from typing import TYPE_CHECKING, NamedTuple

from dream.screening.english import SUBJECTS, clause_count, is_in, is_negated, vocabulary
from dream.text.words import STOP_WORDS

if TYPE_CHECKING:
    from spacy.tokens import Span, Token

    from dream.screening.english import Words

    # Of the words before the topic, those of them that say something, and whether some are fixed.
    Mood = Callable[[list[Token], list[Token], bool], bool]

_SPEAKERS = {"i", "me", "my", "we", "us", "our", "you", "your"}
_OTHERS = {"he", "she", "him", "his", "her", "they", "their"}
_ABOUT = {"about", "regarding", "concerning"}
_ASKING = {"if", "whether", "how", "what", "which", "when", "where", "who"}
_GRANTING = re.compile(r"(?i)you(?: can| must| will|'ll|(?: are|'re) \w+ to\b)")
# Counts of the answer's own parts, which are no figures.
_OWN_COUNT = re.compile(r"\w+ (?:\w+ )?(?:word|sentence|step|option|way|tip|point|reason)s\b")


class Idle(NamedTuple):
    # It only names the sources, which alone could be a claim.
    is_attribution: bool
    # What it says that the sources leave out.
    denied: list[Token]


def as_idle(clause: Span) -> Idle | None:
    words = [word for word in clause if not (word.is_punct or word.is_space)]
    if not words:
        return Idle(False, [])
    if words[1:] and words[-1].lower_ in ("not", "so"):  # "I'm afraid not" is an answer
        return None
    if subject := _not_mentioned(clause):
        return Idle(False, _denied(subject, blames_sources=True))
    fixed = _in_formulas(words)
    for mood, has_topic in product((_of_sources, _of_the_conversation, _advice), (True, False)):
        at, clauses = _topic_start(words, mood) if has_topic else (len(words), 0)
        head = words[:at]
        topic = list(clause.doc[words[at].i : words[-1].i + 1]) if words[at:] else []
        # "I can't find the 2024 fee" takes no fee for granted.
        is_refusal = is_negated(head) and mood is not _advice
        is_open = clause_count(topic) <= clauses if is_refusal else is_idle_topic(topic, clauses)
        free = [word for word in head if word.i not in fixed and not _is_small(word)]
        if is_open and mood(head, free, bool(fixed)):
            is_flat = is_refusal and not any(is_in(word, "partly") for word in words)
            blames_sources = mood is _of_sources or head[-1].lower_ == "mention"
            denied = _denied(topic, blames_sources) if is_flat else []
            return Idle(mood is _of_sources and not is_refusal, denied)
    return None


def _not_mentioned(clause: Span) -> list[Token]:
    """The subject of "is not mentioned in the documents"."""
    verb = clause.root
    subjects = [list(word.subtree) for word in verb.lefts if word.dep_ == "nsubjpass"]
    place = [w for w in clause if w.i > verb.i and not (w.is_punct or _is_small(w))]
    is_denial = is_in(verb, "knowing") and is_negated(list(verb.lefts))
    is_own = subjects and subjects[0][0].i >= clause.start
    return subjects[0] if is_denial and is_own and _of_sources(place, place) else []


def is_idle_topic(words: Words, clauses: int) -> bool:
    """Whether they take nothing for granted: no particular, and at most so many clauses."""
    return clause_count(words) <= clauses and not any(map(_is_particular, words))


def _is_particular(word: Token) -> bool:
    is_figure = word.text[0].isdigit() or (word.like_num and word.dep_ == "nummod")
    return (is_figure and not _is_small(word)) or is_in(word, "particulars") or word.dep_ == "agent"


def _of_sources(words: list[Token], free: list[Token], has_formula: bool = False) -> bool:
    """Information in general is no source, but "the information provided" is."""
    sources = {word.lower_ for word in free if is_in(word, "source")}
    is_given = any(word.lower_ in ("provided", "given", "available") for word in free)
    is_named = sources - {"information", "info"} or (sources and is_given)
    return bool(is_named) and all(is_in(word, "source", "citing", "discourse") for word in free)


def _of_the_conversation(words: list[Token], free: list[Token], has_formula: bool) -> bool:
    """A speaker marks it only beside a word that says something, since "we do" is an answer."""
    is_marked = has_formula or any(is_in(word, "courtesy") for word in words)
    if not clause_count(words) and all(is_in(word, "discourse") for word in free):
        return is_marked or any(is_in(word, "discourse") for word in words)
    is_unknown = is_negated(words) and any(is_in(word, "knowing") for word in free)
    subjects = [w for w in words if w.dep_.startswith("nsubj") and w.head.dep_ == "ROOT"]
    if not (is_unknown or has_formula) and any(word.pos_ != "PRON" for word in subjects):
        return False
    # What "we" do is what a firm does.
    has_speaker = (
        bool(free)
        and any(w.lower_ in _SPEAKERS for w in words)
        and all(w.lower_ != "we" for w in subjects)
    )
    classes = ["discourse", "courtesy", "talk", "knowing"]
    classes += ["source", "citing"] * any(is_in(word, "source") for word in free)
    is_known = all(is_in(word, *classes) for word in free)
    is_marked = is_marked or is_unknown or has_speaker
    return is_marked and is_known and not any(map(_grants_or_reports, words))


def _advice(words: list[Token], free: list[Token], has_formula: bool) -> bool:
    """It bids, recommends, or says that things vary."""
    subjects = {word.lower_ for word in words if word.dep_ in SUBJECTS}
    is_general = subjects <= {"you", "i"} or any(is_in(word, "generalising") for word in words)
    is_known = all(
        is_in(w, "advice", "advising", "generalising", "talk", "discourse", "courtesy")
        for w in free
    )
    is_marked = has_formula or any(is_in(word, "advice") for word in free)
    # Advice against seeking advice is no reminder.
    warns_off = is_negated(words) and {"forget", "rush"}.isdisjoint(w.lower_ for w in words)
    is_reminder = is_general and is_known and is_marked and not warns_off
    return is_reminder and not any(map(_grants_or_reports, words))


def _grants_or_reports(subject: Token) -> bool:
    """Whether it is the subject of "you can", or of "I have done"."""
    verb = subject.head
    if subject.dep_ != "nsubj" or verb.dep_ not in ("ROOT", "conj"):
        return False
    if subject.lower_ == "you":
        return bool(_GRANTING.match(subject.doc[subject.i :].text))
    is_done = verb.tag_ in ("VBD", "VBN") and verb.lemma_ not in ("be", "have")
    is_open = is_negated(list(verb.lefts)) or is_in(verb, "knowing")
    return subject.lower_ in ("i", "we") and is_done and not is_open


def _topic_start(words: list[Token], mood: Mood) -> tuple[int, int]:
    """Where the clause goes on to a topic, and how many clauses that may have."""
    for at, word in enumerate(words[1:], 1):
        head, lower = words[:at], word.lower_
        before = [each.lemma_.lower() for each in head[-2:]]
        governors = vocabulary()["topics"].get(lower, "").split()
        if (lower in _ABOUT and word.dep_ == "prep") or set(before).intersection(governors):
            return at, sum(each.lower_ in _ASKING for each in words[at + 1 : at + 2])
        is_hoped = before[-1] in ("hope", "wish") or ("hear" in before and lower in ("you", "your"))
        if lower in _ASKING or is_hoped or (mood is _advice and lower in ("before", "depending")):
            return at, 1
        if mood is _of_sources:
            is_new = not (_is_small(word) or is_in(word, "source", "citing", "discourse"))
            is_object = is_new and any(is_in(each, "citing") for each in head)
        else:
            is_object = is_in(head[-1], "knowing")
        if is_object and is_negated(head):
            has_article = head[-1].pos_ == "DET" and head[-1].lower_ != "no"
            return at - has_article, int(lower == "that")
    return len(words), 0


def _denied(topic: list[Token], blames_sources: bool) -> list[Token]:
    """A refusal's topic, if the sources are blamed and it names something."""
    for at, word in enumerate(topic):
        place = [each for each in topic[at + 1 :] if not _is_small(each)]
        if word.lower_ in ("in", "from") and _of_sources(place, place):
            topic, blames_sources = topic[:at], True
            break
    start = 0
    for at, word in enumerate(topic):
        if not (_is_small(word) or is_in(word, "talk", "source", "courtesy", "citing", "vague")):
            return topic[start:] * blames_sources
        if word.lower_ in (*_ABOUT, "on") or (at == 0 and word.lower_ == "of"):
            start = at + 1
    return []


def _in_formulas(words: list[Token]) -> set[int]:
    spellings = [{"?", word.lower_, word.lemma_.lower()} for word in words]
    present, found = set[str]().union(*spellings), set[int]()
    for formula in vocabulary()["formulas"]:
        parts = [set(part.split("|")) for part in formula.split()]
        for at in range(len(words) - len(parts) + 1) if parts[0] & present else ():
            if all(map(and_, parts, spellings[at:])):
                found.update(word.i for word in words[at : at + len(parts)])
    return found


def _is_small(word: Token) -> bool:
    is_manner = word.lower_.endswith("ly") and word.dep_ == "advmod" and word.head.pos_ == "VERB"
    is_small = (
        word.lower_ in STOP_WORDS
        or is_in(word, "small")
        or (is_manner and not is_in(word, "particulars"))
    )
    is_count = word.like_num and bool(_OWN_COUNT.match(word.doc[word.i :].text))
    return (is_small and word.lower_ not in _OTHERS) or is_count
