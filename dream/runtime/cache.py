"""Folders that each machine fills once and then shares between its processes."""

import fcntl
import functools
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from dream.runtime.location import Location

# Copies of what lies in S3. Each new index or model adds one, so they alone are ever evicted.
_COPIES = "copies"
# What those that no process holds may take of the disk. Chosen by judgement.
_IDLE_SHARE = 0.1


def cache_root() -> Path:
    if named := os.environ.get("DREAM_CACHE"):
        return Path(named).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dream"


def cached_folder(name: str, fill: Callable[[Path], object]) -> Path:
    """The cache's folder `name`. If it is not whole, one process calls `fill` while others wait."""
    folder = cache_root() / name
    whole, is_copy = _beside(folder, "whole"), folder.parent.name == _COPIES
    if is_copy:
        _hold(folder)
    if whole.exists() and folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(_beside(folder, "lock")):
        if not (whole.exists() and folder.exists()):
            whole.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            if is_copy:
                _evict(folder.parent)
            folder.mkdir()
            fill(folder)
            whole.touch()
    return folder


def local_folder(folder: Location, digest: str) -> Path:
    """`folder` on this machine's disk. A remote one is copied once for each `digest`."""
    if not folder.is_remote:
        return folder.path
    return cached_folder(f"{_COPIES}/{digest}", lambda copy: folder.copy_to(Location.of(copy)))


def _beside(folder: Path, suffix: str) -> Path:
    return folder.with_name(f"{folder.name}.{suffix}")


@functools.cache
def _hold(copy: Path) -> None:
    """Keep `copy` from eviction until this process ends, and note when it was used."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # from a cache that is read-only, nothing is evicted
        descriptor = os.open(_beside(copy, "used"), os.O_RDWR | os.O_CREAT, 0o666)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        os.utime(descriptor)


def _evict(copies: Path) -> None:
    """Of the copies that no process holds, keep the latest used, as far as there is room."""
    room = _IDLE_SHARE * shutil.disk_usage(copies).total
    marks = {copy: _beside(copy, "used") for copy in copies.iterdir() if copy.is_dir()}
    used = {copy: mark.stat().st_mtime if mark.exists() else 0 for copy, mark in marks.items()}
    for copy in sorted(used, key=used.__getitem__, reverse=True):
        with marks[copy].open("a") as mark, suppress(BlockingIOError):
            fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
            room -= sum(file.size() for file in Location.of(copy).files())
            if room < 0:
                _beside(copy, "whole").unlink(missing_ok=True)
                shutil.rmtree(copy, ignore_errors=True)
