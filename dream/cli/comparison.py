"""A comparison in words and tables, for `dream compare` and `dream ablate`."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from dream.cli.printing import metric_rows, print_table, printable
from dream.labels import LABELS, SUPPORTS

if TYPE_CHECKING:
    from dream.evaluation.comparison import Difference
    from dream.workflows.review.compare import Column
    from dream.workflows.review.figures import Figures

Rows = Iterator[Sequence[str]]

_MISSING = "-"
_LONGEST_VALUE = 48
_LONGEST_CLAIM = 90
_CALIBRATION = "verifier.calibration."


def print_comparison(
    columns: Sequence[Column], *more_rows: Sequence[str], by: str | None = None
) -> None:
    first, *others = columns
    for warning in _warnings(first, others):
        print(printable(warning), end="\n\n")
    print_table(
        [
            ("", *(column.name for column in columns)),
            *_setting_rows(columns),
            (),
            *_metric_rows(columns),
            *_share_rows(columns),
            (
                "Claims/s, if nothing reused",
                *(_shown(c.claims_per_second, ",.2f") for c in columns),
            ),
            *more_rows,
            *_error_rows(columns),
        ]
    )
    if by:
        print()
        print_table(_group_rows(columns, by))
    if note := _intervals(first, others):
        print(f"\n{printable(note)}")
    if others:
        print("", *(printable(conclusion(column, first)) for column in others), sep="\n")


def _warnings(first: Column, others: Sequence[Column]) -> Iterator[str]:
    """What would make the figures mislead."""
    related = [column for column in others if column.common_claims]
    common = max((column.common_claims for column in others), default=0)
    paired = max((column.paired_claims for column in others), default=0)
    if any(column.claims != common for column in (first, *related)) and related:
        counts = ", ".join(f"{column.name} {column.claims:,}" for column in (first, *related))
        scope = "Metrics are" if paired else "The second set of shares is"
        yield f"The runs have different claims: {counts}. {scope} of the {common:,} in common."
    elif paired and any(c.labelled_claims > paired for c in (first, *related)):
        yield f"The runs have different labels. Metrics are of the {paired:,} where they agree."
    for column in others:
        if not (first.claims and column.claims):
            empty = column if first.claims else first
            yield f"{empty.name} has no verdicts to read, so only its summary is shown."
        elif first.labelled_claims and column.labelled_claims and not column.paired_claims:
            yield (
                f"{column.name} shares no labelled claims with {first.name}: the runs have "
                "different claims or labels, so their metrics cannot be compared."
            )
        elif not column.common_claims:
            yield f"{column.name} and {first.name} have different claims, and none in common."


def _intervals(first: Column, others: Sequence[Column]) -> str | None:
    if not any(column.differences or column.share_differences for column in others):
        return None
    paired = max(column.paired_claims for column in others)
    kind = f"paired bootstrap intervals over {paired:,} claims" if paired else "intervals"
    return (
        f"Differences from {first.name} are in points, with 95% {kind}; "
        "* marks those that exclude zero."
    )


def conclusion(column: Column, first: Column) -> str:
    if not (column.outcome and column.decided_by):
        return f"{column.name} cannot be compared with {first.name}."
    said = f"{column.name} is {column.outcome} than {first.name}"
    if column.outcome == "not distinguishable":
        said = f"{column.name} is not distinguishable from {first.name} at this sample size"
    difference = _deciding_difference(column)
    assert difference
    figure = _in_points(difference).rstrip("*")
    if not column.differences:
        return f"{said}: share of claims supported {figure}. Without labels, only that is known."
    said += f": {_in_a_sentence(column.decided_by)} {figure}"
    if difference.is_clear and column.outcome == "not distinguishable":
        return f"{said}, but too few claims differ."
    # Those that point another way than the deciding one.
    for word, sign, outcome in (("higher", 1, "better"), ("lower", -1, "worse")):
        clear = [n for n, d in column.differences.items() if d.is_clear and d.value * sign > 0]
        if clear and column.outcome != outcome:
            said += f". Clearly {word}: {', '.join(map(_in_a_sentence, clear))}"
    return f"{said}."


def print_changes(column: Column, most: int) -> None:
    """Of each kind, the `most` with the surest new verdict."""
    for kind, verb in (("broken", "broke"), ("fixed", "fixed"), ("changed", "changed")):
        rows = [row for row in column.changes if row["change"] == kind]
        if not rows or (kind == "changed" and column.paired_claims):
            continue
        shown = f"; the {most} surest" if len(rows) > most > 0 else ""
        claims = f"{len(rows):,} verdict{'s' * (len(rows) > 1)}"
        print("", printable(f"{column.name} {verb} {claims}{shown}{':' if most else ''}"), sep="\n")
        print_table(
            (
                f"  {_short(row['id'])}",
                f"{row['before']} -> {row['after']}",
                textwrap.fill(row["claim"], _LONGEST_CLAIM, max_lines=1, placeholder="..."),
            )
            for row in rows[:most]
        )


def _setting_rows(columns: Sequence[Column]) -> Rows:
    keys = list(columns[0].settings)
    if f"{_CALIBRATION}fitted_on" in keys:  # that stands for the calibration's numbers
        keys = [key for key in keys if not key.startswith(_CALIBRATION) or "fitted_on" in key]
    for key in keys:
        yield key, *(_short(column.settings[key]) for column in columns)


def _metric_rows(columns: Sequence[Column]) -> Rows:
    names = dict.fromkeys(name for column in columns for name in column.metrics if name != "ece")
    for name in names:
        yield _title(name), *(_shown(column.metrics.get(name), ".2%") for column in columns)
        if any(len(column.runs) > 1 for column in columns) and name == "label_accuracy":
            each = (" ".join(f"{100 * run[name]:.2f}" for run in column.runs) for column in columns)
            yield "  by seed", *each
        yield from _difference_row(name, [column.differences for column in columns])
    if any("ece" in column.metrics for column in columns):
        yield "Calibration error", *(_shown(c.metrics.get("ece"), ".3f") for c in columns)


def _share_rows(columns: Sequence[Column]) -> Rows:
    """Only where labels do not say more."""
    if all(column.labelled_claims for column in columns) or not any(c.shares for c in columns):
        return
    yield "Claims", *(f"{column.claims:,}" for column in columns)
    for verdict in LABELS:
        yield verdict, *(_shown(column.shares.get(verdict), ".2%") for column in columns)
        yield from _difference_row(verdict, [column.share_differences for column in columns])
    common = max(column.common_claims for column in columns)
    if any(column.common_shares and column.claims != common for column in columns):
        yield ()
        yield "Claims in common", *(f"{common:,}" if c.common_shares else "" for c in columns)
        for verdict in LABELS:
            yield verdict, *(_shown(column.common_shares.get(verdict), ".2%") for column in columns)
            yield from _difference_row(verdict, [c.common_share_differences for c in columns])
    yield ()


def _difference_row(name: str, differences: Sequence[Mapping[str, Difference]]) -> Rows:
    if any(name in each for each in differences):
        yield "  difference", *(_in_points(each.get(name)) for each in differences)


def _error_rows(columns: Sequence[Column]) -> Rows:
    if kinds := dict.fromkeys(kind for column in columns for kind in column.errors):
        yield ()
        for kind in kinds:
            counts = (_shown(column.errors.get(kind), ",.0f") for column in columns)
            yield f"Errors: {kind.replace('_', ' ')}", *counts


def _group_rows(columns: Sequence[Column], by: str) -> Rows:
    """The metric that decides, or else the shares of verdicts, for each value of the column."""
    from dream.evaluation.comparison import DECIDING_METRICS

    known = (*(column.decided_by for column in columns), *DECIDING_METRICS)
    shared = [name for name in known if name and all(name in c.metrics for c in columns)]
    # A group with no verifiable claim has no other metric than label accuracy.
    metrics = list(dict.fromkeys([*shared[:1], *{"label_accuracy"}.intersection(shared)]))
    is_alone = len(columns) == 1
    verdicts = LABELS if is_alone or not metrics else ()
    titles = [cell for name in metrics for cell in (_title(name), "difference")[: 2 - is_alone]]
    yield (
        by,
        "",
        "Claims",
        *titles,
        *verdicts,
        "" if metrics or is_alone else f"{SUPPORTS} difference",
    )
    for value in columns[0].groups:
        paired = max(column.groups[value].paired_claims for column in columns)
        for column in columns:
            figures, is_first = column.groups[value], column is columns[0]
            cells = [f"{figures.paired_claims or (paired * is_first) or figures.claims:,}"]
            for name in metrics:
                cells.append(_shown(figures.metrics.get(name), ".2%"))
                cells += [] if is_alone else [_in_points(figures.differences.get(name))]
            cells += [_shown(figures.shares.get(verdict), ".2%") for verdict in verdicts]
            cells += [] if metrics else [_in_points(figures.share_differences.get(SUPPORTS))]
            yield (_short(value) or "(empty)") * is_first, "" if is_alone else column.name, *cells


def _deciding_difference(figures: Figures) -> Difference | None:
    return figures.differences.get(
        figures.decided_by or "", figures.share_differences.get(SUPPORTS)
    )


def _title(metric: str) -> str:
    [(title, _)] = metric_rows({metric: 0})
    return title


def _in_a_sentence(metric: str) -> str:
    title = _title(metric)
    return title if title[:2].isupper() else title[0].lower() + title[1:]


def _short(value: str | None) -> str:
    value = _MISSING if value is None else value
    return value if len(value) <= _LONGEST_VALUE else f"...{value[3 - _LONGEST_VALUE :]}"


def _shown(value: float | None, form: str) -> str:
    return _MISSING if value is None else format(value, form)


def _in_points(difference: Difference | None) -> str:
    if not difference:
        return ""
    value, low, high = (100 * number + 0.0 for number in difference)
    return f"{value:+.2f} [{low:+.2f}, {high:+.2f}]{'*' * difference.is_clear}"
