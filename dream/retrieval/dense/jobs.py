"""What actors do for a dense index: embed a lot of chunks, and file a shard's vectors in Lucene."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dream.retrieval import lucene
from dream.retrieval.dense.chunks import CHUNKS, LOTS, Lot
from dream.retrieval.fields import indexed
from dream.retrieval.files import SealedFolder
from dream.retrieval.shards import Job
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location

_VECTORS = "vectors.npy"


def lots_of(shard: SealedFolder) -> list[Lot]:
    return [Lot(*lot) for lot in (shard.folder / LOTS).read_json()]


def _read_lot(shard: SealedFolder, number: int) -> pa.Table:
    with (shard.folder / CHUNKS).open() as stream:
        return pq.ParquetFile(stream).read_row_group(number, use_threads=False)


@dataclass(frozen=True)
class EmbedJob(Job):
    """It needs no Java, so that a GPU's actors do little but embed."""

    marker: Location
    model: Checkpoint
    shard: SealedFolder
    number: int
    characters: int

    def __str__(self) -> str:
        return f"lot {self.number} of the chunks in {self.shard.folder}"

    @property
    def size(self) -> int:
        return self.characters

    def write(self, path: Path) -> None:
        from dream.retrieval.dense.embedder import shared_embedder

        texts = _read_lot(self.shard, self.number)["text"].to_pylist()
        np.save(path / _VECTORS, shared_embedder(self.model)(texts, "document"))


@dataclass(frozen=True)
class VectorJob(Job):
    marker: Location
    shard: SealedFolder
    # The vectors of each of its lots.
    lots: tuple[SealedFolder, ...]

    def __str__(self) -> str:
        return f"the vectors of {self.shard.folder}"

    @property
    def size(self) -> int:
        return sum(lot.size for lot in self.lots)

    def write(self, path: Path) -> None:
        lucene.write_vectors(path, self._entries())

    def _entries(self) -> Iterator[lucene.VectorEntry]:
        for number, lot in enumerate(self.lots):
            vectors = np.load(io.BytesIO((lot.folder / _VECTORS).read_bytes()))
            for row, vector in zip(_read_lot(self.shard, number).to_pylist(), vectors, strict=True):
                kept = indexed(json.loads(row["fields"]) or {})
                yield lucene.VectorEntry(row["page"], row["place"], vector.tobytes(), kept)
