"""The files that a path, folder, zip, glob or S3 URI stands for, and their bytes and text."""

import bz2
import codecs
import fnmatch
import functools
import glob
import gzip
import io
import lzma
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO, Any

import chardet
import pyarrow as pa

from dream.errors import InputError
from dream.runtime.location import Location

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda stream: io.BufferedReader(pa.CompressedInputStream(stream, "zstd")),
}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowInvalid)
_SYSTEM_FILE = re.compile(r"(?:^|/)(?:\.|~\$|__MACOSX/|(?:Thumbs\.db|desktop\.ini|_SUCCESS)$)")
_WILDCARD = re.compile(r"[*?\[]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_BUFFER_BYTES = 1 << 18
# How deep lists, objects or elements may lie within each other, in any format.
MAX_NESTING = 200

# The encodings that need no flag. Left to choose among all, the library garbles short files.
_EXPECTED = ["utf-8", "utf-8-sig", "cp1252"]
_EXPECTED += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_ASCII = bytes(range(1, 128))
_SAMPLE_BYTES = 256


class UnreadableFile(InputError):
    """A file whose content cannot be used. A failure of the storage is never one of these."""

    def __init__(self, file: object, reason: str) -> None:
        super().__init__(str(file), reason)
        self.reason = reason

    def __str__(self) -> str:
        return ": ".join(self.args)


def without_surrogates(text: str) -> str:
    """`text` as UTF-8 can hold it."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


@dataclass(frozen=True)
class InputFile:
    location: Location
    # The path below the folder or zip that the user named.
    name: str
    # In bytes as stored; for a member of a zip, once unpacked.
    size: int
    # Changes when the content does.
    stamp: str
    # For a member of a zip: its name there, and the zip's own stamp.
    member: tuple[str, str] | None = None

    def __str__(self) -> str:
        inside = f"/{self.member[0]}" if self.member else ""
        return without_surrogates(f"{self.location}{inside}")

    @functools.cached_property
    def compression(self) -> str:
        suffix = PurePosixPath(self.name).suffix.lower()
        return suffix if suffix in _DECOMPRESSORS else ""

    @functools.cached_property
    def _plain_name(self) -> PurePosixPath:
        return PurePosixPath(self.name[: len(self.name) - len(self.compression)])

    @property
    def stem(self) -> str:
        return self._plain_name.stem

    @property
    def suffix(self) -> str:
        """In lower case, and less the compression's: `.csv` for `A.CSV.gz`."""
        return self._plain_name.suffix.lower()

    @property
    def is_packed(self) -> bool:
        return bool(self.member or self.compression)

    @contextmanager
    def open(self, *, unpack: bool = True) -> Iterator[IO[bytes]]:
        """The file's bytes. Damage that is met inside the block raises `UnreadableFile`."""
        with _reporting_damage(self), ExitStack() as stack:
            stream = stack.enter_context(self._open_stored())
            if self.compression and unpack:
                stream = stack.enter_context(_DECOMPRESSORS[self.compression](stream))
            yield stream

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        with self.open() as stream:
            if not self.is_packed:
                yield stream
                return
            with tempfile.TemporaryFile() as unpacked:
                shutil.copyfileobj(stream, unpacked)
                unpacked.seek(0)
                yield unpacked

    @contextmanager
    def open_text(self, encoding: str | None) -> Iterator[IO[str]]:
        with self.open() as stream:
            yield decoded(stream, encoding)

    def _open_stored(self) -> IO[bytes]:
        if not self.member:
            return _buffered(self.location)
        name, stamp = self.member
        try:
            return io.BufferedReader(_archive(self.location, stamp).open(name), _BUFFER_BYTES)  # type: ignore[type-var]
        except RuntimeError as error:
            reason = "it is encrypted, or packed in an unusual way; unzip it first"
            raise UnreadableFile(self, reason) from error


class _Detecting(codecs.BufferedIncrementalDecoder):
    """ASCII tells nothing and may fill gigabytes, so the library is asked where it ends."""

    _chosen: codecs.IncrementalDecoder | None = None

    def _buffer_decode(self, data: Any, errors: str, final: bool) -> tuple[str, int]:
        if not self._chosen and (b"\0" in data or not data.isascii()):
            end = len(data) - len(data.lstrip(_ASCII)) + _SAMPLE_BYTES
            if not (final or len(data) >= end or data.endswith(b"\n")):
                return "", 0
            # The library believes a stray byte before a byte-order mark.
            sample = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else data[:end]
            if not (name := chardet.detect(sample, include_encodings=_EXPECTED)["encoding"]):
                raise UnicodeError("it is not text, or lacks its format's ending, such as .xlsx")
            self._chosen = codecs.getincrementaldecoder(name)()
        return self._chosen.decode(data, final) if self._chosen else data.decode(), len(data)


_CODEC = codecs.CodecInfo(None, None, None, None, codecs.IncrementalEncoder, _Detecting)  # type: ignore[arg-type]
codecs.register({"dream": _CODEC}.get)


def decoded(stream: Any, encoding: str | None) -> IO[str]:
    """Users' bytes as text whose lines end in a line feed, however they ended."""
    is_utf8 = encoding and codecs.lookup(encoding).name == "utf-8"
    return io.TextIOWrapper(stream, "utf-8-sig" if is_utf8 else encoding or "dream")


def find_files(source: str) -> list[InputFile]:
    """The files of `source` in order of name, with zips opened and hidden files left out."""
    root = Location.of(source)
    if root.is_dir():
        found = root.files()
    elif root.exists():
        if not (root.is_remote or root.path.is_file()):
            raise InputError(f"{source}: a pipe or device cannot be read twice; save it as a file")
        return _expand(root, root.name, prefix="")
    elif wildcard := _WILDCARD.search(root.uri):
        pattern, root = root.uri, Location(root.uri[: wildcard.start()]).parent
        found = _matches(pattern, root)
    else:
        raise InputError(f"{source}: there is no such file or folder")
    files = [
        file
        for location in found
        if not _SYSTEM_FILE.search(name := location.relative_to(root))
        for file in _expand(location, name, prefix=f"{name}/")
    ]
    if not files:
        raise InputError(f"{source}: no files were found there")
    return files


def _matches(pattern: str, root: Location) -> list[Location]:
    if root.is_remote:
        return [file for file in root.files() if fnmatch.fnmatchcase(file.uri, pattern)]
    paths = [Location(path.rstrip("/")) for path in glob.glob(pattern, recursive=True)]  # noqa: PTH207
    return sorted({file for path in paths for file in (path.files() if path.is_dir() else [path])})


def _expand(location: Location, name: str, prefix: str) -> list[InputFile]:
    size, modified = location.stamp()
    # A file that was skipped for want of permission must be read once it is granted.
    stamp = f"{size}:{modified}:{location.is_remote or os.access(location.path, os.R_OK)}"
    whole = InputFile(location, without_surrogates(name), size, stamp)
    if not name.lower().endswith(".zip"):
        return [whole]
    try:
        with _reporting_damage(whole):
            members = _archive(location, stamp).infolist()
    except UnreadableFile:
        if not prefix:
            raise
        return [whole]
    return [
        InputFile(
            location,
            without_surrogates(prefix + member.filename),
            member.file_size,
            str(member.CRC),
            (member.filename, stamp),
        )
        for member in sorted(members, key=lambda member: member.filename)
        if not (member.is_dir() or _SYSTEM_FILE.search(member.filename.removeprefix("./")))
    ]


def _buffered(location: Location) -> IO[bytes]:
    stream: Any = location.open()
    return io.BufferedReader(stream, 16 * _BUFFER_BYTES) if location.is_remote else stream


@functools.lru_cache(maxsize=1)
def _archive(location: Location, stamp: str) -> zipfile.ZipFile:
    """Kept open, since its table of contents would otherwise be read once for each member."""
    return zipfile.ZipFile(_buffered(location) if location.is_remote else location.path)


@contextmanager
def _reporting_damage(file: InputFile) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 5]
        reason = f"it is not all in {error.encoding}, as at {near!r}; name another with --encoding"
        raise UnreadableFile(file, f"{reason}, or save it as UTF-8") from error
    except UnicodeError as error:
        raise UnreadableFile(file, str(error)) from error
    except PermissionError as error:
        raise UnreadableFile(file, "there is no permission to read it") from error
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and (error.errno or "AWS" in str(error)):
            raise
        cause = " ".join(str(error).split())
        reason = f"it is damaged or cut short, or is not what its name says ({cause})"
        raise UnreadableFile(file, reason) from error
