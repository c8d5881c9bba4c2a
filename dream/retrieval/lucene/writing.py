"""Writes and merges indexes."""

import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from dream.retrieval.lucene.bridge import (
    english_analyzer,
    in_java,
    java_class,
    lucene_class,
    open_directory,
    open_reader,
    overload,
)

_BUFFER_MEGABYTES = 256.0
_BATCH = 256
# Or the bridge copies each array back after the call, in case Java has changed it.
_ONE_WAY = {"pass_by_reference": False}


@contextmanager
def _index_writer(folder: Path, *, merges: bool = True) -> Iterator[Any]:
    with in_java(folder):
        config = lucene_class("index.IndexWriterConfig")(english_analyzer())
        config.setRAMBufferSizeMB(_BUFFER_MEGABYTES)
        config.setUseCompoundFile(False)
        in_order = lucene_class("index.LogByteSizeMergePolicy")()  # joins neighbours only
        in_order.setNoCFSRatio(0.0)
        config.setMergePolicy(in_order if merges else lucene_class("index.NoMergePolicy").INSTANCE)
        config.setMergeScheduler(lucene_class("index.SerialMergeScheduler")())
        writer = lucene_class("index.IndexWriter")(open_directory(folder), config)
        try:
            yield writer
        except BaseException:
            writer.rollback()
            raise
        writer.close()
    (folder / "write.lock").unlink(missing_ok=True)


# A document's own fields: exact terms, and numbers to be found in a range.
Kept = tuple[tuple[str, str | float], ...]


class Entry(NamedTuple):
    """A passage as Lucene holds it. `name` is one exact term; `raw` is stored and not searched."""

    id: str
    name: str
    title: str
    contents: str
    raw: str
    kept: Kept = ()


class VectorEntry(NamedTuple):
    """A chunk of the page `owner`. All vectors have the same length."""

    owner: str
    raw: str
    vector: bytes
    kept: Kept = ()


def write(folder: Path, entries: Iterator[Entry]) -> None:
    """Make an index of `entries` in the empty `folder`. They keep their order in any merge."""
    with _index_writer(folder) as writer:
        while batch := list(itertools.islice(entries, _BATCH)):
            texts = [text for entry in batch for text in (*entry[:5], _spelt(entry.kept))]
            java_class("Batches").addPassages(writer, texts, **_ONE_WAY)


def write_vectors(folder: Path, entries: Iterator[VectorEntry]) -> None:
    with _index_writer(folder) as writer:
        while batch := list(itertools.islice(entries, _BATCH)):
            texts = [text for entry in batch for text in (*entry[:2], _spelt(entry.kept))]
            vectors = b"".join(entry.vector for entry in batch)
            java_class("Batches").addChunks(writer, texts, vectors, **_ONE_WAY)


def _spelt(kept: Kept) -> str:
    return json.dumps(kept) if kept else ""


def merge(sources: Sequence[Path], folder: Path, *, rewrite: bool) -> None:
    """Join indexes. `rewrite` makes one segment of them, which is slower but faster to search.

    Without it nothing is merged, since a merge holds the graph of all its vectors in the heap.
    """
    with _index_writer(folder, merges=rewrite) as writer:
        if not rewrite:
            directories = [open_directory(source) for source in sources]
            overload(writer, "addIndexes", "([Lorg/apache/lucene/store/Directory;)J")(directories)
            return
        readers = [open_reader(source) for source in sources]
        # It leaves a real segment as it is.
        as_segment = lucene_class("index.SlowCodecReaderWrapper").wrap
        leaves = [leaf for reader in readers for leaf in reader.leaves().toArray()]
        segments = [as_segment(leaf.reader()) for leaf in leaves]
        overload(writer, "addIndexes", "([Lorg/apache/lucene/index/CodecReader;)J")(segments)
        for reader in readers:
            reader.close()
