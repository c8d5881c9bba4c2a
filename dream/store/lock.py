"""One job at a time in a folder. A job that was killed holds nothing."""

import fcntl
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import psutil

from dream.errors import InputError
from dream.location import Location

_LOCK_FILE = ".lock"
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
    with suppress(FileNotFoundError), (folder.path / _LOCK_FILE).open() as file:
        if not _try_lock(file, fcntl.LOCK_SH):
            return file.read() or "another job"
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


def _try_lock(file: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def _file_lock(folder: Location) -> Iterator[None]:
    """The kernel releases this lock when its process ends, however it ends."""
    folder.path.mkdir(parents=True, exist_ok=True)
    with (folder.path / _LOCK_FILE).open("a+") as file:
        for _ in range(10):  # `holder` takes the lock for an instant
            if _try_lock(file, fcntl.LOCK_EX):
                break
            time.sleep(0.05)
        else:
            raise _in_use(folder, holder(folder) or "another job")
        file.truncate(0)
        file.write(_name(_this_process()))
        file.flush()
        yield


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
