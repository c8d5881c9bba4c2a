"""Folders that each machine fills once and then shares between its processes."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from dream.location import Location


def cache_root() -> Path:
    if named := os.environ.get("DREAM_CACHE"):
        return Path(named).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dream"


def cached_folder(name: str, fill: Callable[[Path], object]) -> Path:
    """The cache's folder `name`. If it is not whole, one process calls `fill` while others wait."""
    folder = cache_root() / name
    whole = folder.with_name(f"{folder.name}.whole")
    if whole.exists() and folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if not (whole.exists() and folder.exists()):
            whole.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            whole.touch()
    return folder


def local_folder(folder: Location, digest: str) -> Path:
    """`folder` on this machine's disk. A remote one is copied once for each `digest`."""
    if not folder.is_remote:
        return folder.path
    return cached_folder(f"copies/{digest}", lambda copy: folder.copy_to(Location.of(copy)))
