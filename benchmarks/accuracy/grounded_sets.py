"""What the benchmarks on `grounded/` share: its rows, a score, and results that survive a stop."""

import gzip
import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

Row = dict[str, Any]

# What the product may see of a row.
GIVEN = ("id", "claim", "document", "question", "context")
TWO_WAY_SETS = ("ragtruth", "wice", "lfqa", "factcheck-gpt")


def read_set(folder: Path, name: str) -> list[Row]:
    with gzip.open(folder / f"{name}.jsonl.gz") as stream:
        return [json.loads(line) for line in stream]


def balanced_sample(rows: Iterable[Row], each: int, after: int = 0) -> list[Row]:
    """`each` rows of every label, and a larger sample holds the smaller ones.

    They follow the sample of size `after`, and come round to its rows only if no others are left.
    """
    by_label = defaultdict(list)
    for row in rows:
        by_label[row["label"]].append(row)
    for group in by_label.values():
        random.Random(0).shuffle(group)
    return [row for own in by_label.values() for row in (own[after:] + own[:after])[:each]]


def recalls(labels: Sequence[str], verdicts: Sequence[str]) -> dict[str, float]:
    two_way = {"supported": {"SUPPORTS"}, "unsupported": {"REFUTES", "NOT ENOUGH INFO"}}
    hits = defaultdict(list)
    verdicts = ["SUPPORTS" if verdict == "NO CLAIM" else verdict for verdict in verdicts]
    for label, verdict in zip(labels, verdicts, strict=True):
        hits[label].append(verdict in two_way.get(label, {label}))
    return {label: mean(hits[label]) for label in sorted(hits)}


def resumed(
    file: Path, rows: Sequence[Row], compute: Callable[[Sequence[Row]], list[Row]], step: int
) -> list[Row]:
    """A result for each row. Those that `file` lacks are computed, `step` at a time, and added."""
    file.parent.mkdir(parents=True, exist_ok=True)
    lines = file.read_text().splitlines() if file.exists() else []
    done = dict(map(json.loads, lines))
    missing = [row for row in rows if row["id"] not in done]
    for start in range(0, len(missing), step):
        batch = missing[start : start + step]
        results = dict(zip((row["id"] for row in batch), compute(batch), strict=True))
        with file.open("a") as stream:
            stream.write("".join(json.dumps(pair) + "\n" for pair in results.items()))
        done |= results
    return [done[row["id"]] for row in rows]
