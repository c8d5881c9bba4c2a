"""Writes a file where the user points, and replaces only what dream wrote and nobody has changed.

`.NAME.dream`, beside the file, holds its checksum, so that any machine can tell.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from dream.errors import InputError
from dream.runtime.hashing import stream_checksum
from dream.runtime.location import Location


def seal_of(file: Location) -> Location:
    return file.parent / f".{file.name}.dream"


def file_checksum(file: Location) -> str:
    with file.open() as stream:
        return stream_checksum(stream)


def is_untouched(file: Location) -> bool:
    seal = seal_of(file)
    return file.exists() and seal.exists() and file_checksum(file).encode() in seal.read_bytes()


def refuse_replacing(file: Location) -> None:
    if not file.exists():
        return
    if file.is_dir() or not (file.is_remote or file.path.is_file()):
        raise InputError(f"{file} is a folder or a device; name a file")
    if file.size() and not is_untouched(file):
        why = "was edited since dream wrote it" if seal_of(file).exists() else "is not dream's own"
        raise InputError(f"{file} {why}, and would be overwritten; move it, or name another file")


@contextmanager
def replacing(file: Location, *, whatever_is_there: bool = False) -> Iterator[IO[bytes]]:
    """As `Location.create`. The file is looked at last, since writing may take long."""
    with tempfile.TemporaryFile() as spool:
        yield spool
        if not whatever_is_there:
            refuse_replacing(file)
        spool.seek(0)
        new = stream_checksum(spool)
        # Until the new file is in place the old one counts too, or a kill would disown it.
        old = file_checksum(file) if file.exists() and not whatever_is_there else ""
        seal_of(file).write_bytes(f"{new}\n{old}".encode())
        spool.seek(0)
        with file.create() as stream:
            shutil.copyfileobj(spool, stream)
        seal_of(file).write_bytes(f"{new}\n".encode())
