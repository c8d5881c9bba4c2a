"""The words that a node of the dependency tree stands for."""

from spacy.tokens import Doc, Token

from dream.srl.frames import Span

_CLOSING = {"(": ")", "[": "]", "“": "”", '"': '"'}
_OPENING = {closing: opening for opening, closing in _CLOSING.items()}


def child(word: Token, *relations: str) -> Token | None:
    return next((each for each in word.children if each.dep_ in relations), None)


def phrase(role: str, head: Token, verb: Token) -> Span:
    """`head` and all that depends on it, less the clause of `verb` if that lies within."""
    start, end = head.left_edge.i, head.right_edge.i + 1
    if head.is_ancestor(verb):
        clause = next(word for word in (verb, *verb.ancestors) if word.head.i == head.i)
        if clause.i > head.i:
            end = clause.left_edge.i
        else:
            start = clause.right_edge.i + 1
    if start <= verb.i < end:  # the tree has crossing branches
        start, end = (start, verb.i) if head.i < verb.i else (verb.i + 1, end)
    return Span(role, *_trimmed(head.doc, start, end))


def _trimmed(doc: Doc, start: int, end: int) -> tuple[int, int]:
    """Without punctuation at either end, but for a bracket or quote whose partner is inside."""
    while start < end and (doc[start].is_punct or doc[start].dep_ == "cc"):
        start += 1
    while start < end and _is_loose_end(doc[end - 1]):
        end -= 1
    inside = [word.text for word in doc[start:end] if word.is_punct]
    if end < len(doc) and _lacks(doc[end].text, _OPENING, inside):
        end += 1
    elif start > 0 and _lacks(doc[start - 1].text, _CLOSING, inside):
        start -= 1
    return start, end


def _is_loose_end(word: Token) -> bool:
    return (word.is_punct and word.text != "%") or word.dep_ == "cc"


def _lacks(mark: str, partners: dict[str, str], inside: list[str]) -> bool:
    if mark not in partners:
        return False
    if partners[mark] == mark:
        return inside.count(mark) % 2 == 1
    return inside.count(partners[mark]) > inside.count(mark)
