"""spaCy's parse of a sentence, and the classes of words in `vocabulary.yaml`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import yaml

from dream.runtime.spacy_models import spacy_model_path

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token

    Words: TypeAlias = Sequence[Token] | Doc | Span

SUBJECTS = ("nsubj", "nsubjpass", "csubj", "expl")
_FINITE = ("VBZ", "VBP", "VBD", "MD")


@functools.cache
def _parser() -> Any:
    import spacy

    return spacy.load(spacy_model_path(), exclude=["ner", "senter"])


@functools.lru_cache(256)
def parsed(text: str) -> Doc:
    return _parser()(text)


@functools.cache
def vocabulary() -> dict[str, Any]:
    stored = yaml.safe_load(Path(__file__).with_name("vocabulary.yaml").read_text("utf-8"))
    return {
        name: set(words.split()) if isinstance(words, str) else words
        for name, words in stored.items()
    }


def is_in(word: Token, *classes: str) -> bool:
    spellings = {word.lower_, word.lemma_.lower()}
    return any(spellings & vocabulary()[name] for name in classes)


def is_negated(words: Words) -> bool:
    return any(is_in(word, "negations") for word in words)


def text_of(words: Words) -> str:
    return "".join(word.text_with_ws for word in words).strip()


def clause_count(words: Words) -> int:
    """How many finite verbs have a subject."""
    verbs = {word.head for word in words if word.dep_ in SUBJECTS and word.lower_ != "which"}
    verbs |= {word for word in words if word.dep_ == "relcl"}
    return sum(any(w.tag_ in _FINITE for w in (verb, *_auxiliaries(verb))) for verb in verbs)


def _auxiliaries(verb: Token) -> list[Token]:
    return [child for child in verb.children if child.dep_.startswith("aux")]
