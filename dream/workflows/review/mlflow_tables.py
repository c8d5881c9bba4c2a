"""Runs that MLflow names, and what a comparison leaves there."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dream.config.tracking import TrackingSettings
from dream.store.run import RunFolder
from dream.tracking.client import impatient_client
from dream.tracking.entry import Entry, Table
from dream.tracking.registry import SCHEMES, download_run
from dream.workflows.review.compare import Column, Row
from dream.workflows.track import receipt, warning_if_refused

# MLflow's interface loads a table whole.
MAX_ROWS = 5000


class NamedRun(NamedTuple):
    folder: RunFolder
    # In MLflow, if it is there.
    id: str | None


def named_run(reference: str, settings: TrackingSettings) -> NamedRun:
    """`reference` is a run folder, `runs:/ID`, or the URI of a model that the run made."""
    if reference.startswith(SCHEMES):
        run_id, folder = download_run(reference, settings)
        return NamedRun(folder, run_id)
    folder = RunFolder.open(reference)
    return NamedRun(folder, (receipt(folder, settings) or {}).get("run_id"))


def log_comparison(
    columns: Sequence[Column],
    runs: Mapping[str, NamedRun],
    conclusions: Mapping[str, str],
    settings: TrackingSettings,
) -> dict[str, str]:
    """Give each run that MLflow has its conclusion and its changed claims. Returns their places."""
    first, *others = columns
    theirs = runs[first.name].id
    name = theirs or re.sub(r"[^\w.-]+", "-", runs[first.name].folder.location.name)
    file, places = f"comparisons/against-{name}.json", {}
    with warning_if_refused(what="comparison"):
        for column in others:
            if settings.enabled and column.outcome and (run_id := runs[column.name].id):
                client = impatient_client(settings)
                entry = Entry(client, client.get_run(run_id))
                if column.changes:
                    entry.log_table(file, _most_telling(column.changes, MAX_ROWS))
                    places[column.name] = f"{file} of run {run_id}"
                entry.describe(conclusions[column.name], "dream.comparison")
                entry.log(tags={"dream.compared_with": f"runs:/{theirs}" if theirs else first.name})
    return places


def _most_telling(changes: Sequence[Row], most: int) -> list[Row]:
    """The broken claims, then the fixed ones. Neither crowds the other out."""
    kinds = [kind for kind in ("broken", "fixed", "changed") if any(_of(kind, changes))]
    each = most if len(changes) <= most else most // len(kinds)
    return [row for kind in kinds for row in _of(kind, changes)[:each]]


def _of(kind: str, changes: Sequence[Row]) -> list[Row]:
    return [row for row in changes if row["change"] == kind]


def ablation_tables(columns: Sequence[Column]) -> dict[str, Table]:
    """A row for each variant, and the claims that each one changed, against the first."""
    variants = []
    for column in columns:
        row: Row = {"variant": column.name, "against the first": column.outcome or ""}
        if difference := column.differences.get(column.decided_by or ""):
            value, low, high = (round(100 * number, 2) + 0.0 for number in difference)
            row[f"{column.decided_by} difference"] = f"{value:+} [{low:+}, {high:+}]"
        variants.append(row | {name: round(value, 4) for name, value in column.metrics.items()})
    changes = [
        {"variant": column.name, **row}
        for column in columns
        for row in _most_telling(column.changes, MAX_ROWS // len(columns))
    ]
    return {"variants.json": variants, **({"changes.json": changes} if changes else {})}
