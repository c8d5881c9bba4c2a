"""A file or folder on a local disk or in S3."""

from __future__ import annotations

import ctypes
import functools
import heapq
import io
import json
import os
import shutil
import tempfile
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

from dream.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_S3 = "s3://"
_REQUESTS_AT_ONCE = 16
_READ_ATTEMPTS = 10
# Each read of an S3 stream is a request.
_BLOCK_BYTES = 4 << 20
PARTIAL_SUFFIX = ".partial"


@functools.cache
def _s3() -> Any:
    # The AWS library asks the cloud's metadata service for credentials unless told not to.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    from pyarrow.fs import S3FileSystem

    return S3FileSystem(
        region=os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1",
        endpoint_override=os.environ.get("AWS_ENDPOINT_URL_S3")
        or os.environ.get("AWS_ENDPOINT_URL"),
        allow_delayed_open=True,  # a small file then takes one request, and not three
    )


def _upload(source: IO[bytes], key: str) -> None:
    """Arrow cannot abort an upload, and commits what it has when the stream is closed or freed.

    So a stream that was interrupted is never freed.
    """
    opened: list[Any] = []
    try:
        # No bytecode runs between opening and keeping it, and so Ctrl-C cannot come between.
        opened.extend(map(functools.partial(_s3().open_output_stream, compression=None), [key]))
        shutil.copyfileobj(source, opened[0], _BLOCK_BYTES)
    except BaseException:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(opened))
        raise
    opened[0].close()


@dataclass(frozen=True, order=True)
class Location:
    """An absolute path or an `s3://` URI. A write is seen whole or not at all."""

    uri: str

    @classmethod
    def of(cls, where: str | os.PathLike[str] | Location) -> Location:
        text = str(where)
        if text.startswith(_S3):
            return cls(text.rstrip("/"))
        if "://" in text:
            raise InputError(f"{text}: only local paths and s3:// URIs can be used")
        return cls(os.path.normpath(Path(text).expanduser().absolute()))

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.uri.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def parent(self) -> Location:
        return Location(self.uri.rpartition("/")[0] or "/")

    @property
    def is_remote(self) -> bool:
        return self.uri.startswith(_S3)

    @property
    def path(self) -> Path:
        """The local path; for S3, the bucket and key."""
        return Path(self.uri.removeprefix(_S3))

    def relative_to(self, folder: Location) -> str:
        return self.path.relative_to(folder.path).as_posix()

    def _info(self) -> Any:
        return _s3().get_file_info(str(self.path))

    def exists(self) -> bool:
        return self._info().type.name != "NotFound" if self.is_remote else self.path.exists()

    def is_dir(self) -> bool:
        return self._info().type.name == "Directory" if self.is_remote else self.path.is_dir()

    def size(self) -> int:
        return self._info().size if self.is_remote else self.path.stat().st_size

    def stamp(self) -> tuple[int, int]:
        """A file's size and time of change: a cheap sign that its content is another."""
        if self.is_remote:
            info = self._info()
            return info.size, info.mtime_ns
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def _list_remote(self, recursive: bool) -> list[Any]:
        from pyarrow.fs import FileSelector

        return _s3().get_file_info(FileSelector(str(self.path), True, recursive))

    def children(self) -> list[Location]:
        """What lies directly in this folder, sorted; nothing if there is no such folder."""
        if self.is_remote:
            return sorted(Location(_S3 + info.path) for info in self._list_remote(False))
        try:
            return sorted(self / child.name for child in self.path.iterdir())
        except (FileNotFoundError, NotADirectoryError):
            return []

    def files(self) -> list[Location]:
        """Every file at any depth below this folder, sorted. Links are followed, but not back up,
        and a folder with several names is listed once: under a visible one, its own if it can."""
        if self.is_remote:
            return sorted(Location(_S3 + i.path) for i in self._list_remote(True) if i.is_file)
        found, seen = [], set(Path(os.path.realpath(self.path)).parents)
        waiting = [(False, False, self.path)]
        while waiting:
            is_hidden, is_linked, folder = heapq.heappop(waiting)
            if (real := Path(os.path.realpath(folder))) in seen:
                continue
            seen.add(real)
            for path in folder.glob("*"):
                if path.is_file():
                    found.append(Location(str(path)))
                elif path.is_dir():
                    rank = is_hidden or path.name.startswith("."), is_linked or path.is_symlink()
                    heapq.heappush(waiting, (*rank, path))
        return sorted(found)

    def open(self) -> IO[bytes]:
        """A seekable stream of the file's bytes."""
        if self.is_remote:
            return io.BufferedReader(_s3().open_input_file(str(self.path)), _BLOCK_BYTES)
        return self.path.open("rb")

    def read_bytes(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def read_json(self) -> Any:
        """Arrow asks S3 for the size and then for that many bytes, perhaps of a newer file."""
        for _ in range(_READ_ATTEMPTS - 1 if self.is_remote else 0):
            try:
                return json.loads(self.read_bytes())
            except FileNotFoundError:
                raise
            except (ValueError, OSError):
                continue
        return json.loads(self.read_bytes())

    @contextmanager
    def create(self) -> Iterator[IO[bytes]]:
        """A stream whose bytes replace this file only if the block ends without an error."""
        if self.is_remote:
            with tempfile.TemporaryFile() as spool:
                yield spool
                spool.seek(0)
                _upload(spool, str(self.path))
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_name(f".{self.name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
        try:
            with partial.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(self.path)
        except OSError as error:
            if error.errno and not error.filename:
                error.filename = self.uri
            raise
        finally:
            partial.unlink(missing_ok=True)

    def write_bytes(self, data: bytes) -> None:
        with self.create() as stream:
            stream.write(data)

    def write_json(self, value: object) -> None:
        self.write_bytes(json.dumps(value, indent=2).encode() + b"\n")

    def copy_to(self, target: Location) -> None:
        """Copy this file, or this folder with all that it holds."""
        if self.is_dir():
            for file in self.files():
                file.copy_to(target / file.relative_to(self))
            return
        with self.open() as source, target.create() as copy:
            shutil.copyfileobj(source, copy, 1 << 23)

    def move_to(self, target: Location) -> None:
        """Move this file or folder, if it is there, within its disk or bucket."""
        if not self.exists():
            return
        if self.is_remote:
            self.copy_to(target)
            self.remove()
            return
        target.path.parent.mkdir(parents=True, exist_ok=True)
        if target.is_dir():
            target.remove()
        self.path.replace(target.path)

    def remove(self) -> None:
        """Delete this file or folder, if it is there."""
        with suppress(FileNotFoundError):
            if self.is_remote:
                (_s3().delete_dir if self.is_dir() else _s3().delete_file)(str(self.path))
            elif self.path.is_dir() and not self.path.is_symlink():
                shutil.rmtree(self.path)
            else:
                self.path.unlink()


def overlapped(
    function: Callable[[Item], Result], items: Iterable[Item], *places: Location
) -> Iterator[Result]:
    """`map`, with several calls under way at once if any of the `places` that they use is in S3."""
    if not any(place.is_remote for place in places):
        yield from map(function, items)
        return
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(threads.submit(function, item))
            if len(running) == _REQUESTS_AT_ONCE:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
