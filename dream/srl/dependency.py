"""Semantic roles by rule, from spaCy's dependency parse."""

from collections.abc import Iterator, Sequence

from spacy.tokens import Doc, Token

from dream.srl import verbs
from dream.srl.frames import VERB, Frame, Span
from dream.srl.modifiers import adverb_role, clause_role, preposition_role
from dream.srl.phrases import child, phrase

_SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass")
_RELATIVE_PRONOUNS = verbs.word_set("who whom which that where when")
# Clauses that borrow a missing subject from the clause above.
_DEPENDENT_CLAUSES = ("conj", "xcomp", "advcl", "pcomp", "prep", "acomp", "aux", "auxpass")
_FIXED_ROLES = {
    "dobj": "ARG1",
    "dative": "ARG2",
    "acomp": "ARG2",
    "oprd": "ARG2",
    "agent": "ARG0",
    "intj": "ARGM-DIS",
    "neg": "ARGM-NEG",
}

# A role, and the head of the phrase that plays it.
Argument = tuple[str, Token]


class DependencyEngine:
    needs_dependencies = True

    def label(self, docs: Sequence[Doc], predicates: Sequence[Sequence[int]]) -> list[list[Frame]]:
        return [
            [_frame(doc[position]) for position in positions]
            for doc, positions in zip(docs, predicates, strict=True)
        ]


def _frame(verb: Token) -> Frame:
    """Where two arguments overlap, the one that was found first stays."""
    particle = child(verb, "prt")
    has_particle = particle is not None and particle.i == verb.i + 1
    spans = [Span(VERB, verb.i, verb.i + 1 + has_particle)]
    for role, head in () if verbs.is_auxiliary(verb) else _arguments(verb):
        span = phrase(role, head, verb)
        if span.start < span.end and all(
            span.end <= taken.start or taken.end <= span.start for taken in spans
        ):
            spans.append(span)
    return Frame(verb.i, tuple(sorted(spans, key=lambda span: span.start)))


def _arguments(verb: Token) -> Iterator[Argument]:
    if verb.dep_ == "amod":  # "the winning film", "a stolen car"
        yield "ARG0" if verb.tag_ == "VBG" else "ARG1", verb.head
    for dependent in (*verb.children, *_shared_complements(verb)):
        if role := _role(dependent, verb):
            yield from _resolved(role, dependent)
    if child(verb, *_SUBJECTS, "expl") is None:
        if (subject := _understood_subject(verb)) is not None:
            yield from _resolved(verbs.subject_role(verb), subject)
    elif verb.dep_ == "relcl" and _lacks_object(verb):  # "the film she made"
        yield "ARG1", verb.head


def _shared_complements(verb: Token) -> list[Token]:
    """What follows the last verb of "written and directed by her" belongs to each of them."""
    last = verb
    while (following := child(last, "conj")) is not None and all(
        word.dep_ in ("cc", "punct") for word in verb.doc[last.i + 1 : following.i]
    ):
        last = following
    return [] if last.i == verb.i else list(last.rights)


def _role(dependent: Token, verb: Token) -> str | None:
    match dependent.dep_:
        case relation if relation in _SUBJECTS:
            return verbs.subject_role(verb)
        case "attr":
            return "ARG2" if child(verb, "expl") is None else "ARG1"
        case "ccomp" if dependent.i < verb.i and verb.lower_ not in verbs.SPEECH:
            return None  # two sentences joined by a comma
        case "ccomp" | "xcomp":
            has_object = child(verb, "dobj") is not None or verbs.is_passive(verb)
            return "ARG2" if has_object or verb.lower_ in verbs.COPULAS else "ARG1"
        case "prep":
            return preposition_role(dependent)
        case "advmod" | "npadvmod":
            return adverb_role(dependent)
        case "advcl":
            return clause_role(dependent)
        case "aux":
            return "ARGM-MOD" if dependent.tag_ == "MD" else None
        case "cc" if dependent.i < verb.i:
            return "ARGM-DIS"
    return _FIXED_ROLES.get(dependent.dep_)


def _resolved(role: str, head: Token) -> Iterator[Argument]:
    """A relative pronoun hands its role to the noun that it stands for."""
    clause = head.head
    while clause.dep_ == "conj":
        clause = clause.head
    if clause.dep_ == "relcl" and head.i < head.head.i and _is_relative(head):
        yield role, clause.head
        role = f"R-{role}"
    yield role, head


def _is_relative(head: Token) -> bool:
    """True of "which" and of "in which"."""
    pronoun = child(head, "pobj") if head.dep_ in ("prep", "agent") else head
    return pronoun is not None and pronoun.lower_ in _RELATIVE_PRONOUNS


def _lacks_object(verb: Token) -> bool:
    return (
        child(verb, "dobj", "attr", "acomp", "ccomp", "xcomp") is None
        and not verbs.is_passive(verb)
        and not any(word.tag_.startswith("W") for word in verb.doc[verb.left_edge.i : verb.i])
    )


def _understood_subject(verb: Token) -> Token | None:
    """The subject of a participle, an infinitive or a second verb after "and"."""
    word = verb
    while word.dep_ in _DEPENDENT_CLAUSES:
        above = word.head
        if word.dep_ == "xcomp" and (persuaded := child(above, "dobj")) is not None:
            return persuaded
        if (subject := child(above, *_SUBJECTS)) is not None:
            return subject
        word = above
    return word.head if word.dep_ in ("acl", "relcl") else None
