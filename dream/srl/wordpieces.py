"""A sentence and one predicate as BERT's input, made exactly as AllenNLP makes it."""

import functools
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, cast

from tokenizers.models import WordPiece

from dream.errors import InputError


class Instance(NamedTuple):
    """The words from `first_word` on that fit the model: nearly always the whole sentence."""

    piece_ids: list[int]
    # The position of each word's first piece, then that of the closing [SEP].
    boundaries: list[int]
    first_word: int
    predicate: int

    @property
    def predicate_pieces(self) -> slice:
        word = self.predicate - self.first_word
        return slice(self.boundaries[word], self.boundaries[word + 1])


class WordPieces:
    """WordPiece alone: unlike BERT's own tokenizer, it keeps accents and splits no punctuation."""

    def __init__(self, vocabulary_file: Path, lowercase: bool, max_pieces: int) -> None:
        self._model = WordPiece.from_file(str(vocabulary_file), unk_token="[UNK]")
        special = [self._model.token_to_id(piece) for piece in ("[CLS]", "[SEP]", "[UNK]")]
        if None in special:
            raise InputError(f"{vocabulary_file} lacks [CLS], [SEP] or [UNK]; use a BERT's own")
        self._open, self._close, self._unknown = cast(list[int], special)
        self._lowercase = lowercase
        self._room = max_pieces - 2
        self._pieces = functools.lru_cache(maxsize=1 << 16)(self._split)

    def _split(self, word: str) -> list[int]:
        parts = (word.lower() if self._lowercase else word).split()
        pieces = [piece.id for part in parts for piece in self._model.tokenize(part)]
        return pieces[: self._room] or [self._unknown]

    def instances(self, words: Sequence[str], predicates: Sequence[int]) -> list[Instance]:
        pieces = [self._pieces(word) for word in words]
        instances = []
        for predicate in predicates:
            first, last = self._window(pieces, predicate)
            window = pieces[first:last]
            piece_ids = [self._open, *(piece for word in window for piece in word), self._close]
            boundaries = list(accumulate(map(len, window), initial=1))
            instances.append(Instance(piece_ids, boundaries, first, predicate))
        return instances

    def _window(self, pieces: list[list[int]], predicate: int) -> tuple[int, int]:
        """Grows from the predicate, a word to each side in turn, until no more fit."""
        first, last = predicate, predicate + 1
        room = self._room - len(pieces[predicate])
        while True:
            before = first, last
            if first > 0 and len(pieces[first - 1]) <= room:
                first -= 1
                room -= len(pieces[first])
            if last < len(pieces) and len(pieces[last]) <= room:
                room -= len(pieces[last])
                last += 1
            if before == (first, last):
                return before
