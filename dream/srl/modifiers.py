"""Which role a verb's prepositional phrase, adverb or adverbial clause plays."""

import re

from spacy.tokens import Token

from dream.srl.phrases import child
from dream.srl.verbs import COPULAS, PLACING, is_passive, subject_role, word_set

_TIME_NOUNS = word_set(
    """
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec jan. feb. aug. sept. oct. nov. dec.
    monday tuesday wednesday thursday friday saturday sunday spring summer autumn fall winter
    second minute hour day week weekend month year decade century centuries era period season
    morning afternoon evening night noon midnight today tomorrow yesterday tonight time moment
    date age past future while meantime beginning childhood lifetime am pm a.m. p.m. bc ad
    """
)
_PARTS = word_set("end start middle rest half course part turn")
_MANNER_NOUNS = word_set(
    "way manner fashion fact addition order case general particular terms rate price cost basis"
)
_DATE = re.compile(r"(1\d|20)\d\ds?|'?\d0s|\d\d?[:/]\d\d?([:/]\d+)?")
_TIME_PREPOSITIONS = word_set("after before during since until till upon following prior")
_PLACE_PREPOSITIONS = word_set(
    "in at on near inside outside within across throughout around behind beneath along among"
)
_PREPOSITION_ROLES = {
    "because": "ARGM-CAU",
    "due": "ARGM-CAU",
    "by": "ARGM-MNR",
    "without": "ARGM-MNR",
    "via": "ARGM-MNR",
    "through": "ARGM-MNR",
    "toward": "ARGM-DIR",
    "towards": "ARGM-DIR",
    **dict.fromkeys(word_set("despite according unlike besides given including"), "ARGM-ADV"),
}
_ADVERB_ROLES = {
    **dict.fromkeys(
        word_set(
            """
            now then when always often still already again soon ago later earlier early late once
            ever sometimes usually recently currently previously formerly originally initially
            eventually finally immediately first yet before since long longer forever frequently
            daily annually subsequently afterwards shortly occasionally lately anymore asap twice
            """
        ),
        "ARGM-TMP",
    ),
    **dict.fromkeys(
        word_set("here there where everywhere somewhere anywhere elsewhere abroad worldwide"),
        "ARGM-LOC",
    ),
    **dict.fromkeys(
        word_set(
            """
            also just only even really actually probably maybe perhaps definitely certainly simply
            apparently unfortunately hopefully otherwise mostly mainly primarily generally
            """
        ),
        "ARGM-ADV",
    ),
    **dict.fromkeys(word_set("so however thus therefore anyway instead though"), "ARGM-DIS"),
    **dict.fromkeys(word_set("back away forward down up out home"), "ARGM-DIR"),
    **dict.fromkeys(word_set("much more less most very highly greatly"), "ARGM-EXT"),
    "why": "ARGM-CAU",
    "never": "ARGM-NEG",
}
_CLAUSE_ROLES = {
    **dict.fromkeys(word_set("when whenever while after before until till once"), "ARGM-TMP"),
    **dict.fromkeys(word_set("where wherever"), "ARGM-LOC"),
    **dict.fromkeys(word_set("because since"), "ARGM-CAU"),
    **dict.fromkeys(word_set("to so"), "ARGM-PRP"),
}


def _names_a_time(word: Token) -> bool:
    text = word.lower_
    if text in _PARTS and (whole := child(word, "prep")) is not None:  # "the end of March"
        return any(map(_names_a_time, whole.rights))
    return (
        text in _TIME_NOUNS or text.removesuffix("s") in _TIME_NOUNS or bool(_DATE.fullmatch(text))
    )


def _is_complement_of(word: Token, verbs: frozenset[str]) -> bool:
    """Whether `word` is what completes its verb, as in "it is in Paris"."""
    verb = word.head
    return verb.lower_ in verbs and verb.i < word.i and child(verb, "attr", "acomp") is None


def preposition_role(preposition: Token) -> str:
    word, verb = preposition.lower_, preposition.head
    noun = child(preposition, "pobj")
    if word in _TIME_PREPOSITIONS or (noun is not None and _names_a_time(noun)):
        return "ARGM-TMP"
    if _is_complement_of(preposition, PLACING):
        return "ARG2"
    if word in _PREPOSITION_ROLES:
        return _PREPOSITION_ROLES[word]
    if word in _PLACE_PREPOSITIONS and noun is not None:
        if noun.lower_ in _MANNER_NOUNS:
            return "ARGM-MNR"
        if word != "on" or noun.tag_.startswith("NNP") or preposition.i != verb.i + 1:
            return "ARGM-LOC"
    if preposition.i < verb.i or verb.lower_ in COPULAS:
        return "ARGM-ADV"
    takes_object = is_passive(verb) or child(verb, "dobj") is not None
    return "ARG2" if takes_object or subject_role(verb) == "ARG1" else "ARG1"


def adverb_role(adverb: Token) -> str:
    word = adverb.lower_
    role = "ARGM-TMP" if _names_a_time(adverb) else _ADVERB_ROLES.get(word)
    if role in (None, "ARGM-LOC", "ARGM-DIR") and _is_complement_of(adverb, COPULAS):
        return "ARGM-ADV" if word.endswith("ly") else "ARG2"
    return role or ("ARGM-MNR" if adverb.dep_ == "advmod" else "ARGM-ADV")


def clause_role(verb: Token) -> str:
    opener = next((word.lower_ for word in verb.lefts if word.lower_ in _CLAUSE_ROLES), "")
    return _CLAUSE_ROLES.get(opener, "ARGM-ADV")
