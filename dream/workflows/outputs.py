"""Refuses a place for results that would cost an input, or be read as one by the next command."""

import fnmatch
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from dream.config import Settings
from dream.errors import InputError
from dream.formats.files import find_files
from dream.retrieval.generation import Generation
from dream.runtime.location import Location
from dream.runtime.own_files import refuse_replacing
from dream.runtime.places import lasting
from dream.store.manifest import MANIFEST, is_ours
from dream.store.run import CALIBRATION, RECEIPT, RESULTS, SUMMARY

# Files, folders or globs.
Sources = Iterable[str | None]

_OWN_FILES = (*RESULTS, SUMMARY, MANIFEST, CALIBRATION, RECEIPT)
# In a run or an index, dream deletes from these whatever it has no use for.
_OWN_FOLDERS = ("verdicts", "parents", "work", "models", "generations", "shards")


def searched(settings: Settings, index: str | Location | None = None) -> list[str]:
    """The indexes of a job, and the corpora that they are built from."""
    data = settings.data
    indexes = [str(place) for place in (index or data.index, *data.more_indexes) if place]
    corpora = [data.corpus] if data.corpus else []
    for place in indexes:
        with suppress(InputError):  # it may be yet to be built
            if current := Generation.current(Location.of(place)):
                corpora.append(current.corpus)
    return indexes + corpora


def output_folder(where: str | Location, reads: Sources, searches: Sources = ()) -> Location:
    """For a job that `reads` some files and `searches` others, which may be too many to list."""
    out, reads = lasting(where), list(reads)
    ours = [real(out / name).path for name in (*_OWN_FILES, *_OWN_FOLDERS)]
    for source, file in _input_files(reads):
        if any(map(file.path.is_relative_to, ours)):
            raise InputError(f"--out {out} would overwrite the input {source}; name another folder")
    written = [out / name for name in (*_OWN_FILES, "verdicts/part-00000.parquet")]
    _refuse_inside(f"--out {out}", written, [*reads, *searches])
    _refuse_own_folder("--out", out)
    return out


def output_file(
    where: str | Location,
    flag: str,
    reads: Sources = (),
    searches: Sources = (),
    run: Location | None = None,
) -> Location:
    """Likewise. It raises now what writing would raise at the end of a long job into `run`."""
    file, reads = lasting(where), list(reads)
    for source, read in _input_files(reads):
        if read == real(file):
            raise InputError(f"{flag} {file} would overwrite the input {source}; name another")
    if file.name in _OWN_FILES and (file.parent == run or is_ours(file.parent)):
        raise InputError(f"{flag} {file} is one of a run's own files; name another")
    _refuse_inside(f"{flag} {file}", [file], [*reads, *searches])
    _refuse_own_folder(flag, file, run)
    refuse_replacing(file)
    if not file.is_remote:
        folder = next(parent for parent in file.path.parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
            raise InputError(f"{flag} {file}: {folder} is not a folder that can be written to")
    return file


def real(location: Location) -> Location:
    return location if location.is_remote else Location.of(location.path.resolve())


def _input_files(reads: Sources) -> Iterator[tuple[str, Location]]:
    for source in filter(None, reads):
        yield from ((source, real(file.location)) for file in find_files(source))


def _refuse_inside(named: str, files: Sequence[Location], sources: Sources) -> None:
    for source in filter(None, sources):
        place = Location.of(source)
        pairs = [pair for file in files for pair in ((file, place), (real(file), real(place)))]
        if any(_is_among(file.uri.split("/"), read.uri.split("/")) for file, read in pairs):
            raise InputError(
                f"{named} lies within the input {source}, and would be read as part of it; "
                "name a place outside it"
            )


def _is_among(names: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a folder or glob would find this path, which need not exist yet."""
    if not (pattern and names):
        return not pattern
    if pattern[0] == "**":
        return _is_among(names, pattern[1:]) or _is_among(names[1:], pattern)
    fits = names[0] == pattern[0] or fnmatch.fnmatchcase(names[0], pattern[0])
    return fits and _is_among(names[1:], pattern[1:])


def _refuse_own_folder(flag: str, output: Location, run: Location | None = None) -> None:
    place = real(output)
    for _ in place.path.parts[1:]:
        if place.name in _OWN_FOLDERS and (place.parent == run or is_ours(place.parent)):
            raise InputError(f"{flag} {output}: {place} is dream's to tidy; name another place")
        place = place.parent
