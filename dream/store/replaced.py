"""Keeps what a run folder held when a job with other claims takes it over.

It moves to `replaced/NAME`, which is a run folder like any other.
"""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from dream.runtime.hashing import fingerprint
from dream.store.manifest import MANIFEST
from dream.store.models import copy_models_manifest
from dream.store.plan import Plan, shard_named, shards_in
from dream.store.run import RECEIPT, RESULTS, SUMMARY, RunFolder
from dream.store.shard import Shard

_FOLDER = "replaced"
# By judgement: with fewer of its claims left, an input is another one rather than an edited one.
_KEPT_SHARE = 0.5
_CLAIM_COLUMNS = ("claim", "question", "given_evidence", "within_ids", "filter_cells")


def replaced_runs(run: RunFolder) -> list[RunFolder]:
    return [RunFolder(folder) for folder in (run / _FOLDER).children() if folder.is_dir()]


def place_for_earlier(run: RunFolder, shards: Sequence[Shard], data: str) -> RunFolder | None:
    """Where `run`'s content should go, unless a job of these `shards` largely holds its claims.

    `data` is that job's data fingerprint.
    """
    try:
        plan = Plan.read(run.work)
    except (ValueError, TypeError):  # damaged, so the job is there to write it again
        plan = None
    summary = run.last_summary_values()
    if plan:
        if _kept_share(run, plan, shards) >= _KEPT_SHARE:
            return None
        when = datetime.fromtimestamp(plan.started, UTC)
    elif summary and run.verdict_files() and summary.get("data_fingerprint") != data:
        when = datetime.fromisoformat(summary["finished"])
    else:
        return None
    # The same name until the move is complete, so an interrupted one goes on where it was.
    return RunFolder(run / _FOLDER / f"{when:%Y-%m-%d-%H%M%S-%f}"[:-3])


def set_aside(run: RunFolder, place: RunFolder) -> None:
    """All but the shards, which the new job may yet draw on: `clear_shards` moves those."""
    (run / MANIFEST).copy_to(place / MANIFEST)
    copy_models_manifest(run.models, place.models)
    run.reopen()
    rows = (*run.verdict_files(), *run.parent_files())
    for file in (*rows, *(run / name for name in (*RESULTS, RECEIPT))):
        file.move_to(place / file.relative_to(run.location))
    run.last_summary.move_to(place / SUMMARY)
    (run.work / "plan.json").move_to(place.work / "plan.json")


def clear_shards(run: RunFolder, current: Sequence[Shard]) -> None:
    """Of the shards of earlier inputs, those of a replaced run join it, and the others go."""
    if not (others := set(shards_in(run.work)) - set(current)):
        return
    homes = {
        name: shard_named(earlier.work, name).folder
        for earlier in replaced_runs(run)
        if (plan := Plan.read(earlier.work))
        for name, _ in plan.shards
    }
    for shard in others:
        if home := homes.get(shard.folder.name):
            shard.folder.move_to(home)
        else:
            shard.folder.remove()


def _kept_share(run: RunFolder, plan: Plan, shards: Sequence[Shard]) -> float:
    old, new = {shard_named(run.work, name): rows for name, rows in plan.shards}, set(shards)
    total, kept = sum(old.values()), sum(rows for shard, rows in old.items() if shard in new)
    if kept < _KEPT_SHARE * total:
        kept += int(np.isin(_claims(old.keys() - new), _claims(new - old.keys())).sum())
    return kept / total if total else 1.0


def _claims(shards: set[Shard]) -> np.ndarray:
    """A number for each claim. With another question or other documents, it is another claim."""
    found = [np.empty(0, np.uint64)]
    for shard in shards:
        try:
            table = shard.read_input()
        except (FileNotFoundError, pa.ArrowInvalid):
            continue
        rows = table.select([name for name in _CLAIM_COLUMNS if name in table.column_names])
        keys = (fingerprint([v for v in row.values() if v]) for row in rows.to_pylist())
        found.append(np.array([int(key[:16], 16) for key in keys], np.uint64))
    return np.concatenate(found)
