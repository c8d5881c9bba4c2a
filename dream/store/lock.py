"""One job at a time in a folder. A job that was killed holds nothing."""

import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from dream.errors import InputError
from dream.runtime.location import Location

_LOCK_FILE = ".lock"
_HOLDER_FILE = ".holder"
_LEASES = ".leases"
LEASE_SECONDS = 45


@contextmanager
def locked(folder: Location) -> Iterator[None]:
    with (_lease if folder.is_remote else _file_lock)(folder):
        yield


def holder(folder: Location) -> str | None:
    """The live job that holds `folder`, in words."""
    if folder.is_remote:
        return next((_name(lease) for _, lease in _leases(folder) if _is_live(lease)), None)
    try:
        # A folder that cannot be written to may be somebody else's run.
        if (folder / _LOCK_FILE).exists():
            with suppress(PermissionError), FileLock(folder.path / _LOCK_FILE, timeout=0):
                pass
    except Timeout:
        name = folder / _HOLDER_FILE
        return name.read_bytes().decode() if name.exists() else "another job"
    return None


def _in_use(folder: Location, by: str) -> InputError:
    return InputError(f"{folder} is in use by {by}; wait for it to end, or name another folder")


def _this_process() -> dict[str, Any]:
    namespace = Path("/proc/self/ns/pid")
    return {
        "host": socket.gethostname(),
        "pid_namespace": str(namespace.readlink()) if namespace.is_symlink() else "",
        "pid": os.getpid(),
        "renewed": time.time(),
    }


def _name(process: dict[str, Any]) -> str:
    return f"process {process['pid']} on {process['host']}"


@contextmanager
def _file_lock(folder: Location) -> Iterator[None]:
    """The kernel releases this lock when its process ends, however it ends."""
    try:
        held = FileLock(folder.path / _LOCK_FILE).acquire(0.5)  # `holder` takes it for an instant
    except Timeout:
        raise _in_use(folder, holder(folder) or "another job") from None
    with held:
        (folder / _HOLDER_FILE).write_bytes(_name(_this_process()).encode())
        try:
            yield
        finally:
            (folder / _HOLDER_FILE).remove()


def _leases(folder: Location) -> Iterator[tuple[Location, dict[str, Any]]]:
    for file in (folder / _LEASES).children():
        with suppress(FileNotFoundError):
            yield file, file.read_json()


def _is_live(lease: dict[str, Any]) -> bool:
    if time.time() - lease["renewed"] > LEASE_SECONDS:
        return False
    here = _this_process()
    if any(lease[key] != here[key] for key in ("host", "pid_namespace")):
        return True
    try:
        return psutil.Process(lease["pid"]).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def _lease(folder: Location) -> Iterator[None]:
    """Write a lease, then look for others. Of two jobs that race, at least one sees the other."""
    ours = folder / _LEASES / uuid.uuid4().hex
    ours.write_json(_this_process())
    released = threading.Event()

    def renew() -> None:
        while not released.wait(LEASE_SECONDS / 5):
            with suppress(OSError):
                ours.write_json(_this_process())

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        for file, lease in _leases(folder):
            if file == ours:
                continue
            if _is_live(lease):
                raise _in_use(folder, f"{_name(lease)} (its lease ends {LEASE_SECONDS} s after it)")
            file.remove()
        yield
    finally:
        released.set()
        renewer.join()
        with suppress(OSError):
            ours.remove()
