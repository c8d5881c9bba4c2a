"""Says so when a local corpus has changed since its index was built."""

import logging
import shlex
from contextlib import suppress

from dream.errors import InputError
from dream.formats.files import find_files
from dream.formats.own_outputs import outside_own_folders
from dream.retrieval.generation import LINK, Generation
from dream.runtime.location import Location
from dream.store.manifest import MANIFEST

logger = logging.getLogger(__name__)


def warn_if_stale(index: Location) -> None:
    """Goes by the files' times. A corpus that is gone, or not on this machine, says nothing."""
    with suppress(InputError, OSError):
        generation = None if index.is_remote else Generation.current(index)
        if not generation or (corpus := Location.of(generation.corpus)).is_remote:
            return
        # `dream index` renews the link even when it finds nothing to do.
        built = max(
            p.lstat().st_mtime for p in (index.path / MANIFEST, index.path / LINK) if p.exists()
        )
        files = {file.location.path for file in outside_own_folders(find_files(generation.corpus))}
        # A folder's own time shows that a file was removed from it.
        folders = {corpus.path, *(file.parent for file in files)} if corpus.is_dir() else set()
        if newer := [p for p in (*sorted(files), *sorted(folders)) if p.stat().st_mtime > built]:
            command = shlex.join(["dream", "index", generation.corpus, "--index", str(index)])
            logger.warning(
                "The index %s is older than its corpus: %s has changed since. Run: %s --update",
                *(index, newer[0], command),
            )
