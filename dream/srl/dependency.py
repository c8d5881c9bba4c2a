"""Semantic roles by rule, from spaCy's dependency parse."""

from collections.abc import Iterator, Sequence

from spacy.tokens import Doc, Token

from dream.srl.frames import VERB, Frame, Span
from dream.srl.modifiers import adverb_role, clause_role, preposition_role, word_set

_COPULAS = word_set(
    """
    be am is are was were been being 's 're 'm ’s ’re ’m become becomes became becoming
    seem seems seemed remain remains remained
    """
)
_RELATIVE_PRONOUNS = word_set("who whom which that where when")
_SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass")
_COMPLEMENT_ROLES = {
    "dobj": "ARG1",
    "ccomp": "ARG1",
    "xcomp": "ARG1",
    "dative": "ARG2",
    "attr": "ARG2",
    "acomp": "ARG2",
    "oprd": "ARG2",
    "agent": "ARG0",
    "neg": "ARGM-NEG",
    "intj": "ARGM-DIS",
}


class DependencyEngine:
    needs_dependencies = True

    def label(self, docs: Sequence[Doc], predicates: Sequence[Sequence[int]]) -> list[list[Frame]]:
        return [
            [_frame(doc[position]) for position in positions]
            for doc, positions in zip(docs, predicates, strict=True)
        ]


def _frame(verb: Token) -> Frame:
    spans = [Span(VERB, verb.i, verb.i + 1)]
    if verb.dep_ not in ("aux", "auxpass"):
        for span in (*_own_arguments(verb), *_borrowed_arguments(verb)):
            if span.start < span.end and all(
                span.end <= taken.start or taken.end <= span.start for taken in spans
            ):
                spans.append(span)
    return Frame(verb.i, tuple(sorted(spans, key=lambda span: span.start)))


def _child(word: Token, *relations: str) -> Token | None:
    return next((child for child in word.children if child.dep_ in relations), None)


def _subject_role(verb: Token) -> str:
    is_passive = _child(verb, "auxpass", "agent") is not None or (
        verb.tag_ == "VBN" and _child(verb, "aux", "dobj") is None
    )
    return "ARG1" if is_passive or verb.lower_ in _COPULAS else "ARG0"


def _role(child: Token, verb: Token) -> str | None:
    relation = child.dep_
    if relation in _SUBJECTS:
        return _subject_role(verb)
    if relation == "prep":
        return preposition_role(child)
    if relation in ("advmod", "npadvmod"):
        return adverb_role(child)
    if relation == "advcl":
        return clause_role(child)
    if relation == "aux":
        return "ARGM-MOD" if child.tag_ == "MD" else None
    return _COMPLEMENT_ROLES.get(relation)


def _own_arguments(verb: Token) -> Iterator[Span]:
    for child in verb.children:
        if role := _role(child, verb):
            if verb.dep_ == "relcl" and child.i < verb.i and child.lower_ in _RELATIVE_PRONOUNS:
                yield _phrase(role, verb.head, end=verb.left_edge.i)
                role = f"R-{role}"
            yield _phrase(role, child)


def _borrowed_arguments(verb: Token) -> Iterator[Span]:
    if _child(verb, *_SUBJECTS) is not None:
        return
    role = _subject_role(verb)
    if verb.dep_ in ("acl", "relcl"):
        yield _phrase(role, verb.head, end=verb.left_edge.i)
        return
    for ancestor in verb.ancestors:
        if (subject := _child(ancestor, *_SUBJECTS)) is not None:
            yield _phrase(role, subject)
            return


def _phrase(role: str, head: Token, end: int | None = None) -> Span:
    doc, start = head.doc, head.left_edge.i
    end = head.right_edge.i + 1 if end is None else end
    while start < end and doc[start].is_punct:
        start += 1
    while start < end and doc[end - 1].is_punct:
        end -= 1
    return Span(role, start, end)
