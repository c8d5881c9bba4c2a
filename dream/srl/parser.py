"""Sentences in, frames out: spaCy finds the words and the verbs, and an engine their roles."""

from collections.abc import Sequence
from typing import Protocol

import spacy
from spacy.tokens import Doc

from dream.runtime.spacy_models import spacy_model_path
from dream.srl.frames import Frame, ParsedSentence

# AllenNLP's choice. It makes "X is Y" a tuple.
_PREDICATE_TAGS = ("VERB", "AUX")
_SPACY_BATCH_SIZE = 64


class Engine(Protocol):
    needs_dependencies: bool

    def label(self, docs: Sequence[Doc], predicates: Sequence[Sequence[int]]) -> list[list[Frame]]:
        """For each sentence, a frame for each of its predicates."""


class RoleParser:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        unused = ["ner", "lemmatizer", "senter", *([] if engine.needs_dependencies else ["parser"])]
        self._spacy = spacy.load(spacy_model_path(), exclude=unused)

    def parse(self, sentences: Sequence[str]) -> list[ParsedSentence]:
        docs, starts = [], []
        for sentence in sentences:
            tokens = [token for token in self._spacy.tokenizer(sentence) if not token.is_space]
            docs.append(Doc(self._spacy.vocab, words=[token.text for token in tokens]))
            starts.append([token.idx for token in tokens])
        return [
            ParsedSentence([token.text for token in doc], offsets, frames)
            for doc, offsets, frames in zip(docs, starts, self._label(docs, None), strict=True)
        ]

    def parse_words(
        self, sentences: Sequence[Sequence[str]], predicates: Sequence[Sequence[int]] | None = None
    ) -> list[list[Frame]]:
        """The frames of sentences that are split into words: for `predicates`, if given."""
        docs = [Doc(self._spacy.vocab, words=list(words)) for words in sentences]
        return self._label(docs, predicates)

    def _label(
        self, docs: list[Doc], predicates: Sequence[Sequence[int]] | None
    ) -> list[list[Frame]]:
        if predicates is None or self.engine.needs_dependencies:
            docs = list(self._spacy.pipe(docs, batch_size=_SPACY_BATCH_SIZE))
        if predicates is None:
            predicates = [[word.i for word in doc if word.pos_ in _PREDICATE_TAGS] for doc in docs]
        return self.engine.label(docs, predicates)
