"""Classes of verbs whose arguments take unusual roles."""

from spacy.tokens import Token

from dream.srl.phrases import child


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _inflected(stems: str, irregular: str = "") -> frozenset[str]:
    """Also holds some forms that are no words, which does no harm."""
    forms = set(irregular.split())
    for stem in stems.split():
        forms |= {stem, f"{stem}s", f"{stem}es", f"{stem[:-1]}ies", f"{stem[:-1]}ied"}
        for base in (stem.removesuffix("e"), stem + stem[-1]):
            forms |= {f"{base}ed", f"{base}ing"}
    return frozenset(forms)


BE = word_set("be am is are was were been being 's 're 'm ’s ’re ’m")
COPULAS = BE | _inflected("become seem remain", "became")
# Their only argument is the thing that something happens to.
UNACCUSATIVE = _inflected(
    """
    occur happen exist appear arrive come die fall rise grow begin start end continue increase
    decrease change open close premiere air last consist belong lie stay emerge originate
    """,
    "came fell fallen rose risen grew grown began begun dying lay lying",
)
# A place is one of their own arguments, not a setting.
PLACING = COPULAS | _inflected(
    "put place locate situate stay sit stand arrive look result participate involve specialize",
    "sat stood",
)
# What they report may come before them.
SPEECH = _inflected(
    "say add ask tell write note explain state claim report think guess believe suppose",
    "said told wrote thought",
)
# With "to", they only lend a tense or a mood to the next verb.
_SEMI_MODALS = word_set("have has had having going gon used got")


def is_passive(verb: Token) -> bool:
    if child(verb, "auxpass", "agent", "nsubjpass") is not None:
        return True
    if verb.tag_ != "VBN" or child(verb, "aux", "dobj", "nsubj") is not None:
        return False
    return verb.dep_ != "conj" or is_passive(verb.head)


def is_auxiliary(verb: Token) -> bool:
    if verb.dep_ in ("aux", "auxpass"):
        return child(verb, "attr", "acomp") is None  # else the parser has mistaken a copula
    complement = child(verb, "xcomp")
    return (
        verb.lower_ in _SEMI_MODALS
        and complement is not None
        and complement.left_edge.tag_ == "TO"
        and child(verb, "dobj", "auxpass") is None
    )


def subject_role(verb: Token) -> str:
    if child(verb, "auxpass") is not None and child(verb, "dobj") is not None:
        return "ARG2"  # "she was given the prize"
    undergoes = verb.lower_ in UNACCUSATIVE and child(verb, "dobj", "xcomp") is None
    return "ARG1" if undergoes or verb.lower_ in COPULAS or is_passive(verb) else "ARG0"
