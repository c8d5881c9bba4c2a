"""Finds a subject that is only a pronoun, and the name in the context that it stands for.

A wrong name would give a confident wrong verdict, so where the context leaves a doubt, the pronoun
stays and the claim is flagged.
"""

import re

from dream.formats.sentences import split_sentences
from dream.text.words import STOP_WORDS

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
# Words before the subject that name nobody: "In May 1903, ", "Two years later, ", "Then ".
_LEAD_IN = (
    r"(?:(?:In|On|By|At|As|After|Before|During|From|Since|Until|However|Later|Then|Today|Also|But"
    r"|And|Now|Afterwards|Meanwhile|Born|(?:Final|Eventual|Initial|Original|Current)ly"
    r"|\w+ (?:year|month|week|day)s? later),? "
    rf"(?:(?:{_MONTH}|[a-z\d][\w-]*),? ){{0,6}}?)"
)
_PRONOUN_SUBJECT = re.compile(
    rf"{_LEAD_IN}??(?P<pronoun>(?i:he|she|it|they|we|you)|I|^(?:His|Her|Its|Their|Our|Your|My)"
    r"(?! (?:is|was|has) )|(?<=, )(?:his|her|its|their)"
    r"|(?:This|That|These|Those)(?= (?:is|was|are|were|has|have|had) ))"
    r"(?=(?:'s)? [a-z\d]|(?<!It)'[a-z])"
)
_EMPTY_IT = re.compile(
    r"(?i)it(?:'s| is| was| has been) (?:not )?(?:\w+ that"
    r"|(?:(?:im)?possible|(?:il)?legal|necessary|(?:un)?safe|common|easy|hard) (?:to|for))\b"
    r"|it takes "
)
_CAPITALISED = r"[A-ZÀ-ÖØ-ÞĀ-Ž][\w.&-]*(?:'[A-Z]\w+)?"
_PARTICLE = "(?:of|the|and|de|da|del|van|von|der|la)"
_NAMED_SUBJECT = re.compile(
    rf"{_LEAD_IN}?(?P<name>"
    r"[Tt]he(?: [a-z-]+){1,2}?(?= (?:is|was|are|were|has|have|had|\w+ed) )"
    rf"|(?:the )?{_CAPITALISED}(?: (?:{_PARTICLE} )*{_CAPITALISED}| \d+)*"
    r")(?: \([^()]*\))?(?:, [^,]+,)? (?P<predicate>[a-z].*)"
)
_LINKING_VERB = re.compile(r"(?:is|was|are|were|has|have|had|lies|stands|opened|remains)\b")
_PAST_VERB = re.compile(
    r"(?:\w+ed|became|began|built|grew|led|left|made|met|ran|sang|spent"
    r"|taught|took|went|won|wrote)\b"
)
_ABOUT_A_PERSON = re.compile(
    r"\b(?:born|died|married|he|she|his|her|who)\b"
    r"|^(?:is|was) an? (?:[\w-]+ ){0,3}?(?:\w{2,}(?:ist|ician|rian|ess|man)|actor|author|poet|king"
    r"|queen|writer|painter|singer|composer|player|director|engineer|philosopher|inventor)\b"
)
_BY_SOMEONE = re.compile(r"\bby [A-Z]")
_DISAMBIGUATION = re.compile(r" \([^()]*\)$")
_LONGEST_TOPIC = 10
_CONTEXT_READ = 2000

_POSSESSIVES = ("his", "her", "its", "their")
_PERSONAL = ("he", "she", "his", "her")
_PLURAL = ("they", "their", "these", "those")
_SPEAKERS = ("i", "my", "we", "our", "you", "your")


def pronoun_subject(statement: str) -> re.Match[str] | None:
    found = _PRONOUN_SUBJECT.match(statement)
    return None if not found or _EMPTY_IT.match(statement, found.start("pronoun")) else found


def resolve(subject: re.Match[str], context: str) -> str | None:
    """The statement with a name from `context` in place of its pronoun, if one clearly fits."""
    pronoun = subject["pronoun"].lower()
    if pronoun in _SPEAKERS or not (name := _antecedent(pronoun, context)):
        return None
    before, after = subject.string[: subject.start("pronoun")], subject.string[subject.end() :]
    name = re.sub(r"^The (?=[a-z])", "the ", name) if before else name[0].upper() + name[1:]
    if pronoun in _POSSESSIVES:
        name += "'s"
    return before + name + re.sub(r"^'re\b", " are", re.sub(r"^'ve\b", " have", after))


def _antecedent(pronoun: str, context: str) -> str | None:
    lines = context[-_CONTEXT_READ:].split("\n")
    for sentence in reversed([each for line in lines for each in split_sentences(line)]):
        if pronoun_subject(sentence):
            continue
        if _is_topic(sentence):
            return _DISAMBIGUATION.sub("", sentence.replace("_", " "))
        subject = _NAMED_SUBJECT.match(sentence)
        if subject and _fits(pronoun, subject["name"], subject["predicate"], sentence):
            return subject["name"]
        # "He" may reach back past a sentence that names nobody else; "it" may mean anything there.
        if pronoun not in _PERSONAL or not subject or re.search("[A-Z]", subject["predicate"]):
            return None
    return None


def _is_topic(text: str) -> bool:
    words = text.split()
    # A name may end in a full stop, as in "Apple Inc.", but then has no ordinary word.
    is_name = all(not word.islower() or re.fullmatch(_PARTICLE, word) for word in words)
    has_verb = any(
        _LINKING_VERB.fullmatch(word) or _PAST_VERB.fullmatch(word)
        for word in words[1:]
        if word.islower()
    )
    return len(words) <= _LONGEST_TOPIC and not has_verb and (is_name or text[-1] not in ".!?")


def _fits(pronoun: str, name: str, predicate: str, sentence: str) -> bool:
    if name.lower() in STOP_WORDS:
        return False
    has_article = name.lower().startswith("the ")
    is_linked = bool(_LINKING_VERB.match(predicate))
    is_person = bool(_ABOUT_A_PERSON.search(predicate)) or "(born" in sentence
    if pronoun in _PERSONAL:
        if has_article or " and " in name:
            return False
        if is_linked:
            return is_person or (" " in name and not _BY_SOMEONE.search(predicate))
        return " " in name or bool(_PAST_VERB.match(predicate))
    if pronoun in _PLURAL:
        return " and " in name or name.endswith("s") or predicate.startswith(("are ", "were "))
    # In "Shakespeare wrote Hamlet", "it" is the object.
    return not is_person and (is_linked or (has_article and not re.search(" [A-Z]", predicate)))
