"""`dream compare` and `ablate`."""

import json
import sys
from dataclasses import is_dataclass
from typing import Any

from dream.cli import comparison
from dream.cli.printing import say
from dream.config import Settings
from dream.errors import DreamError, InputError
from dream.workflows.review import compare as workflow
from dream.workflows.review.mlflow_tables import log_comparison, named_run
from dream.workflows.train import ablate as ablation

# More runs than this, without labels, are a series and not rivals.
_MOST_SIDE_BY_SIDE = 5


def compare(
    runs: list[str],
    by: list[str],
    metric: str | None,
    fail_if_worse: bool,
    show: int,
    as_json: bool,
    settings: Settings,
) -> None:
    if fail_if_worse and len(set(runs)) < 2:
        raise InputError("--fail-if-worse needs two runs: the one to match, then the new one")
    named = {name: named_run(name, settings.tracking) for name in runs}
    first, *others = columns = workflow.compare(
        {n: [r.folder] for n, r in named.items()}, by, metric
    )
    conclusions = {column.name: comparison.conclusion(column, first) for column in others}
    if as_json:
        print(json.dumps(list(map(_as_json, columns)), indent=2), flush=True)
    else:
        if len(columns) > _MOST_SIDE_BY_SIDE and not any(c.labelled_claims for c in columns):
            say(conclusions[others[-1].name])
        else:
            comparison.print_comparison(columns)
            for column in others:
                comparison.print_changes(column, show)
        if by:
            comparison.print_groups(columns, by)
        if others:  # or its dates are in that table already
            comparison.print_trend(columns)
    say(*log_comparison(columns, named, conclusions, settings.tracking), file=sys.stderr)
    for error, outcome in ((DreamError, "worse"), (InputError, None)) if fail_if_worse else ():
        if failed := [column.name for column in others if column.outcome == outcome]:
            raise error(conclusions[failed[0]])


def ablate(
    dev: str,
    train: str | None,
    index: str | None,
    out: str,
    grid: list[str],
    seeds: int,
    settings: Settings,
) -> None:
    if not (grid or train):
        raise InputError("Table 2's variants must be trained: add --train, or name a --grid")
    variants = ablation.grid_variants(grid) if grid else ablation.TABLE_2
    runs, rows = ablation.ablate(variants, dev, train, index, out, settings, seeds), []
    if train:
        notes = (group[0].summary()["stages"]["verify"] for group in runs.values())
        rows.append(["Trained parts", *(", ".join(n["trained_parts"]) or "none" for n in notes)])
    if not grid:
        published = (f"{accuracy:.2%}" for accuracy in ablation.PUBLISHED_TABLE_2.values())
        rows.append(["Paper's accuracy, on its data", *published])
    # A grid's names are bare values, which would not read as names in a sentence.
    named = {f"({name})" if grid else name: group for name, group in runs.items()}
    say("")
    comparison.print_comparison(workflow.compare(named), *rows)
    say(f"The runs are in {next(iter(runs.values()))[0].location.parent}")


def _as_json(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, dict):
        return {", ".join(k) if isinstance(k, tuple) else k: _as_json(v) for k, v in value.items()}
    if not is_dataclass(value):
        return value
    fields = _as_json({name: each for name, each in vars(value).items() if name != "runs"})
    if (changes := fields.pop("changes", None)) is not None:
        fields |= {
            kind: [row for row in changes if row["change"] == kind]
            for kind in ("fixed", "broken", "changed")
        }
    return fields
