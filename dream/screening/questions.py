"""Makes a statement of a short answer and its question: "$99" says nothing by itself."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from dream.formats.sentences import split_sentences
from dream.screening.english import clause_count, parsed, text_of
from dream.screening.pronouns import pronoun_subject
from dream.text.cover import exact_terms, terms
from dream.text.language import is_english

if TYPE_CHECKING:
    from spacy.tokens import Token

_AUXILIARIES = (
    "am|is|are|was|were|do|does|did|has|have|had|can|could|may|might|must|shall|should|will|would"
)
_AUXILIARY = re.compile(_AUXILIARIES, re.IGNORECASE)
_BE = ("am", "is", "are", "was", "were")
_DO = ("do", "does", "did")
# Verbs that the tagger takes for nouns where a question's word order leaves them after one.
_ALSO_NOUNS = frozenset(
    """
    accept access charge cost cover end feature grant last limit need offer open permit require run
    sell ship start support take use work
    """.split()  # noqa: SIM905
)
_POLAR = re.compile(
    r"(?i)(?:the (?:short )?answer is:? )?(?:(?P<yes>yes|yeah|yep|I (?:think|believe) so"
    r"|(?:that's |that is )?(?:correct|true|right))"
    r"|(?:(?:\w+ly|of course|I'm afraid),? not?|I don't (?:think|believe) so"
    r"|no|nope|(?:that's |that is )?(?:incorrect|false)|not at all))(?:[.!]*$|(?:[,.!:;]| ?[—–]"
    r"| -) ?(?P<rest>.+))"
)
# As in "Yes, it does."
_ECHO = re.compile(
    rf"(?i)(?:it|he|she|they|you|we|I|there|that)(?:'s|'re| (?:{_AUXILIARIES}|ca|wo))"
    r"(?P<no>n't| ?not)?[.!]*$"
)
_REQUEST = re.compile(
    r"(?i)(?:(?:hi|hello|hey|please|so|and|ok|okay),? )*"
    r"(?:(?:(?:can|could|would) you (?:please )?)?(?:tell|give|show) me|do you know|I(?:'d like"
    r"| want) to know)? ?"
)
_WH = re.compile(
    r"(?i)(?:(?P<preposition>in|on|at|by|for|from|to|with) )?"
    r"(?P<wh>how(?: \w+)??(?= )|what|which|whom?|whose|when|where|why)\b"
)
_PREPOSITION = re.compile(
    r"(?i)(?:in|on|at|by|for|from|to|after|before|during|since|until|within|because|near|between"
    r"|every|through|via|with|under|when|once)\b"
)
_ONLY_THE_ANSWER = re.compile(
    r"(?i)(?:the answer is|it(?:'s| is| was)|that(?:'s| is| would be)):? (.+)"
)
_PRONOUN = re.compile(r"(?:It|He|She|They)\b(?= [a-z]|'s )")
_TIME_OF_DAY = re.compile(r"(?i)\d{1,2}(?::\d\d| ?[ap]\.?m\b)|noon|midnight")
_LABELLED = re.compile(r"[A-Za-z][\w ]*: ")
_TAG = re.compile(r"(?i),? (?:right|correct|isn't it|is that (?:right|correct|so))$")
_SHORT_WORDS = 12
# In another language, an answer of so many words that takes up the question is a sentence.
_WHOLE_WORDS = 5
_QUESTION_CHARACTERS = 400


class _Clause(NamedTuple):
    """A question's words in the order of a statement."""

    subject: str
    auxiliary: str
    rest: list[Token]


def _tagged(text: str) -> list[Token]:
    return list(parsed(text))


def is_yes_or_no(answer: str) -> bool:
    return bool((polar := _POLAR.match(answer)) and not polar["rest"])


def asks_yes_or_no(question: str) -> bool:
    """It does not if it only asks for something to be done."""
    is_request = re.match(r"(?i)(?:can|could|would|will) you|do you know", question)
    return bool(_AUXILIARY.fullmatch(question.partition(" ")[0])) and not is_request


