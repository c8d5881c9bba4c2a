"""Downloads FEVER's files, resuming where an earlier try stopped."""

import hashlib
import http.client
import json
import logging
import time
import urllib.error
import urllib.request
from collections.abc import Mapping
from pathlib import Path

from dream.errors import DreamError, InputError
from dream.runtime.location import Location
from dream.runtime.places import data_home
from dream.runtime.progress import Progress
from dream.store.lock import locked

logger = logging.getLogger(__name__)

FEVER_URL = "https://fever.ai/download/fever"
# Each file's MD5, where one is published. The others must be whole JSON lines.
FEVER_FILES: Mapping[str, str | None] = {
    "train.jsonl": None,
    "shared_task_dev.jsonl": None,
    "shared_task_test.jsonl": None,
    "paper_dev.jsonl": None,
    "paper_test.jsonl": None,
    "wiki-pages.zip": "ed8bfd894a2c47045dca61f0c8dc4c07",
}

_BLOCK = 1 << 20
_TIMEOUT_SECONDS = 60
# The pauses between tries that bring no new bytes.
_PAUSES_SECONDS = (1.0, 3.0, 10.0)
_BUSY = (408, 429, 500, 502, 503, 504)


def fetch_fever(
    folder: str | Path | None = None,
    url: str = FEVER_URL,
    files: Mapping[str, str | None] = FEVER_FILES,
) -> Path:
    """The folder that holds FEVER. A file gets its name only once it is whole and checked."""
    target = Location.of(folder or data_home() / "fever")
    if target.is_remote:
        raise InputError(f"{target}: name a local folder to download into")
    if not url.startswith(("http://", "https://")):
        raise InputError(f"{url}: name an http:// or https:// address")
    with locked(target):
        for name, md5 in files.items():
            if not (target / name).exists():
                _fetch(f"{url.rstrip('/')}/{name}", (target / name).path, md5)
    return target.path


def _fetch(url: str, file: Path, md5: str | None) -> None:
    partial = file.with_name(f"{file.name}.part")
    partial.touch()
    pauses, furthest = list(_PAUSES_SECONDS), partial.stat().st_size
    while problem := _continue(url, partial):
        if partial.stat().st_size > furthest:
            pauses, furthest = list(_PAUSES_SECONDS), partial.stat().st_size
        elif pauses:
            logger.info("%s: %s; trying again", url, problem)
            time.sleep(pauses.pop(0))
        else:
            raise DreamError(f"could not download {url}: {problem}; the same command resumes")
    if problem := _damage(partial, md5):
        partial.unlink()
        raise DreamError(f"{url} arrived damaged ({problem}) and was deleted; try again")
    partial.replace(file)


def _continue(url: str, partial: Path) -> str | None:
    """Append what `partial` lacks. Returns the cause if the connection fails first."""
    have = partial.stat().st_size
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    try:
        with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            if response.status != http.client.PARTIAL_CONTENT:
                have = 0
            total = None if response.length is None else have + response.length
            title = f"Downloading {partial.stem}"
            with (
                partial.open("ab" if have else "wb") as stream,
                Progress(title, total and total >> 20, "MB", have >> 20) as progress,
            ):
                while block := response.read1(_BLOCK):
                    stream.write(block)
                    progress.advance((stream.tell() >> 20) - progress.done)
                return "the connection closed early" if stream.tell() < (total or 0) else None
    except urllib.error.HTTPError as error:
        if error.code == http.client.REQUESTED_RANGE_NOT_SATISFIABLE:
            return None
        if error.code in _BUSY:
            return str(error)
        raise DreamError(f"could not download {url}: {error}") from None
    except (
        urllib.error.URLError,
        http.client.HTTPException,
        ConnectionError,
        TimeoutError,
    ) as error:
        return str(getattr(error, "reason", error))


def _damage(file: Path, md5: str | None) -> str | None:
    with file.open("rb") as stream:
        if md5:
            found = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False))
            return None if found.hexdigest() == md5 else f"MD5 {found.hexdigest()}, not {md5}"
        try:
            rows = sum(isinstance(json.loads(line), dict) for line in stream if line.strip())
        except ValueError:
            return "a line is not JSON"
        return None if rows else "it has no rows"
