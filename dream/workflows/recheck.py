"""A finished run as an input: its claims, labels and columns, read as its own input was."""

import logging
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dream.config import Settings, with_overrides
from dream.errors import InputError
from dream.formats.files import find_files
from dream.formats.submissions import read_predictions
from dream.pipeline.intake import ClaimRows
from dream.pipeline.verdict_rows import PUBLISHED
from dream.runtime.location import Location
from dream.store.plan import Plan, shard_named
from dream.store.run import PREDICTIONS, RunFolder
from dream.verdicts.answers import PARENT

logger = logging.getLogger(__name__)

# No column of the user's has these names.
_CLAIM, _ID = "the run's claim", "the run's id"
_INTEGER = re.compile(r"0|-?[1-9]\d{0,30}")


def run_named(source: str) -> RunFolder | None:
    """The run, if `source` is its folder or all of its verdicts."""
    place = Location.of(source)
    for folder in (place, place.parent, place.parent.parent):
        with suppress(InputError):
            run = RunFolder.open(folder)
            files = folder != place and [file.location for file in find_files(source)]
            return run if files in (False, run.verdict_files(), run.parent_files()) else None
    return None


def as_before(run: RunFolder, index: Any, settings: Settings) -> tuple[Any, Settings]:
    """Where to look and which columns to read: as the run did, unless the user says otherwise."""
    summary = run.summary()
    if not run.verdict_files() or "stages" not in summary:
        raise InputError(f"{run} holds no checked claims")
    old, changes = summary["settings"], dict[str, Any]()
    names = ["label_column", "label_map", "context_column", "question_column"]
    if not (index or settings.claims.evidence_column):
        index = old["data"]["index"]
        changes["data.more_indexes"] = old["data"].get("more_indexes", [])
        names += ["evidence_column"]
    names += ["within_column", "filters"] * bool(index)
    for name in names:
        if getattr(settings.claims, name) in (None, ()) and name in old["claims"]:
            changes[f"claims.{name}"] = old["claims"][name]
    if old["claims"]["split"] != "none":
        if not run.parent_files():
            raise InputError(f"{run} keeps only sentences; name its input, {summary['input']}")
        changes["claims.split"] = old["claims"]["split"]
    if summary["rejects"]:
        logger.warning("%s keeps no text of the rows that it rejected, so they are left out", run)
    return index, with_overrides(settings, changes)


def claims_of(run: RunFolder, settings: Settings) -> ClaimRows:
    reading = with_overrides(settings, {"claims": {"claim_column": _CLAIM, "id_column": _ID}})
    claims = ClaimRows.in_memory(_records(run, settings.claims.model_dump()), reading)
    return replace(claims, name=str(run), source=str(run.verdicts))


def _records(run: RunFolder, reading: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The user's columns follow the gold, with a prefix where they have a name of ours."""
    read = run.parent_tables if run.parent_files() else run.verdict_tables
    names = next(read()).column_names
    last = names.index("gold_evidence" if "gold_evidence" in names else "gold_label")
    ours = {*PUBLISHED, *PARENT.names}
    theirs = {
        name: bare if bare.casefold() in ours and name not in reading.values() else name
        for name in names[last + 1 :]
        if (bare := name.removeprefix("input_"))
    }
    submitted = (row.id for row in read_predictions(run / PREDICTIONS))
    texts = {id for id in submitted if isinstance(id, str) and _INTEGER.fullmatch(id)}
    is_draft = {"heading", "paragraph"} <= theirs.keys() and "context" not in theirs
    contexts = _contexts(run) if is_draft else {}
    for table in read(["id", "claim", *theirs]):
        for row in table.to_pylist():
            id, claim = row["id"], row["claim"]
            is_number = _INTEGER.fullmatch(id) and id not in texts
            record = {_ID: int(id) if is_number else id, _CLAIM: claim}
            record |= {name: row[published] for published, name in theirs.items()}
            yield record | ({"context": contexts[claim].popleft()} if contexts.get(claim) else {})


def _contexts(run: RunFolder) -> dict[str, deque[str | None]]:
    """What stood before each sentence of a draft is in no column, but the shards have it."""
    if not (plan := Plan.read(run.work)):
        raise InputError(f"{run} no longer has its draft's context; name the draft itself")
    found = defaultdict[str, deque[str | None]](deque)
    for name, _ in plan.shards:
        for row in shard_named(run.work, name).read_input().to_pylist():
            found[row["claim"]].append(row.get("context"))
    return found
