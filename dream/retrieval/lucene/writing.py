"""Writes and merges indexes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from dream.retrieval.lucene.bridge import (
    CONTENTS,
    ID,
    NAME,
    OWNER,
    RAW,
    TITLE,
    VECTOR,
    english_analyzer,
    in_java,
    java_class,
    lucene_class,
    open_directory,
    open_reader,
    overload,
)

_BUFFER_MEGABYTES = 256.0
_TEXT_FIELD = (
    "(Ljava/lang/String;Ljava/lang/CharSequence;Lorg/apache/lucene/index/IndexableFieldType;)V"
)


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
        document, fields, sort_key = _blank_document()
        set_sort_key = overload(sort_key, "setBytesValue", "([B)V")
        for entry in entries:
            for field, value in zip(fields, entry, strict=False):
                field.setStringValue(value)
            set_sort_key(entry.id.encode())
            writer.addDocument(_with(document, entry.kept) if entry.kept else document)


def write_vectors(folder: Path, entries: Iterator[VectorEntry]) -> None:
    with _index_writer(folder) as writer:
        product = lucene_class("index.VectorSimilarityFunction").DOT_PRODUCT
        stored = lucene_class("document.StoredField").TYPE
        for owner, raw, vector, kept in entries:
            document = lucene_class("document.Document")()
            document.add(lucene_class("document.KnnByteVectorField")(VECTOR, vector, product))
            document.add(lucene_class("document.Field")(RAW, raw, stored, signature=_TEXT_FIELD))
            writer.addDocument(_with(document, ((OWNER, owner), *kept)))


def _with(document: Any, kept: Kept) -> Any:
    """The fields of `document`, which stays as it is, and these."""
    fields = java_class("java.util.ArrayList")()
    fields.addAll(document.getFields())
    term = lucene_class("document.StringField").TYPE_NOT_STORED
    unstored = lucene_class("document.Field$Store").NO
    for name, value in kept:
        if isinstance(value, str):
            fields.add(lucene_class("document.Field")(name, value, term, signature=_TEXT_FIELD))
        else:
            fields.add(lucene_class("document.DoubleField")(name, value, unstored))
    return fields


def _blank_document() -> tuple[Any, list[Any], Any]:
    """One document is refilled for every entry: making Java objects from Python is slow."""
    keyword = lucene_class("document.StringField")
    searched = lucene_class("document.FieldType")()
    searched.setIndexOptions(lucene_class("index.IndexOptions").DOCS_AND_FREQS)
    kinds = {
        ID: keyword.TYPE_STORED,
        NAME: keyword.TYPE_NOT_STORED,
        TITLE: searched,
        CONTENTS: searched,
        RAW: lucene_class("document.StoredField").TYPE,
    }
    fields = [
        lucene_class("document.Field")(name, "", kind, signature=_TEXT_FIELD)
        for name, kind in kinds.items()
    ]
    sort_key = lucene_class("document.BinaryDocValuesField")(ID, lucene_class("util.BytesRef")())
    document = lucene_class("document.Document")()
    for field in (*fields, sort_key):
        document.add(field)
    return document, fields, sort_key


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
