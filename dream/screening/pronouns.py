"""Finds a subject that is only a pronoun or "the company", and the name that it stands for.

A wrong name would give a confident wrong verdict, so where the context leaves a doubt, the pronoun
stays and the claim is flagged.
"""

from __future__ import annotations

import re
from itertools import chain
from typing import TYPE_CHECKING

from dream.formats.sentences import split_sentences
from dream.screening.clauses import said
from dream.screening.english import parsed
from dream.screening.markup import without_markup

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
# Words before the subject that name nobody: "In May 1903, ", "Two years later, ", "Then ".
_LEAD_IN = (
    r"(?:(?:In|On|By|At|As|After|Before|During|From|Since|Until|However|Later|Then|Today|Also|But"
    r"|And|Now|Afterwards|Meanwhile|Born|(?:Final|Eventual|Initial|Original|Current)ly"
    r"|\w+ (?:year|month|week|day)s? later),? "
    rf"(?:(?:{_MONTH}|[a-z\d][\w-]*),? ){{0,6}}?)"
)
_PRONOUN_SUBJECT = re.compile(
    rf"{_LEAD_IN}??(?P<pronoun>(?i:he|she|it|they|we)|I|^(?:His|Her|Its|Their|Our|My)"
    r"(?! (?:is|was|has) )|(?<=, )(?:his|her|its|their)"
    r"|(?:This|That|These|Those)(?= (?:is|was|are|were|has|have|had) ))"
    r"(?=(?:'s)? [a-z\d]|(?<!It)'[a-z])"
)
_EMPTY_IT = re.compile(
    r"(?i)it(?:'s| is| was| has been) (?:not )?(?:\w+ that"
    r"|(?:(?:im)?possible|(?:il)?legal|necessary|(?:un)?safe|common|easy|hard|important|best|recommended"
    r"|essential|crucial) (?:to|for))\b"
    r"|it takes "
)
_COMMON_NOUN = re.compile(r"(?P<pronoun>(?:The|This|That) (?P<noun>[a-z]+))(?=(?:'s)? [a-z])")
_ORGANISATIONS = {"company", "firm", "business", "group", "organization", "organisation", "bank"}
_PERSON = re.compile(
    r"\b(?:born|died|married|he|she|his|her|who)\b"
    r"| (?:is|was) an? (?:[\w-]+ ){0,3}?(?:\w{2,}(?:ist|ician|rian|ess|man)|actor|author|poet|king"
    r"|queen|writer|painter|singer|composer|player|director|engineer|philosopher|inventor)\b"
)
_INDEFINITE = ("a", "an", "no", "some", "many", "most", "every", "each", "all")
_LONGEST_NAME = 10
_CONTEXT_READ = 2000

_POSSESSIVES = ("his", "her", "its", "their")
_PERSONAL = ("he", "she", "his", "her")
_PLURAL = ("they", "their", "these", "those")
_SPEAKERS = ("i", "my", "we", "our")


def pronoun_subject(statement: str) -> re.Match[str] | None:
    found = _PRONOUN_SUBJECT.match(statement)
    return None if not found or _EMPTY_IT.match(statement, found.start("pronoun")) else found


def resolved(statement: str, context: str) -> str | None:
    """With a name from `context` in place of its subject, if one clearly fits."""
    if not (subject := pronoun_subject(statement) or _common_noun(statement)):
        return None
    pronoun = subject["pronoun"].lower()
    if pronoun in _SPEAKERS or not (name := _antecedent(pronoun, context)):
        return None
    before, after = statement[: subject.start("pronoun")], statement[subject.end() :]
    name = re.sub(r"^The (?=[a-z])", "the ", name) if before else name[0].upper() + name[1:]
    if pronoun in _POSSESSIVES:
        name += "'s"
    return before + name + re.sub(r"^'re\b", " are", re.sub(r"^'ve\b", " have", after))


def _common_noun(statement: str) -> re.Match[str] | None:
    found = _COMMON_NOUN.match(statement)
    noun = parsed(statement)[1] if found else None
    return (
        found
        if noun
        and noun.dep_ in ("nsubj", "nsubjpass", "poss")
        and noun.n_rights <= (noun.dep_ == "poss")
        else None
    )


def _antecedent(pronoun: str, context: str) -> str | None:
    lines = map(without_markup, context[-_CONTEXT_READ:].split("\n"))
    for sentence in reversed([each for line in lines for each in split_sentences(line)]):
        if not (sentence := said(sentence).claim) or pronoun_subject(sentence):
            continue
        words = parsed(sentence)
        if not any(word.pos_ in ("VERB", "AUX") and word.is_lower for word in words):
            is_sentence = sentence[-1] in ".!?" and any(word.is_lower for word in words)
            is_name = len(words) <= _LONGEST_NAME and " " not in pronoun and not is_sentence
            return re.sub(r" \([^()]*\)$|:$", "", sentence.replace("_", " ")) if is_name else None
        subject = _subject(words)
        if subject and subject.pos_ in ("NOUN", "PROPN") and _fits(pronoun, subject):
            return _name(subject)
        # "He" may reach back past a sentence that names nobody else; "it" may mean anything there.
        if pronoun not in _PERSONAL or any(w.pos_ == "PROPN" for w in words[1:]) or not subject:
            return None
    return None


def _subject(words: Doc) -> Token | None:
    """A sentence that opens with a name and a verb has that subject, whatever the parser says."""
    found = (w for w in words if w.dep_.startswith("nsubj") and w.head.dep_ == "ROOT")
    named = (w for w in words[:-1][:1] if w.pos_ == "PROPN" and w.nbor().pos_ == "VERB")
    return next(chain(found, named), None)


def _name(subject: Token) -> str | None:
    """Without what commas, brackets and clauses add."""
    end = subject.i + 1
    for word in subject.doc[end : subject.right_edge.i + 1]:
        if word.text in (",", "(") or word.tag_.startswith(("W", "V")):
            break
        end = word.i + 1
    name = subject.doc[subject.left_edge.i : end]
    is_definite = name[0].lower_ not in _INDEFINITE
    return name.text if is_definite and len(name) <= _LONGEST_NAME else None


def _fits(pronoun: str, subject: Token) -> bool:
    verb, text = subject.head, subject.doc.text
    roles = {child.dep_: child for child in verb.children}
    # Its verb tells "Tarn Foods is" from "the foods are".
    agreeing = roles.get("aux") or roles.get("auxpass") or verb
    is_singular = agreeing.tag_ == "VBZ" or agreeing.lower_ == "was"
    is_plural = not is_singular and (subject.tag_.endswith("S") or bool(subject.conjuncts))
    is_name = subject.is_title and subject.left_edge.lower_ != "the" and not is_plural
    if pronoun in _PERSONAL:
        return is_name and not subject.conjuncts and "agent" not in roles
    if pronoun in _PLURAL or is_plural:
        is_kind = subject.pos_ == "NOUN" and not (subject.n_lefts or subject.conjuncts)
        return pronoun in _PLURAL and is_plural and not is_kind
    if noun := pronoun.partition(" ")[2]:  # "this plan" is "the Basic plan"
        is_fuller = subject.lower_ == noun and subject.n_lefts > 1
        return is_fuller or (
            noun in _ORGANISATIONS and is_name and "acomp" not in roles and not _PERSON.search(text)
        )
    # In "Shakespeare wrote Hamlet", "it" is the object.
    has_rival = "dobj" in roles and roles["dobj"].tag_ in ("NN", "NNP") and verb.tag_ != "VBZ"
    return not (has_rival or _PERSON.search(text))
