"""Frozen word vectors: a spaCy model's, or those of a word2vec file."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dream.baselines.names import require_extra
from dream.config.baselines import BaselineSettings
from dream.errors import InputError
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.runtime.spacy_models import spacy_model_path

_SPACY_MODELS = ("en_core_web_md", "en_core_web_lg")
_WORDS_FILE = "words.json"
_MATRIX_FILE = "vectors.npy"
_TOKEN = re.compile(r"n't|\w+(?=n't)|'s\b|\w+|[^\w\s]")
_UNKNOWN_VECTORS = 100


def tokens(text: str) -> list[str]:
    """Words and punctuation, in their own case."""
    return _TOKEN.findall(text.replace("’", "'"))


class WordVectors:
    def __init__(self, matrix: np.ndarray, row_of: Callable[[str], int | None]) -> None:
        self._matrix, self._row_of = matrix, row_of
        self.size = matrix.shape[1]
        spread = float(matrix[:1000].std())
        random = np.random.RandomState(0)  # its stream is the same in every NumPy release
        self._unknown = random.normal(0, spread, (_UNKNOWN_VECTORS, self.size))

    def embed(self, words: Iterable[str]) -> np.ndarray:
        """(words, size). As in Parikh et al., an unknown word hashes to one of a few vectors."""
        return np.array([self._vector(word) for word in words], np.float32).reshape(-1, self.size)

    def similarity(self, first: Iterable[str], second: Iterable[str]) -> float:
        """The cosine of the two texts' mean vectors."""
        return cosine(self.embed(first).sum(axis=0), self.embed(second).sum(axis=0))

    def _vector(self, word: str) -> np.ndarray:
        for spelling in (word, word.lower(), word.capitalize()):
            if (row := self._row_of(spelling)) is not None:
                return self._matrix[row]
        return self._unknown[zlib.crc32(word.lower().encode()) % _UNKNOWN_VECTORS]


def cosine(first: np.ndarray, second: np.ndarray) -> float:
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    return float(first @ second / lengths) if lengths else 0.0


@dataclass(frozen=True)
class VectorSource:
    """Either a spaCy model's name, or the copy of a word2vec file that a model's folder holds."""

    spacy_model: str | None = None
    copy: Checkpoint | None = None

    @classmethod
    def prepare(cls, settings: BaselineSettings, folder: Location) -> VectorSource:
        """The vectors that `settings` name. A file's are copied to `folder`."""
        if settings.vectors in _SPACY_MODELS:
            spacy_model_path(settings.vectors)
            folder.remove()
            return cls(spacy_model=settings.vectors)
        words, matrix = _read_word2vec(settings.vectors, settings.max_vectors)
        (folder / _WORDS_FILE).write_json(words)
        with (folder / _MATRIX_FILE).create() as stream:
            np.save(stream, matrix, allow_pickle=False)
        return cls(copy=Checkpoint.resolve(str(folder)))

    @property
    def revision(self) -> str:
        return self.copy.revision if self.copy else spacy_model_path(str(self.spacy_model)).name

    def load(self) -> WordVectors:
        return _load(self)


@lru_cache(maxsize=1)
def _load(source: VectorSource) -> WordVectors:
    if source.copy:
        folder = source.copy.path()
        words = json.loads((folder / _WORDS_FILE).read_bytes())
        rows = {word: row for row, word in enumerate(words)}
        return WordVectors(np.asarray(np.load(folder / _MATRIX_FILE, mmap_mode="r")), rows.get)
    from spacy.strings import get_string_id
    from spacy.vectors import Vectors

    vectors = Vectors().from_disk(spacy_model_path(str(source.spacy_model)) / "vocab")
    return WordVectors(vectors.data, lambda word: vectors.key2row.get(get_string_id(word)))


def _read_word2vec(name: str, limit: int) -> tuple[list[str], np.ndarray]:
    file = Location.of(name)
    if file.is_remote or not file.exists() or file.is_dir():
        raise InputError(
            f"--vectors {name}: name a word2vec file on this machine, "
            f"or {' or '.join(_SPACY_MODELS)}"
        )
    require_extra("word2vec")
    from gensim.models import KeyedVectors

    is_binary = ".bin" in file.path.suffixes
    try:
        found = KeyedVectors.load_word2vec_format(
            str(file.path), binary=is_binary, limit=limit, unicode_errors="replace"
        )
    except (ValueError, EOFError, OSError) as error:
        raise InputError(
            f"{name} is not in word2vec's {'binary' if is_binary else 'text'} format "
            f"({' '.join(str(error).split())[:80]}); it must start with the numbers of words and "
            "of dimensions, and a binary file's name must end in .bin or .bin.gz"
        ) from None
    if not found.vectors.size or not np.isfinite(found.vectors).all():
        raise InputError(f"{name} holds no vectors, or numbers that are not finite")
    return found.index_to_key, found.vectors
