"""An index folder: immutable generations, and a manifest that names the current one."""

from __future__ import annotations

import time
import uuid
from dataclasses import dataclass, field, fields
from typing import Any

from dream.errors import InputError
from dream.retrieval.files import SealedFolder
from dream.runtime.location import Location
from dream.store.manifest import MANIFEST, read_manifest

KIND = "index"
FORMAT = 1
GENERATIONS = "generations"
NAMES = "names.npy"
SKIPPED = "skipped.jsonl"
# A link to the current generation, for stock Pyserini.
LINK = "lucene"


@dataclass(frozen=True)
class Generation:
    """Stages hold one of these, so a job reads the same index from start to end."""

    number: int
    # A digest of the documents and of how they are indexed.
    identity: str
    corpus: str
    # A fingerprint of the corpus's files and of the settings, to tell that nothing changed.
    inputs: str
    # Stands for the last build from scratch. Its shards serve the updates.
    base: int | str
    pages: int
    sentences: int
    skipped: int
    content: SealedFolder
    # Those in FEVER's layout. The first release did not count them.
    fever_pages: int | None = None
    # Other names of pages, which `pages` does not count.
    redirects: int = 0
    # The version of the readers that read the corpus.
    reader: int = 1
    # If it has vectors: the `model` as it was named, its `revision`, and the number of `chunks`.
    dense: dict[str, Any] | None = field(default=None, hash=False)
    # For each field that it keeps: how many `documents` have it, and how many an `ordered` one.
    kept: dict[str, dict[str, int]] = field(default_factory=dict, hash=False)
    corpus_files: int = 0

    @property
    def skipped_file(self) -> Location:
        """It lists each skipped file or row with the reason."""
        return self.content.folder / SKIPPED

    @classmethod
    def current(cls, index: Location, which: str = "current") -> Generation | None:
        """`which` may also be "previous"."""
        stored = read_manifest(index, KIND, FORMAT).get(which)
        if stored is None:
            return None
        try:
            content = SealedFolder(index / stored["folder"], stored["files"])
            return cls(content=content, **{n: stored[n] for n in _PLAIN_FIELDS if n in stored})
        except (KeyError, TypeError):
            raise InputError(f"{index / MANIFEST} is damaged; index into a new folder") from None

    @classmethod
    def open(cls, index: Location, which: str = "current") -> Generation:
        """Likewise, checked for damage."""
        if not index.exists():
            raise InputError(f"{index}: no such index; build one with `dream index`")
        generation = cls.current(index, which)
        if generation is None:
            raise InputError(f"{index} is not finished; run `dream index` again to finish it")
        generation.content.check()
        return generation


_PLAIN_FIELDS = [each.name for each in fields(Generation) if each.name != "content"]


def publish(index: Location, generation: Generation, keep_hours: float) -> None:
    """Switch the manifest, then delete the generations that no job should still be reading."""
    manifest = read_manifest(index, KIND, FORMAT)
    now = time.time()
    replaced: dict[str, float] = {
        folder: when
        for folder, when in manifest.get("replaced", {}).items()
        if now - when < keep_hours * 3600
    }
    if previous := manifest.get("current"):
        replaced[previous["folder"]] = now
    current: dict[str, Any] = {name: getattr(generation, name) for name in _PLAIN_FIELDS}
    current["folder"] = generation.content.folder.relative_to(index)
    current["files"] = generation.content.files
    replaced.pop(current["folder"], None)
    generations = {"current": current, "previous": previous, "replaced": replaced}
    (index / MANIFEST).write_json({"kind": KIND, "format": FORMAT, **generations})
    link(index, generation)
    for folder in (index / GENERATIONS).children():
        if folder.relative_to(index) not in (current["folder"], *replaced):
            folder.remove()


def link(index: Location, generation: Generation) -> None:
    if index.is_remote:
        return
    fresh = index.path / f".{LINK}.{uuid.uuid4().hex[:8]}"
    try:
        fresh.symlink_to(generation.content.folder.relative_to(index))
        fresh.replace(index.path / LINK)
    except OSError:  # no links on this file system, or a copy made the link a folder
        fresh.unlink(missing_ok=True)
