"""Runs that MLflow names, and what a comparison leaves there."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dream.config.tracking import TrackingSettings
from dream.store.run import RunFolder
from dream.tracking.charts import trend_chart
from dream.tracking.client import ImpatientClient
from dream.tracking.entry import Entry, Table
from dream.tracking.mirror import with_plain_names
from dream.tracking.registry import SCHEMES, download_run
from dream.workflows.review.compare import Column, Row, trend
from dream.workflows.track import receipt, warning_if_refused

# MLflow's interface loads a table whole.
MAX_ROWS = 5000
_TREND = "comparisons/trend.svg"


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
) -> Iterator[str]:
    """Give each run that MLflow has its conclusion and changed claims, and the last the trend.

    Yields where they are.
    """
    first, *others = columns
    theirs, known = runs[first.name].id, {name: run.id for name, run in runs.items() if run.id}
    name = theirs or re.sub(r"[^\w.-]+", "-", runs[first.name].folder.location.name)
    file, lines = f"comparisons/against-{name}.json", trend(columns)
    if not (settings.enabled and known and (others or lines)):
        return
    with warning_if_refused(what="comparison"):
        client = ImpatientClient(settings)
        for column in (column for column in others if column.outcome and column.name in known):
            entry = Entry(client, client.get_run(known[column.name]), settings)
            if column.changes and entry.log_table(file, _most_telling(column.changes, MAX_ROWS)):
                yield f"MLflow lists what {column.name} changed in {file} of run {entry.id}"
            entry.describe(conclusions[column.name], "dream.comparison")
            entry.log(tags={"dream.compared_with": f"runs:/{theirs}" if theirs else first.name})
        if lines:
            entry = Entry(client, client.get_run([*known.values()][-1]), settings)
            if lines.keys() != {""} and not entry.takes_texts:  # their names are the user's values
                lines = {f"line {n}": points for n, points in enumerate(lines.values(), 1)}
            entry.write(_TREND, trend_chart(lines))
            yield f"MLflow has the trend in {_TREND} of run {entry.id}"


def _most_telling(changes: Sequence[Row], most: int) -> list[Row]:
    """The broken claims, then the fixed ones. Neither crowds the other out."""
    kinds = [[r for r in changes if r["change"] == kind] for kind in ("broken", "fixed", "changed")]
    each = most if len(changes) <= most else most // sum(map(bool, kinds))
    return [row for rows in kinds for row in rows[:each]]


def ablation_tables(columns: Sequence[Column]) -> dict[str, Table]:
    """A row for each variant, and the claims that each one changed, against the first."""
    variants = []
    for column in columns:
        row: Row = {"variant": column.name, "against the first": column.outcome or ""}
        if difference := column.difference:
            value, low, high = (round(100 * number, 2) + 0.0 for number in difference)
            row[f"{column.decided_by} difference"] = f"{value:+} [{low:+}, {high:+}]"
        metrics = with_plain_names(column.metrics)
        variants.append(row | {name: round(value, 4) for name, value in metrics.items()})
    changes = [
        {"variant": column.name, **row}
        for column in columns
        for row in _most_telling(column.changes, MAX_ROWS // len(columns))
    ]
    return {"variants.json": variants, **({"changes.json": changes} if changes else {})}
