"""A comparison in words and tables, for `dream compare` and `dream ablate`."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise

from dream.cli.printing import metric_title, print_table, say, with_interval
from dream.evaluation.comparison import DECIDING_METRICS
from dream.evaluation.shares import Interval
from dream.workflows.review.compare import STAGE, Column, Row, trend
from dream.workflows.review.figures import FAILING

Rows = Iterator[Sequence[str]]

_MISSING = "-"
_LONGEST_VALUE = 48
_LONGEST_CLAIM = 90
_LONGEST_BAR = 20
_CALIBRATION = "verifier.calibration."


def print_comparison(columns: Sequence[Column], *more_rows: Sequence[str]) -> None:
    first, *others = columns
    for warning in _warnings(first, others):
        say(warning, "")
    print_table(
        [
            ("", *(column.name for column in columns)),
            *_cause_rows(columns),
            (),
            *_metric_rows(columns),
            *_share_rows(columns),
            *_rows("Seconds a computed claim", [c.seconds_per_claim for c in columns], ".3g"),
            *_rows("Claims/s, if nothing reused", [c.claims_per_second for c in columns], ",.2f"),
            *more_rows,
            *[()] * any(column.errors for column in columns),
            *(
                (
                    f"Errors: {kind.replace('_', ' ')}",
                    *_cells([c.errors.get(kind) for c in columns], ",.0f"),
                )
                for kind in dict.fromkeys(kind for column in columns for kind in column.errors)
            ),
        ]
    )
    if any(column.differences or column.share_differences for column in others):
        paired = max(column.paired_claims for column in others)
        kind = f"paired bootstrap intervals over {paired:,} claims" if paired else "intervals"
        note = f"Differences from {first.name} are in points, with 95% {kind}"
        say("", f"{note}; * marks those that exclude zero.", "")
    say(*(conclusion(column, first) for column in others))


def _warnings(first: Column, others: Sequence[Column]) -> Iterator[str]:
    """What would make the figures mislead."""
    related = [first, *(column for column in others if column.common_claims)]
    common = related[-1].common_claims
    paired = max(column.paired_claims for column in related)
    if common and any(column.claims != common for column in related):
        counts = ", ".join(f"{column.name} {column.claims:,}" for column in related)
        scope = "Metrics are" if paired else "The second set of shares is"
        yield f"The runs have different claims: {counts}. {scope} of the {common:,} in common."
    elif paired and any(column.labelled_claims > paired for column in related):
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


def conclusion(column: Column, first: Column) -> str:
    if not (column.decided_by and column.difference):
        return f"{column.name} cannot be compared with {first.name}."
    said = f"{column.name} is {column.outcome} than {first.name}"
    if column.outcome == "not distinguishable":
        said = f"{column.name} is not distinguishable from {first.name} at this sample size"
    said += f": {_in_a_sentence(column.decided_by)} {_in_points(column.difference).rstrip('*')}"
    if column.difference.is_clear and column.outcome == "not distinguishable":
        said += ", but too few claims differ"
    if column.claims_to_settle:
        kind = "claims a run" if column.decided_by == FAILING else "labelled claims"
        said += f". About {column.claims_to_settle:,} {kind} would settle it"
    # Those that point another way than the deciding one.
    for word, sign, outcome in (("higher", 1, "better"), ("lower", -1, "worse")):
        clear = [n for n, d in column.differences.items() if d.is_clear and d.value * sign > 0]
        if clear := [n for n in clear if n != column.decided_by and column.outcome != outcome]:
            said += f". Clearly {word}: {', '.join(map(_in_a_sentence, clear))}"
    return f"{said}." + " Without labels, only that is known." * (column.decided_by == FAILING)


def print_changes(column: Column, most: int) -> None:
    """Of each kind, the `most` with the surest new verdict."""
    for kind, verb in (("broken", "broke"), ("fixed", "fixed"), ("changed", "changed")):
        rows = [row for row in column.changes if row["change"] == kind]
        if rows and not (kind == "changed" and column.paired_claims):
            shown = f"; the {most} surest" if len(rows) > most > 0 else ""
            claims = f"{len(rows):,} verdict{'s' * (len(rows) > 1)}"
            say("", f"{column.name} {verb} {claims}{shown}{':' if most else ''}")
            print_table(map(_change_row, rows[:most]))


def _change_row(row: Row) -> Sequence[str]:
    change = f"{row['before']} -> {row['after']}"
    if row["what"] == "evidence":
        change = f"{row['after']}, evidence {'lost' if row['change'] == 'broken' else 'found'}"
    claim = textwrap.fill(row["claim"], _LONGEST_CLAIM, max_lines=1, placeholder="...")
    return f"  {_short(row['id'])}", change, claim


def print_trend(columns: Sequence[Column]) -> None:
    """Beside each run stands what else has changed, since that may be why its share did."""
    changed = {new.name: _changed(old, new) for old, new in pairwise(columns)}
    for line, points in trend(columns).items():
        top = max(share.value for share in points.values()) or 1
        rows = [(line, "Failing [95%]", "", "Also changed" * any(map(changed.get, points)))]
        for name, share in points.items():
            bar = "#" * round(_LONGEST_BAR * share.value / top)
            rows.append((name, with_interval(share), bar, changed.get(name, "")))
        print_table([(), *rows])


def _changed(old: Column, new: Column) -> str:
    before, after = old.settings | old.causes, new.settings | new.causes
    keys = [key for key in after if after[key] != before[key] and key != "input"]
    named = [key for key in keys if not key.startswith(STAGE)] or keys
    return textwrap.shorten(", ".join(named), _LONGEST_CLAIM, placeholder=" ...")


def print_groups(columns: Sequence[Column], by: Sequence[str]) -> None:
    """The metric that decides, or else the shares of verdicts, for each group."""
    known = (*(column.decided_by for column in columns), *DECIDING_METRICS)
    shared = [name for name in known if name and all(name in c.metrics for c in columns)]
    # A group with no verifiable claim has no other metric than label accuracy.
    metrics = list(dict.fromkeys([*shared[:1], *{"label_accuracy"}.intersection(shared)]))
    verdicts = () if metrics and columns[1:] else _verdicts(columns)
    titles = [cell for name in metrics for cell in (metric_title(name), "difference")]
    rows = [[*by, "", "Claims", *titles, *verdicts, "Failing [95%]", "difference"]]
    for group in columns[0].groups:
        paired = max(column.groups[group].paired_claims for column in columns)
        for column in (column for column in columns if column.groups[group].claims):
            figures = column.groups[group]
            claims = figures.paired_claims or paired * (column is columns[0]) or figures.claims
            row = [*map(_short, group), column.name * bool(columns[1:]), f"{claims:,}"]
            for name in metrics:
                row += (
                    *_cells([figures.metrics.get(name)]),
                    _in_points(figures.differences.get(name)),
                )
            row += (
                *_cells([figures.shares.get(v) for v in verdicts]),
                with_interval(figures.failing),
            )
            rows.append([*row, _in_points(figures.share_differences.get(FAILING))])
    used = [cells for cells in zip(*rows, strict=True) if any(cells[1:])]
    print_table([(), *zip(*used, strict=True)])


def _cause_rows(columns: Sequence[Column]) -> Rows:
    facts = [column.settings | column.causes for column in columns]
    stages = [key for key in facts[0] if key.startswith(STAGE)]
    for key in facts[0]:
        if not key.startswith((STAGE, _CALIBRATION)):  # "calibration" stands for its numbers
            yield key, *(_short(each[key]) for each in facts)
    if stages:
        differing = ([k.removeprefix(STAGE) for k in stages if f[k] != facts[0][k]] for f in facts)
        yield "stages that differ", *map(", ".join, differing)


def _metric_rows(columns: Sequence[Column]) -> Rows:
    for name in dict.fromkeys(n for column in columns for n in column.metrics if n != "ece"):
        yield metric_title(name), *_cells([column.metrics.get(name) for column in columns])
        if any(len(column.runs) > 1 for column in columns) and name == "label_accuracy":
            each = (" ".join(f"{100 * run[name]:.2f}" for run in column.runs) for column in columns)
            yield "  by seed", *each
        yield from _difference_row(name, [column.differences for column in columns])
    yield from _rows("Calibration error", [column.metrics.get("ece") for column in columns], ".3f")


def _share_rows(columns: Sequence[Column]) -> Rows:
    """Only where labels do not say more."""
    if all(column.labelled_claims for column in columns) or not any(c.shares for c in columns):
        return
    yield "Claims", *(f"{column.claims:,}" for column in columns)
    yield "Failing", *(with_interval(column.failing) for column in columns)
    yield from _difference_row(FAILING, [column.share_differences for column in columns])
    for verdict in _verdicts(columns):
        yield verdict, *_cells([column.shares.get(verdict) for column in columns])
        yield from _difference_row(verdict, [column.share_differences for column in columns])
    common = max(column.common_claims for column in columns)
    if any(column.common_shares and column.claims != common for column in columns):
        yield ()
        yield "Claims in common", *(f"{common:,}" if c.common_shares else "" for c in columns)
        for verdict in _verdicts(columns):
            yield verdict, *_cells([column.common_shares.get(verdict) for column in columns])
            yield from _difference_row(verdict, [c.common_share_differences for c in columns])
    yield ()


def _verdicts(columns: Sequence[Column]) -> Sequence[str]:
    return list(dict.fromkeys(chain(*(column.shares for column in columns))))


def _difference_row(name: str, differences: Sequence[Mapping[str, Interval]]) -> Rows:
    if any(name in each for each in differences):
        yield "  difference", *(_in_points(each.get(name)) for each in differences)


def _rows(title: str, values: Sequence[float | None], form: str) -> Rows:
    if any(value is not None for value in values):
        yield title, *_cells(values, form)


def _cells(values: Sequence[float | None], form: str = ".2%") -> list[str]:
    return [_MISSING if value is None else format(value, form) for value in values]


def _in_a_sentence(metric: str) -> str:
    title = "share of claims that fail" if metric == FAILING else metric_title(metric)
    return title if title[:2].isupper() else title[0].lower() + title[1:]


def _short(value: str | None) -> str:
    value = _MISSING if value is None else value
    return value if len(value) <= _LONGEST_VALUE else f"...{value[3 - _LONGEST_VALUE :]}"


def _in_points(difference: Interval | None) -> str:
    if not difference:
        return ""
    value, low, high = (100 * number + 0.0 for number in difference)
    return f"{value:+.2f} [{low:+.2f}, {high:+.2f}]{'*' * difference.is_clear}"
