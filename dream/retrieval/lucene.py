"""Lucene, through Pyserini's bridge to Anserini. No other module touches Java."""

import functools
import importlib.resources
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from dream.errors import DreamError
from dream.runtime.fault_handlers import FaultHandlers
from dream.runtime.java import java_home

# The first three are Anserini's own names, so that stock Pyserini can search the index.
ID, CONTENTS, RAW, TITLE, NAME = "id", "contents", "raw", "title", "name"

_JVM_OPTIONS = (
    "-Xmx1g",
    "-Xrs",  # signals stay with Python and Ray
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    f"-Djava.util.logging.config.file={os.devnull}",
)
_BUFFER_MEGABYTES = 256.0
_BM25_K1, _BM25_B = 0.9, 0.4
_TITLE_BOOST = 0.5
_TEXT_FIELD = (
    "(Ljava/lang/String;Ljava/lang/CharSequence;Lorg/apache/lucene/index/IndexableFieldType;)V"
)

Query = Any


@functools.cache
def _jvm() -> FaultHandlers:
    """Starts Java. Call the result's `restore` before each piece of work."""
    import jnius_config

    if not jnius_config.vm_running:
        os.environ["JAVA_HOME"] = str(java_home())
        jars = importlib.resources.files("pyserini") / "resources" / "jars"
        jnius_config.add_classpath(*map(str, Path(str(jars)).glob("anserini-*-fatjar.jar")))
        jnius_config.add_options(*_JVM_OPTIONS)
        # Started here, the JVM goes without Pyserini's vector module and the warning it prints.
        import jnius  # noqa: F401
    return FaultHandlers()


@functools.cache
def _class(name: str) -> Any:
    _jvm().restore()
    from pyserini.pyclass import autoclass

    return autoclass(name)


def _lucene(name: str) -> Any:
    return _class(f"org.apache.lucene.{name}")


def _cast(name: str, instance: Any) -> Any:
    import jnius

    return jnius.cast(_lucene(name), instance)


def _overload(instance: Any, name: str, signature: str) -> Any:
    """One form of an overloaded method. The bridge's own choice is slow, and at times wrong."""
    import jnius

    members = {"__javaclass__": instance.__javaclass__, name: jnius.JavaMethod(signature)}
    narrowed = jnius.cast(jnius.MetaJavaClass(name, (jnius.JavaClass,), members), instance)
    return lambda *arguments: getattr(narrowed, name)(*arguments)


def _analyzer() -> Any:
    return _class("io.anserini.analysis.DefaultEnglishAnalyzer").newDefaultInstance()


def _directory(folder: Path) -> Any:
    return _lucene("store.FSDirectory").open(_class("java.io.File")(str(folder)).toPath())


def _reader(folder: Path) -> Any:
    directory = _cast("store.Directory", _directory(folder))
    return _cast("index.IndexReader", _lucene("index.DirectoryReader").open(directory))


@contextmanager
def _in_java(folder: Path) -> Iterator[None]:
    """Surrounds work on an index. It tells a failing disk or heap from a bad row."""
    _jvm().restore()
    try:
        yield
    except Exception as error:
        kind = getattr(error, "classname", None) or ""
        message = f"{folder}: {getattr(error, 'innermessage', None) or kind}"
        if kind.endswith("OutOfMemoryError"):
            raise MemoryError(message) from None
        if kind.startswith(("java.io.", "java.nio.")) or "Index" in kind.partition("lucene")[2]:
            raise DreamError(message) from None
        raise


@contextmanager
def _index_writer(folder: Path) -> Iterator[Any]:
    _jvm().restore()
    config = _lucene("index.IndexWriterConfig")(_analyzer())
    config.setRAMBufferSizeMB(_BUFFER_MEGABYTES)
    config.setUseCompoundFile(False)
    in_order = _lucene("index.LogByteSizeMergePolicy")()  # joins neighbours only
    in_order.setNoCFSRatio(0.0)
    config.setMergePolicy(in_order)
    config.setMergeScheduler(_lucene("index.SerialMergeScheduler")())
    with _in_java(folder):
        writer = _lucene("index.IndexWriter")(_directory(folder), config)
        try:
            yield writer
        except BaseException:
            writer.rollback()
            raise
        writer.close()
    (folder / "write.lock").unlink(missing_ok=True)


class Entry(NamedTuple):
    """A passage as Lucene holds it. `name` is one exact term; `raw` is stored and not searched."""

    id: str
    name: str
    title: str
    contents: str
    raw: str


