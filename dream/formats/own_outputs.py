"""What dream itself wrote, which is never evidence."""

import json
from collections.abc import Sequence
from contextlib import suppress

from dream.formats.files import InputFile, UnreadableFile
from dream.runtime.own_files import seal_of

_MANIFEST = "manifest.json"
_KINDS = ("run", "index", "models", "verifier", "baseline", "nsmn", "ablation")
_REPORT_MARKS = (b"default-src 'none'; img-src data:; style-src 'sha256-", b"form-action 'none'")
_HEAD_BYTES = 1000


def outside_own_folders(files: Sequence[InputFile]) -> list[InputFile]:
    """Those that lie in no run, index or trained model."""
    ours = tuple(file.name.removesuffix(_MANIFEST) for file in files if _is_own_manifest(file))
    return [file for file in files if not file.name.startswith(ours)]


def _is_own_manifest(file: InputFile) -> bool:
    if file.name.rpartition("/")[2] == _MANIFEST:
        with suppress(UnreadableFile, ValueError, KeyError, TypeError), file.open() as stream:
            manifest = json.load(stream)
            return manifest["kind"] in _KINDS and isinstance(manifest["format"], int)
    return False


def is_own_file(file: InputFile) -> bool:
    """An export, which has its seal beside it, or a report, wherever it was copied."""
    if file.suffix in (".html", ".htm"):
        with file.open() as stream:
            head = stream.read(_HEAD_BYTES)
        if all(mark in head for mark in _REPORT_MARKS):
            return True
    return seal_of(file.location).exists()