def completed(answer: str, question: str) -> str:
    """`answer` as a statement that needs no question. One that is so already stays as it is."""
    sentences = split_sentences(question[-_QUESTION_CHARACTERS:]) or [""]
    question = next((s for s in reversed(sentences) if s.endswith("?")), sentences[-1])
    is_asked = _WH.match(question) or _REQUEST.sub("", question, count=1) != question
    if _LABELLED.match(answer) or (question.endswith((".", "!")) and not is_asked):
        return answer
    question = _REQUEST.sub("", question, count=1).rstrip("?.! ")
    question = re.sub(r"(?i)^(what|who|where|when|how)'s", r"\1 is", question)
    question = re.sub(r"(?i)^(is|are|was|were|do|does|did|has|have)n't", r"\1", question)
    question = _TAG.sub("", question)
    polar, echo = _POLAR.match(answer), _ECHO.match(answer)
    if not question or not (polar or len(answer.split()) <= _SHORT_WORDS):
        return answer
    if not is_english(f"{question} {answer}"):  # the parser would make nonsense of it
        is_whole = len(answer.split()) >= _WHOLE_WORDS and terms(answer) & terms(question)
        return answer if is_whole else f"{question}? {answer}"
    if not (words := _tagged(f"{question}?")[:-1]):
        return answer
    if polar or echo:
        if _WH.match(question) and not re.search(r"(?i)\b(?:if|whether)\b", question):
            return completed(polar["rest"], question) if polar and polar["rest"] else answer
        is_yes = bool(polar["yes"]) if polar else not (echo and echo["no"])
        return _sentence(_yes_or_no(words, is_yes, polar["rest"] if polar else None))
    if (bare := _ONLY_THE_ANSWER.fullmatch(answer)) and _WH.match(question):
        answer = bare[1]
    elif _is_clause(answer):
        return _with_subject(answer, words)
    if "," in question or clause_count(words) > 1:  # no clean sentence can be made of these
        return _sentence(f"{question}? {answer}")
    return _sentence(_filled_in(words, answer.rstrip(".!")))


def _is_clause(answer: str) -> bool:
    tags = [word.tag_ for word in _tagged(answer)[" " not in answer :]]
    return answer.startswith("This ") or not {"VBZ", "VBP", "VBD", "MD", "VB"}.isdisjoint(tags)


def _sentence(text: str) -> str:
    text = " ".join(text.split()).rstrip(".!")
    return f"{text[:1].upper()}{text[1:]}."


def _yes_or_no(words: list[Token], is_yes: bool, more: str | None) -> str:
    clause = _uninverted(words) if _AUXILIARY.fullmatch(words[0].text) else None
    if clause:
        verb = clause.auxiliary + ("" if is_yes else " not")
        said = f"{clause.subject} {verb.replace('can not', 'cannot')} {text_of(clause.rest)}"
    else:
        skipped = words[0].lower_ in (*_DO, "if", "whether")
        said = ("" if is_yes else "it is not true that ") + text_of(words[skipped:])
    if not more or _ECHO.match(more):
        return said
    # An answer that goes on to say it all again needs no help.
    return more if terms(said) <= terms(more) else f"{said}, and {more}"


def _uninverted(words: list[Token]) -> _Clause | None:
    """`words` start with an auxiliary, and the subject follows it."""
    auxiliary, rest = words[0].lower_, words[1:]
    if len(rest) < 2:
        return None
    if rest[0].tag_ in ("PRP", "EX"):
        # Who asks "Can I" is answered "you can", and who asks "Do you", "we do".
        is_asker = rest[0].lower_ in ("i", "we")
        auxiliary = (
            {"am": "are", "was": "were"}.get(auxiliary, auxiliary) if is_asker else auxiliary
        )
        subject = "you" if is_asker else "we" if rest[0].text == "you" else rest[0].text
        return _Clause(subject, auxiliary, rest[1:])
    ends = (n for n in range(1, len(rest)) if _ends_subject(rest[n - 1], rest[n], auxiliary in _BE))
    # The tagger takes a last "cost" or "end" for a noun, but the clause needs its verb.
    end = next(ends, len(rest) - 1 if auxiliary in _BE or rest[-1].text.islower() else None)
    return None if end is None else _Clause(text_of(rest[:end]), auxiliary, rest[end:])


def _ends_subject(last: Token, following: Token, after_be: bool) -> bool:
    is_letter = len(last.text) == 1 and last.text.isupper()
    if not (is_letter or last.pos_ in ("NOUN", "PROPN", "NUM", "PRON")) or last.tag_ == "PRP$":
        return False
    if following.text[0].isupper() or not last.text_with_ws.endswith(" "):
        return False
    if following.pos_ in ("VERB", "AUX", "ADV") or (not after_be and following.text in _ALSO_NOUNS):
        return True
    return after_be and following.pos_ in ("DET", "ADJ", "ADP", "SYM") and following.text != "of"


