"""The manifest that says what a folder of ours is, and in which format."""

from contextlib import suppress
from typing import Any

from dream.errors import InputError
from dream.runtime.location import Location

MANIFEST = "manifest.json"


def check_format(found: object, supported: int, where: object) -> None:
    if not isinstance(found, int):
        raise InputError(f"{where} is damaged: it states no format version")
    if found > supported:
        raise InputError(
            f"{where} has format {found}, and this version of dream reads up to {supported}; "
            "upgrade dream"
        )


def read_manifest(folder: Location, kind: str, format: int) -> dict[str, Any]:
    """The manifest of a folder that must be a `kind` in a format up to `format`."""
    file = folder / MANIFEST
    if not file.exists():
        problem = f"it has no {MANIFEST}" if folder.exists() else "there is no such folder"
        raise InputError(f"{folder} is not a dream {kind} folder: {problem}")
    try:
        manifest = file.read_json()
    except ValueError:
        raise InputError(f"{file} is damaged: it is not valid JSON") from None
    if not isinstance(manifest, dict) or manifest.get("kind") != kind:
        raise InputError(f"{folder} is not a dream {kind} folder; name another")
    check_format(manifest.get("format"), format, folder)
    return manifest


def is_ours(folder: Location) -> bool:
    """Whether it is a run, an ablation or an index."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        manifest = (folder / MANIFEST).read_json()
        return manifest["kind"] in ("run", "ablation", "index") and "format" in manifest
    return False


def claim_folder(folder: Location, kind: str, format: int) -> None:
    """Make sure that `folder` is ours to write in: it is new, empty, or already a `kind`."""
    if (folder / MANIFEST).exists():
        read_manifest(folder, kind, format)
        return
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder")
    names = [child.name for child in folder.children()]
    if others := [name for name in names if name[0] != "." and name != "lost+found"]:
        raise InputError(
            f"{folder} holds other files ({others[0]}) and is not a dream {kind} folder; "
            "name a new or empty folder"
        )
    (folder / MANIFEST).write_json({"kind": kind, "format": format})
