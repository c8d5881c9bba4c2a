"""Plain-text output that reads the same on a terminal and in a job log."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(value: object) -> str:
    """One line that cannot steer the terminal, whatever a user's text holds."""
    return _CONTROL.sub(" ", str(value))


def say(*lines: object, file: TextIO | None = None) -> None:
    for line in lines:
        print(printable(line), file=file, flush=True)


def print_table(rows: Iterable[Sequence[object]]) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [
        max((len(row[column]) for row in cells if column < len(row) - 1), default=0)
        for column in range(max(map(len, cells), default=0))
    ]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip(), flush=True)


_METRIC_NAMES = {
    "label_accuracy": "Label accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "fever_score": "FEVER score",
    "label_precision": "Label precision",
    "label_recall": "Label recall",
    "label_f1": "Label F1",
    "precision": "Evidence precision",
    "recall": "Evidence recall",
    "f1": "Evidence F1",
    "page_recall": "Page recall",
}


def metric_title(name: str) -> str:
    return _METRIC_NAMES.get(name, name)


def metric_rows(metrics: Mapping[str, float]) -> list[tuple[str, str]]:
    return [(metric_title(name), f"{value:.2%}") for name, value in metrics.items()]


def with_interval(share: Sequence[float] | None) -> str:
    return "{:.1%} [{:.1%}, {:.1%}]".format(*share) if share else ""
