"""Sentences in, frames out: spaCy finds the words and the verbs, and an engine their roles."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import spacy
from spacy.tokens import Doc, Token
from thinc.api import use_ops

from dream.runtime.spacy_models import spacy_model_path
from dream.srl.frames import Frame, ParsedSentence

# Verbs and auxiliaries, as in AllenNLP. That makes "X is Y" a tuple.
_PREDICATE_TAGS = ("VB", "MD", "BES", "HVS")
_SPACY_BATCH_SIZE = 64


class Engine(Protocol):
    needs_dependencies: bool

    def label(self, docs: Sequence[Doc], predicates: Sequence[Sequence[int]]) -> list[list[Frame]]:
        """For each sentence, a frame for each of its predicates."""


class Words:
    """spaCy's share of the work, all of it for a CPU."""

    def __init__(self, with_dependencies: bool = False) -> None:
        unused = ["ner", "lemmatizer", "senter", "attribute_ruler"]
        unused += [] if with_dependencies else ["parser"]
        with use_ops("numpy", use_blis=False):  # NumPy's own products are faster
            self._spacy = spacy.load(spacy_model_path(), exclude=unused)

    def split(self, sentence: str) -> list[Token]:
        return [token for token in self._spacy.tokenizer(sentence) if not token.is_space]

    def docs(self, sentences: Iterable[Sequence[str]], *, tagged: bool) -> list[Doc]:
        docs = [Doc(self._spacy.vocab, words=list(words)) for words in sentences]
        return list(self._spacy.pipe(docs, batch_size=_SPACY_BATCH_SIZE)) if tagged else docs

    def predicates(self, sentences: Sequence[str]) -> list[list[int]]:
        words = ([token.text for token in self.split(sentence)] for sentence in sentences)
        return list(map(_predicates, self.docs(words, tagged=True)))


class RoleParser:
    def __init__(self, engine: Engine) -> None:
        self.engine, self._words = engine, Words(engine.needs_dependencies)

    def parse(
        self, sentences: Sequence[str], predicates: Sequence[Sequence[int]] | None = None
    ) -> list[ParsedSentence]:
        tokens = list(map(self._words.split, sentences))
        words = [[token.text for token in own] for own in tokens]
        frames = self.parse_words(words, predicates)
        return [
            ParsedSentence(texts, [token.idx for token in own], found)
            for texts, own, found in zip(words, tokens, frames, strict=True)
        ]

    def parse_words(
        self, sentences: Sequence[Sequence[str]], predicates: Sequence[Sequence[int]] | None = None
    ) -> list[list[Frame]]:
        """The frames of sentences that are split into words: for `predicates`, if given."""
        needs_tags = predicates is None or self.engine.needs_dependencies
        docs = self._words.docs(sentences, tagged=needs_tags)
        if predicates is None:
            predicates = list(map(_predicates, docs))
        return self.engine.label(docs, predicates)


def _predicates(doc: Doc) -> list[int]:
    return [
        word.i
        for word in doc
        if word.tag_.startswith(_PREDICATE_TAGS)
        or (word.dep_.startswith("aux") and word.tag_ != "TO")
    ]
