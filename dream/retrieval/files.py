"""Folders that are written once and checked before use."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from xxhash import xxh3_128

from dream.errors import DreamError
from dream.runtime.cache import cached_folder
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location

# Above this, a machine reads the files once and afterwards trusts their sizes and times.
_CHECKED_EVERY_TIME_BYTES = 1 << 28


class DamagedIndexError(DreamError):
    exit_code = 2


@dataclass(frozen=True)
class SealedFolder:
    folder: Location
    # Each file's size and checksum, by name.
    files: dict[str, tuple[int, str]] = field(hash=False)

    @classmethod
    def seal(cls, written: Path, folder: Location, only: Sequence[str] = ()) -> SealedFolder:
        """Record the files in `written`, which came from `staging(folder)`, and upload them."""
        paths = [written / name for name in only] or sorted(written.iterdir())
        files = {path.name: (path.stat().st_size, _checksum(path)) for path in paths}
        if folder.is_remote:
            Location.of(written).copy_to(folder)
        return cls(folder, files)

    @property
    def size(self) -> int:
        return sum(size for size, _ in self.files.values())

    def check(self) -> None:
        """Raise unless every file is there at its size and, on a local disk, with its checksum."""
        for name, (size, _) in self.files.items():
            file = self.folder / name
            if not file.exists():
                raise DamagedIndexError(f"{file} is missing; run `dream index` again")
            if file.size() != size:
                raise DamagedIndexError(f"{file} is damaged; run `dream index` again")
        if self.folder.is_remote:
            return
        if self.size <= _CHECKED_EVERY_TIME_BYTES:
            self._compare(self.folder.path)
            return
        times = [(self.folder / name).path.stat().st_mtime_ns for name in self.files]
        stamp = fingerprint(self.folder.uri, self.files, times)
        cached_folder(f"checked/{stamp}", lambda _: self._compare(self.folder.path))

    def is_whole(self) -> bool:
        try:
            self.check()
        except DamagedIndexError:
            return False
        return True

    def on_this_machine(self) -> Path:
        """The checked folder. A remote one is copied to the cache, once for each machine."""
        if not self.folder.is_remote:
            self.check()
            return self.folder.path
        copy = cached_folder(f"copies/{fingerprint(self.files)}", self._download)
        if not SealedFolder(Location.of(copy), self.files).is_whole():
            Location.of(copy).remove()
            return cached_folder(f"copies/{fingerprint(self.files)}", self._download)
        return copy

    @contextmanager
    def borrowed(self) -> Iterator[Path]:
        """The folder for one use, leaving no copy behind."""
        with staging(self.folder) as path:
            if self.folder.is_remote:
                self._download(path)
            yield path

    def _download(self, target: Path) -> None:
        self.check()
        for name in self.files:
            (self.folder / name).copy_to(Location.of(target / name))
        self._compare(target)

    def _compare(self, path: Path) -> None:
        for name, (_, checksum) in self.files.items():
            if _checksum(path / name) != checksum:
                # In a bucket only sizes are cheap to see, so a rebuild would not notice.
                fix = "delete it and run" if self.folder.is_remote else "run"
                raise DamagedIndexError(
                    f"{self.folder / name} is damaged; {fix} `dream index` again"
                )


@contextmanager
def staging(folder: Location) -> Iterator[Path]:
    """Where to write the files of `folder`: itself, or a temporary one if it is remote."""
    if folder.is_remote:
        with tempfile.TemporaryDirectory(prefix="dream-index-") as temporary:
            yield Path(temporary)
    else:
        folder.path.mkdir(parents=True, exist_ok=True)
        yield folder.path


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, xxh3_128).hexdigest()
