"""Passages, cut into chunks that a model reads whole, and those gathered into lots of work."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_64_intdigest

from dream.formats import fever
from dream.formats.document import Document, Sentence
from dream.runtime.hashing import fingerprint
from dream.text.evidence import with_title

CHUNKS = "chunks.parquet"
LOTS = "lots.json"
# That of every vector of bytes. Hardly any part of a unit vector is over a half, and so cut off.
VECTOR_LENGTH = 254

# By judgement: a paragraph. A longer text's vector says too little of any one sentence.
_MOST_CHARACTERS = 900
_CHARACTERS_PER_TOKEN = 3.6
# A lot takes a core under a minute.
_LOT_CHARACTERS = 400_000

_SCHEMA = pa.schema([(name, pa.string()) for name in ("page", "place", "fields", "text")])


class Place(NamedTuple):
    """Where a chunk lies: in which passage of which page, from which line to which."""

    page: str
    passage: int
    first: int
    last: int


class Lot(NamedTuple):
    """A row group of a shard's chunks. The same texts have the same digest in any build."""

    digest: str
    chunks: int
    characters: int


def chunk_characters(max_tokens: int | None) -> int:
    return int(min(_MOST_CHARACTERS, (max_tokens or math.inf) * _CHARACTERS_PER_TOKEN))


def cut(sentences: Sequence[Sentence], characters: int) -> Iterator[list[Sentence]]:
    """Runs of about equal size, so that none is a stub."""
    left = sum(len(sentence.text) for sentence in sentences)
    run: list[Sentence] = []
    size = 0
    for sentence in sentences:
        even = left / max(1, -(-left // characters))
        if run and size + len(sentence.text) / 2 > even:
            yield run
            run, left, size = [], left - size, 0
        run.append(sentence)
        size += len(sentence.text)
    if run:
        yield run


class ChunkWriter:
    """A chunk's own text decides whether a lot ends with it, so an edit changes few lots."""

    def __init__(self, folder: Path, characters: int) -> None:
        self._folder, self._characters = folder, characters
        self._file = pq.ParquetWriter(folder / CHUNKS, _SCHEMA, compression="zstd")
        self._lots: list[Lot] = []
        self._rows: list[tuple[str, str, str, str]] = []
        self._size = 0

    def add(self, passage: Document, position: int) -> None:
        for run in cut(fever.sentences(passage), self._characters):
            above = ", ".join(dict.fromkeys(filter(None, (passage.title, run[0].heading))))
            text = with_title(above, " ".join(sentence.text for sentence in run))
            place = json.dumps(Place(passage.id, position, run[0].line, run[-1].line))
            self._rows.append((passage.id, place, json.dumps(passage.fields), text))
            self._size += len(text)
            is_last = xxh3_64_intdigest(text.encode()) / 2**64 < len(text) / _LOT_CHARACTERS
            if is_last or self._size >= 2 * _LOT_CHARACTERS:
                self._end_lot()

    def close(self) -> None:
        self._end_lot()
        self._file.close()
        (self._folder / LOTS).write_text(json.dumps(self._lots))

    def _end_lot(self) -> None:
        if self._rows:
            columns = [list(column) for column in zip(*self._rows, strict=True)]
            self._file.write_table(pa.table(columns, schema=_SCHEMA), len(self._rows))
            self._lots.append(Lot(fingerprint(columns[-1]), len(self._rows), self._size))
            self._rows, self._size = [], 0
