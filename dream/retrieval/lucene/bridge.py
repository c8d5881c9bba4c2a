"""Starts Java, and reaches Lucene's classes through Pyserini's bridge."""

import functools
import importlib.resources
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dream.errors import DreamError
from dream.runtime.fault_handlers import FaultHandlers
from dream.runtime.java import java_home

# The first three are Anserini's own names, so that stock Pyserini can search the index.
ID, CONTENTS, RAW, TITLE, NAME = "id", "contents", "raw", "title", "name"
# Those of a chunk, which lies after all the passages: its page's id, and its vector.
OWNER, VECTOR = "owner", "vector"

_JVM_OPTIONS = (
    "-Xmx1g",
    "-Xrs",  # signals stay with Python and Ray
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    f"-Djava.util.logging.config.file={os.devnull}",
)


def anserini_jar() -> Path:
    jars = importlib.resources.files("pyserini") / "resources" / "jars"
    return next(Path(str(jars)).glob("anserini-*-fatjar.jar"))


def expect_light_work() -> None:
    """If Java is yet to start, do without its optimising compiler, which would not pay off."""
    import jnius_config

    if not jnius_config.vm_running:
        jnius_config.add_options("-XX:TieredStopAtLevel=1")


@functools.cache
def _jvm() -> FaultHandlers:
    """Starts Java. Call the result's `restore` before each piece of work."""
    import jnius_config

    if not jnius_config.vm_running:
        os.environ["JAVA_HOME"] = str(java_home())
        jnius_config.add_classpath(str(anserini_jar()), str(Path(__file__).parent))
        jnius_config.add_options(*_JVM_OPTIONS)
        # Started here, the JVM goes without Pyserini's vector module and the warning it prints.
        import jnius  # noqa: F401
    return FaultHandlers()


@functools.cache
def java_class(name: str) -> Any:
    _jvm().restore()
    from pyserini.pyclass import autoclass

    return autoclass(name)


def lucene_class(name: str) -> Any:
    return java_class(f"org.apache.lucene.{name}")


def _cast(name: str, instance: Any) -> Any:
    import jnius

    return jnius.cast(lucene_class(name), instance)


def overload(instance: Any, name: str, signature: str) -> Any:
    """One form of an overloaded method. The bridge's own choice is slow, and at times wrong."""
    import jnius

    members = {"__javaclass__": instance.__javaclass__, name: jnius.JavaMethod(signature)}
    narrowed = jnius.cast(jnius.MetaJavaClass(name, (jnius.JavaClass,), members), instance)
    return lambda *arguments: getattr(narrowed, name)(*arguments)


def exactly(field: str, value: str) -> Any:
    return lucene_class("search.TermQuery")(lucene_class("index.Term")(field, value))


def boolean(clauses: Iterable[tuple[Any, str]]) -> Any:
    """Each query with the name of its `Occur`: MUST, SHOULD, FILTER or MUST_NOT."""
    builder = lucene_class("search.BooleanQuery$Builder")()
    for query, occur in clauses:
        builder.add(query, _occur(occur))
    return builder.build()


@functools.cache
def _occur(name: str) -> Any:
    return getattr(lucene_class("search.BooleanClause$Occur"), name)


def english_analyzer() -> Any:
    return java_class("io.anserini.analysis.DefaultEnglishAnalyzer").newDefaultInstance()


def open_directory(folder: Path) -> Any:
    return lucene_class("store.FSDirectory").open(java_class("java.io.File")(str(folder)).toPath())


def open_reader(folder: Path) -> Any:
    directory = _cast("store.Directory", open_directory(folder))
    return _cast("index.IndexReader", lucene_class("index.DirectoryReader").open(directory))


@contextmanager
def in_java(folder: Path) -> Iterator[None]:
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