def _filled_in(words: list[Token], answer: str) -> str:
    """The question as a statement, with `answer` for its question word."""
    question = text_of(words)
    verbs = (
        n
        for n, w in enumerate(words)
        if n and (_AUXILIARY.fullmatch(w.text) or w.tag_ in ("VBZ", "VBD", "VBP"))
    )
    if not (asked := _WH.match(question)) or (at := next(verbs, None)) is None:
        return f"{question}{'?' if asked else ':'} {answer}"
    if re.match(r"(?:The|An?|In|On|At|By|For|About|Within|After|Because|Every|Up|From) ", answer):
        answer = answer[0].lower() + answer[1:]
    phrase, verb, rest = text_of(words[:at]).lower(), words[at].lower_, words[at + 1 :]
    counted = text_of(words[2:at]) if phrase.startswith("how many") else ""
    answer += f" {counted}" * (not terms(counted) & terms(answer))
    link = asked["preposition"] or _link(phrase)
    link = "at" if link == "in" and _TIME_OF_DAY.match(answer) else link
    placed = answer if _PREPOSITION.match(answer) else f"{link} {answer}"
    is_inverted = rest and (
        link or verb in _DO or rest[0].pos_ not in ("VERB", "ADP", "ADV", "AUX", "PART")
    )
    as_subject = f"{answer} {text_of(words[at:])}"
    if not (_AUXILIARY.fullmatch(verb) and is_inverted):
        return as_subject
    has_verb = any(word.pos_ == "VERB" for word in rest[1:]) or rest[0].tag_ == "EX"
    if verb in _BE and not (has_verb and (link or rest[-1].pos_ in ("VERB", "ADP") or counted)):
        is_subject = (phrase.startswith("which ") or rest[0].pos_ == "ADJ") and not link
        return as_subject if is_subject else f"{text_of(rest)} {verb} {placed}"
    if not (clause := _uninverted(words[at:])):
        return as_subject if verb in ("has", "have", "had") else f"{text_of(rest)} {placed}"
    # An object follows its verb, and anything else comes last.
    ends = (n + 1 for n, w in enumerate(clause.rest) if w.pos_ == "VERB" or w.text in _ALSO_NOUNS)
    cut = len(clause.rest) if link or clause.rest[-1].pos_ == "ADP" else next(ends, 1)
    before, after = text_of(clause.rest[:cut]), text_of(clause.rest[cut:])
    return f"{clause.subject} {clause.auxiliary} {before} {placed} {after}"


def _link(phrase: str) -> str:
    if phrase in ("when", "where") or re.fullmatch(
        r"(?:what|which) (?:year|month|century)", phrase
    ):
        return "in"
    return {"why": "because of", "how": "by", "what time": "at", "what day": "on"}.get(phrase, "")


def _with_subject(answer: str, words: list[Token]) -> str:
    """A whole sentence that leaves unsaid what it is about: "It costs $99", "The price is $99"."""
    at = next((n for n, word in enumerate(words) if _AUXILIARY.fullmatch(word.text)), None)
    if (pronoun := _PRONOUN.match(answer)) and pronoun_subject(answer) and at is not None:
        is_named = words[at].lower_ in _BE and at and words[-1].pos_ in ("NOUN", "PROPN")
        clause = _uninverted(words[at:])
        subject = text_of(words[at + 1 :]) if is_named else clause and clause.subject
        if subject and subject.lower() not in ("you", "there"):
            return _sentence(subject + re.sub("^'s", " is", answer[pronoun.end() :]))
    name = _name(words)
    if (
        not name
        or terms(name) & terms(answer)
        or not all(t[0].isdigit() for t in exact_terms(answer))
    ):
        return answer
    return f"For {name}, {answer[0].lower()}{answer[1:]}" if answer.startswith("The ") else answer


def _name(words: list[Token]) -> str:
    """The question's last run of nouns that has a capital in it."""
    runs: list[list[Token]] = [[]]
    for word in words[1:]:
        if word.pos_ in ("NOUN", "PROPN") or (word.text[0].isupper() and word.text != "I"):
            runs[-1].append(word)
        else:
            runs.append([])
    return next((text_of(run) for run in reversed(runs) if not text_of(run).islower() and run), "")
