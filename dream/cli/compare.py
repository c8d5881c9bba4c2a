"""`dream compare`."""

from __future__ import annotations

import argparse
import dataclasses
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from dream.cli.options import Commands, add_command
from dream.cli.printing import metric_rows, print_table

if TYPE_CHECKING:
    from dream.workflows.review.compare import Column

_MISSING = "-"
_LONGEST_VALUE = 48
_CALIBRATION = "verifier.calibration."


def register(commands: Commands) -> None:
    summary = "print runs side by side, with an interval for each difference from the first"
    parser = add_command(commands, "compare", _run, summary)
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a finished run folder")
    parser.add_argument("--json", action="store_true", help="print JSON, with metrics from 0 to 1")


def _run(arguments: argparse.Namespace) -> None:
    from dream.store.run import RunFolder
    from dream.workflows.review.compare import compare

    columns = compare({name: [RunFolder.open(name)] for name in arguments.runs})
    if arguments.json:
        print(json.dumps(list(map(_as_json, columns)), indent=2))
    else:
        print_comparison(columns)


def _as_json(column: Column) -> dict[str, object]:
    fields = dataclasses.asdict(column)
    del fields["runs"]
    return fields | {"differences": {name: d._asdict() for name, d in column.differences.items()}}


def print_comparison(columns: Sequence[Column], *more_rows: Sequence[str]) -> None:
    print_table(
        [
            ("", *(column.name for column in columns)),
            *_setting_rows(columns),
            (),
            *_metric_rows(columns),
            *more_rows,
            *_error_rows(columns),
        ]
    )
    print()
    first, *others = columns
    if counts := sorted({column.paired_claims for column in others} - {0}):
        claims = " or ".join(f"{count:,}" for count in counts)
        print(
            f"Differences from {first.name} are in points, with 95% paired bootstrap intervals "
            f"over {claims} claims; * marks those that exclude zero."
        )
    for column in others:
        if not column.paired_claims:
            print(f"{column.name} shares no labelled claims with {first.name}, so has no interval.")


def _setting_rows(columns: Sequence[Column]) -> Iterator[Sequence[str]]:
    def short(value: str | None) -> str:
        value = _MISSING if value is None else value
        return value if len(value) <= _LONGEST_VALUE else f"...{value[3 - _LONGEST_VALUE :]}"

    keys = list(columns[0].settings)
    if f"{_CALIBRATION}fitted_on" in keys:  # that stands for the calibration's numbers
        keys = [key for key in keys if not key.startswith(_CALIBRATION) or "fitted_on" in key]
    for key in keys:
        yield key, *(short(column.settings[key]) for column in columns)


def _metric_rows(columns: Sequence[Column]) -> Iterator[Sequence[str]]:
    names = dict.fromkeys(name for column in columns for name in column.metrics if name != "ece")
    for name in names:
        [(title, _)] = metric_rows({name: 0})
        yield title, *(_formatted(column.metrics.get(name), ".2%") for column in columns)
        if any(len(column.runs) > 1 for column in columns) and name == "label_accuracy":
            each = (" ".join(f"{100 * run[name]:.2f}" for run in column.runs) for column in columns)
            yield "  by seed", *each
        if any(name in column.differences for column in columns):
            yield "  difference", *(_difference(column, name) for column in columns)
    if any("ece" in column.metrics for column in columns):
        yield "Calibration error", *(_formatted(c.metrics.get("ece"), ".3f") for c in columns)
    yield "Claims/s, if nothing reused", *(_formatted(c.claims_per_second, ",.2f") for c in columns)


def _error_rows(columns: Sequence[Column]) -> Iterator[Sequence[str]]:
    if kinds := dict.fromkeys(kind for column in columns for kind in column.errors):
        yield ()
        for kind in kinds:
            counts = (_formatted(column.errors.get(kind), ",.0f") for column in columns)
            yield f"Errors: {kind.replace('_', ' ')}", *counts


def _formatted(value: float | None, form: str) -> str:
    return _MISSING if value is None else format(value, form)


def _difference(column: Column, metric: str) -> str:
    if not (difference := column.differences.get(metric)):
        return ""
    value, low, high = (100 * number + 0.0 for number in difference)
    return f"{value:+.2f} [{low:+.2f}, {high:+.2f}]{'*' * difference.is_clear}"
