"""A predicate with its arguments, as spans of words and as BIO tags."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

VERB = "V"
OUTSIDE = "O"

_TAG = re.compile(r"O|[BI]-\S+")


def is_tag(text: str) -> bool:
    return _TAG.fullmatch(text) is not None


class Span(NamedTuple):
    """The words from `start` up to `end`, in a role that has PropBank's name."""

    role: str
    start: int
    end: int


class Frame(NamedTuple):
    """One tuple. `predicate` is a word's position; `spans` are in order and do not overlap."""

    predicate: int
    spans: tuple[Span, ...]

    @classmethod
    def from_tags(cls, predicate: int, tags: Iterable[str]) -> "Frame":
        """An I- tag that continues nothing starts a span, as in the CoNLL scorer."""
        spans: list[Span] = []
        for position, tag in enumerate(tags):
            if tag == OUTSIDE:
                continue
            role = tag[2:]
            if tag[0] == "I" and spans and spans[-1].role == role and spans[-1].end == position:
                spans[-1] = Span(role, spans[-1].start, position + 1)
            else:
                spans.append(Span(role, position, position + 1))
        return cls(predicate, tuple(spans))

    def tags(self, word_count: int) -> list[str]:
        tags = [OUTSIDE] * word_count
        for role, start, end in self.spans:
            tags[start:end] = [f"B-{role}", *[f"I-{role}"] * (end - start - 1)]
        return tags

    @property
    def arguments(self) -> list[Span]:
        return [span for span in self.spans if span.role not in (VERB, f"C-{VERB}")]


class ParsedSentence(NamedTuple):
    """`starts` holds each word's character offset in the sentence."""

    words: Sequence[str]
    starts: Sequence[int]
    frames: Sequence[Frame]

    def characters(self, span: Span) -> tuple[int, int]:
        last = span.end - 1
        return self.starts[span.start], self.starts[last] + len(self.words[last])
