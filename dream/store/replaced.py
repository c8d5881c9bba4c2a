"""Keeps a run folder's finished result when another job comes to it.

The result is copied to `replaced/NAME`, a run folder like any other, before the job touches
anything. The copy goes again only if the folder still holds all of it afterwards.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from dream.runtime.location import Location
from dream.runtime.own_files import file_checksum, is_untouched, seal_of
from dream.store.manifest import MANIFEST
from dream.store.plan import PLAN, Plan, shard_named, shards_in
from dream.store.run import CALIBRATION, RECEIPT, REPORT, RESULTS, SUMMARY, RunFolder, read_tables

logger = logging.getLogger(__name__)

_FOLDER = "replaced"
# They follow from a row's other columns and its stages, and are most of its bytes.
_DERIVED_COLUMNS = ("graph", "attention")


def replaced_runs(run: RunFolder) -> list[RunFolder]:
    """The earliest first."""
    return [RunFolder(folder) for folder in (run / _FOLDER).children() if folder.is_dir()]


@contextmanager
def keeping_earlier(run: RunFolder) -> Iterator[RunFolder | None]:
    """Gives the copy, if a job has ever finished here. A job that resumes gets the same one."""
    earlier = _copy_aside(run) if run.last_summary.exists() else None
    try:
        yield earlier
    finally:
        is_spare = earlier and run.is_finished and _holds_all_of(run, earlier)
        if run.is_finished:
            _clear_shards(run, earlier)
        if earlier and is_spare:
            (earlier / SUMMARY).remove()
            earlier.location.remove()
            if not (run / _FOLDER).children():
                (run / _FOLDER).remove()
        elif earlier:
            logger.warning("The results that %s held before are kept in %s", run, earlier)


def _copy_aside(run: RunFolder) -> RunFolder:
    started = run.last_summary_values().get("job", {}).get("started")
    when = datetime.fromtimestamp(started or run.last_summary.stamp()[1] / 1e9, UTC)
    place = RunFolder(run / _FOLDER / f"{when:%Y-%m-%d-%H%M%S-%f}"[:-3])
    if not place.is_finished:
        others = (run / MANIFEST, run / RECEIPT, seal_of(run / REPORT), run.work / PLAN)
        for file in filter(Location.exists, (*others, *_results(run))):
            _copy(file, place / file.relative_to(run.location))
        _copy(run.last_summary, place / SUMMARY)
    return place


def _results(run: RunFolder) -> list[Location]:
    named = [run / name for name in (*RESULTS, CALIBRATION)]
    rows = (*run.verdict_files(), *run.parent_files())
    return [*filter(Location.exists, named), *rows, *run.models.files()]


def _copy(file: Location, copy: Location) -> None:
    """A link costs no space, and stays as it is: dream replaces files, and never changes one."""
    if not file.is_remote:
        copy.path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            return os.link(file.path, copy.path)
    return file.copy_to(copy)


def _holds_all_of(run: RunFolder, earlier: RunFolder) -> bool:
    """So it is after a job that was refused, repeated, or only given further claims."""
    if _stages(run) != _stages(earlier):
        return False
    names = [file.relative_to(earlier.location) for file in _results(earlier)]
    if is_untouched(earlier / REPORT):  # it tells the job's time, so it is never the same twice
        names.remove(REPORT)
    changed = {name.partition("/")[0] for name in names if not _is_same(earlier / name, run / name)}
    try:
        return all(
            name not in ("models", CALIBRATION)
            and np.isin(_hashes(earlier, name), _hashes(run, name)).all()
            for name in changed
        )
    except (FileNotFoundError, pa.ArrowInvalid):
        return False


def _stages(run: RunFolder) -> list[str]:
    return [stage["fingerprint"] for stage in run.last_summary_values().get("stages", {}).values()]


def _is_same(copy: Location, file: Location) -> bool:
    if not file.exists() or file.size() != copy.size():
        return False
    is_link = not file.is_remote and file.path.samefile(copy.path)
    return is_link or file_checksum(file) == file_checksum(copy)


def _hashes(run: RunFolder, name: str) -> np.ndarray:
    """A number for each line of a file, or each row of a folder."""
    if name in RESULTS:
        with (run / name).open() as lines:
            return np.fromiter(map(hash, lines), np.int64)
    files = run.verdict_files() if name == run.verdicts.name else run.parent_files()
    tables = read_tables(files, without=_DERIVED_COLUMNS)
    return np.fromiter((hash(repr(row)) for each in tables for row in each.to_pylist()), np.int64)


def _clear_shards(run: RunFolder, earlier: RunFolder | None) -> None:
    """The earlier result takes its shards along. Those of an unfinished job wait for it here."""
    current, theirs = _planned(run), _planned(earlier)
    for shard in shards_in(run.work) if current else ():
        if (name := shard.folder.name) in current:
            continue
        if earlier and name in theirs:
            shard.folder.move_to(shard_named(earlier.work, name).folder)
        elif not shard.marker_stems():
            shard.folder.remove()


def _planned(run: RunFolder | None) -> set[str]:
    with suppress(ValueError, TypeError):  # a damaged plan
        if run and (plan := Plan.read(run.work)):
            return {name for name, _ in plan.shards}
    return set()