def write(folder: Path, entries: Iterator[Entry]) -> None:
    """Make an index of `entries` in the empty `folder`. They keep their order in any merge."""
    _jvm().restore()
    keyword = _lucene("document.StringField")
    searched = _lucene("document.FieldType")()
    searched.setIndexOptions(_lucene("index.IndexOptions").DOCS_AND_FREQS)
    kinds = {
        ID: keyword.TYPE_STORED,
        NAME: keyword.TYPE_NOT_STORED,
        TITLE: searched,
        CONTENTS: searched,
        RAW: _lucene("document.StoredField").TYPE,
    }
    # One document is refilled for every entry: making Java objects from Python is slow.
    fields = [
        _lucene("document.Field")(name, "", kind, signature=_TEXT_FIELD)
        for name, kind in kinds.items()
    ]
    sort_key = _lucene("document.BinaryDocValuesField")(ID, _lucene("util.BytesRef")())
    document = _lucene("document.Document")()
    for field in (*fields, sort_key):
        document.add(field)
    set_sort_key = _overload(sort_key, "setBytesValue", "([B)V")
    with _index_writer(folder) as writer:
        for entry in entries:
            for field, value in zip(fields, entry, strict=True):
                field.setStringValue(value)
            set_sort_key(entry.id.encode())
            writer.addDocument(document)


def merge(sources: Sequence[Path], folder: Path, *, rewrite: bool) -> None:
    """Join indexes. `rewrite` makes one segment of them, which is slower but faster to search."""
    with _index_writer(folder) as writer:
        if not rewrite:
            directories = [_directory(source) for source in sources]
            _overload(writer, "addIndexes", "([Lorg/apache/lucene/store/Directory;)J")(directories)
            return
        readers = [_reader(source) for source in sources]
        as_segment = _lucene("index.SlowCodecReaderWrapper").wrap  # leaves a real segment as it is
        leaves = [leaf for reader in readers for leaf in reader.leaves().toArray()]
        segments = [as_segment(leaf.reader()) for leaf in leaves]
        _overload(writer, "addIndexes", "([Lorg/apache/lucene/index/CodecReader;)J")(segments)
        for reader in readers:
            reader.close()


def _exactly(field: str, value: str) -> Query:
    return _lucene("search.TermQuery")(_lucene("index.Term")(field, value))


class Hit(NamedTuple):
    number: int
    score: float


class Searcher:
    """BM25 over one index. Equal scores rank by page, so the order of the corpus does not show."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with _in_java(folder):
            self._reader = _reader(folder)
        self._searcher = _lucene("search.IndexSearcher")(self._reader)
        self._searcher.setSimilarity(
            _lucene("search.similarities.BM25Similarity")(_BM25_K1, _BM25_B)
        )
        self._searcher.setQueryCache(None)
        self._stored = self._reader.storedFields()
        self._analyzer = _analyzer()
        self._generator = _class("io.anserini.search.query.BagOfWordsQueryGenerator")()
        self._occur = _lucene("search.BooleanClause$Occur")
        sort_field = _lucene("search.SortField")
        by_page = sort_field(ID, _lucene("search.SortField$Type").STRING_VAL)
        self._order = _lucene("search.Sort")(sort_field.FIELD_SCORE, by_page)
        self.size: int = self._reader.numDocs()

    def query(self, contents: Sequence[str], title: Sequence[str] = ()) -> Query:
        """Any of these words. They are analysed as text, so none can act as query syntax."""
        _jvm().restore()
        in_text = self._generator.buildQuery(CONTENTS, self._analyzer, " ".join(contents))
        if not title:
            return in_text
        in_title = self._generator.buildQuery(TITLE, self._analyzer, " ".join(title))
        either = _lucene("search.BooleanQuery$Builder")()
        either.add(in_text, self._occur.SHOULD)
        either.add(_lucene("search.BoostQuery")(in_title, _TITLE_BOOST), self._occur.SHOULD)
        return either.build()

    def search(self, query: Query, count: int, where: tuple[str, str] | None = None) -> list[Hit]:
        """The best passages; with `where`, of all those whose field has exactly that value."""
        with _in_java(self._folder):
            if where:
                within = _lucene("search.BooleanQuery$Builder")()
                within.add(_exactly(*where), self._occur.FILTER)
                within.add(query, self._occur.SHOULD)
                query = within.build()
            found = self._searcher.search(query, count, self._order, True).scoreDocs
        return [Hit(document.doc, document.score) for document in found]

    def only_hit(self, where: tuple[str, str]) -> list[Hit]:
        """The passage whose field has that value, unscored, or nothing if there are several."""
        with _in_java(self._folder):
            found = self._searcher.search(_exactly(*where), 2).scoreDocs
        return [Hit(found[0].doc, 0.0)] if len(found) == 1 else []

    def raw(self, number: int) -> str:
        with _in_java(self._folder):
            return self._stored.document(number).get(RAW)

    def frequency(self, word: str) -> int:
        """The number of passages that hold the word, in any inflection."""
        _jvm().restore()
        terms = _class("io.anserini.analysis.AnalyzerUtils").analyze(self._analyzer, word)
        if terms.isEmpty():
            return self.size
        return self._reader.docFreq(_lucene("index.Term")(CONTENTS, terms.get(0)))
