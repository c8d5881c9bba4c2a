"""Names a tagger by its content, on the driver, and finds its files, on any machine."""

import http.client
import logging
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from dream.errors import InputError
from dream.runtime.cache import cached_folder, local_folder
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.runtime.own_files import file_checksum
from dream.runtime.redaction import in_a_line, redacted
from dream.srl import archive
from dream.training.job import stored_result

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 60
_DIGEST_FILE = "digest"


@dataclass(frozen=True)
class ModelSource:
    """`revision` is the same for a folder and for the archive that was packed from it."""

    name: str
    revision: str
    location: Location | None

    @classmethod
    def resolve(cls, reference: str) -> "ModelSource":
        """`reference` is a folder, or an archive's path or URL. A URL is fetched once."""
        if reference.startswith(("http://", "https://")):
            return cls(reference, _stored_digest(_downloaded(reference)), None)
        location = Location.of(reference)
        if not location.exists():
            raise InputError(f"srl.model: {reference}: no such folder or archive")
        if not location.is_dir():
            return cls(str(location), _stored_digest(_unpacked(location)), location)
        if (location / "models" / "srl").is_dir():  # a run folder
            location = location / "models" / "srl"
        stored_result(location)  # refuses a newer format
        archive.require_files(location, reference)
        return cls(str(location), _digest(location), location)

    def folder(self) -> Path:
        """The model's files on this machine."""
        if self.location and self.location.is_dir():
            return local_folder(self.location, self.revision)
        folder = _unpacked(self.location) if self.location else _downloaded(self.name)
        if _stored_digest(folder) != self.revision:
            raise InputError(
                f"{self.name} is not the model that the job started with; remove {folder} and the "
                "driver's copy, and run again"
            )
        return folder


def _digest(folder: Location) -> str:
    names = [name for name in archive.FILES if (folder / name).exists()]
    return fingerprint({name: file_checksum(folder / name) for name in names})


def _store_digest(folder: Path) -> None:
    (folder / _DIGEST_FILE).write_text(_digest(Location.of(folder)))


def _stored_digest(folder: Path) -> str:
    return (folder / _DIGEST_FILE).read_text()


def _unpacked(file: Location) -> Path:
    def fill(folder: Path) -> None:
        with file.open() as stream:
            archive.unpack(stream, folder, str(file))
        _store_digest(folder)

    if file.size() > archive.MAX_BYTES:
        raise InputError(f"{file} is too large to be a tagger")
    return cached_folder(f"taggers/{file_checksum(file)}", fill)


def _downloaded(url: str) -> Path:
    def fill(folder: Path) -> None:
        logger.info("Downloading %s (once)", redacted(url))
        try:
            with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                archive.unpack(response, folder, redacted(url))
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise InputError(
                f"could not fetch {redacted(url)} ({in_a_line(error)}); "
                "download it and set srl.model to its path"
            ) from None
        _store_digest(folder)

    return cached_folder(f"taggers/{fingerprint(url)}", fill)
