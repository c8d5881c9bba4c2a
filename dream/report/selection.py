"""Chooses the claims that a report shows, in one pass over the verdicts and in constant memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dream.errors import InputError
from dream.labels import LABELS, REFUTES
from dream.report.condition import Condition
from dream.store.run import RunFolder

CONFIDENCE_BINS = 20
_ROWS_A_BATCH = 512


class Chosen(NamedTuple):
    row: dict[str, Any]
    # The row's place among the verdicts, and why it is shown.
    number: int
    groups: list[str]


@dataclass
class Selection:
    # Those that a reviewer should see first are at the front.
    claims: list[Chosen]
    # How many verdicts met `where` and `ids`.
    matching: int
    # For each verdict of the whole run, its claims in each bin of confidence from 0 to 1.
    histogram: dict[str, list[int]]


class _Lowest:
    """The row numbers with the lowest keys so far. Of equal keys the earlier row wins."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._keys, self.numbers = np.empty(0), np.empty(0, np.int64)

    def offer(self, keys: np.ndarray, numbers: np.ndarray, eligible: np.ndarray) -> None:
        keys = np.concatenate([self._keys, keys[eligible]])
        kept = np.argsort(keys, kind="stable")[: self._size]
        self._keys = keys[kept]
        self.numbers = np.concatenate([self.numbers, numbers[eligible]])[kept]


def select(run: RunFolder, size: int, where: str | None, ids: Sequence[str]) -> Selection:
    """Up to `size` rows, or all that `ids` name; a paragraph's id names its sentences."""
    schema = _schema(run)
    condition = Condition(where, schema) if where else None
    columns = ["id", "verdict", "confidence", "gold_label"]
    columns += ["parent_id"] * ("parent_verdict" in schema.names)
    read = list(dict.fromkeys(columns + (condition.columns if condition else [])))
    size = max(size, len(ids))
    groups = {name: _Lowest(size) for name in ("refuted", "doubtful", "wrong", "sample")}
    histogram = {label: np.zeros(CONFIDENCE_BINS, np.int64) for label in LABELS}
    chance = np.random.default_rng(0)
    wanted, unseen = pa.array(list(ids), pa.string()), set(ids)
    first = matching = 0
    for table in run.verdict_tables(read):
        numbers = np.arange(first, first := first + len(table))
        eligible = condition.mask(table) if condition else np.ones(len(table), bool)
        if ids:
            named = np.zeros(len(table), bool)
            for column in (table[name] for name in columns if name.endswith("id")):
                named |= (found := _mask(pc.is_in(column, wanted)))
                unseen.difference_update(column.filter(found).to_pylist())
            eligible &= named
        matching += int(eligible.sum())
        groups["sample"].offer(chance.random(len(table)), numbers, eligible)
        if "verdict" not in schema.names:
            continue
        confidence = table["confidence"].to_numpy().astype(float)
        has_verdict = {label: _mask(pc.equal(table["verdict"], label)) for label in LABELS}
        is_wrong = _mask(pc.not_equal(table["verdict"], table["gold_label"]))
        groups["refuted"].offer(-confidence, numbers, eligible & has_verdict[REFUTES])
        groups["doubtful"].offer(confidence, numbers, eligible)
        groups["wrong"].offer(-confidence, numbers, eligible & is_wrong)
        for label, counts in histogram.items():
            counts += np.histogram(confidence[has_verdict[label]], CONFIDENCE_BINS, (0, 1))[0]
    if unseen:
        missing = next(name for name in ids if name in unseen)
        raise InputError(f"{run} has no verdict with the id {missing!r}; is it in rejects.jsonl?")
    chosen = _in_turns({name: group.numbers.tolist() for name, group in groups.items()}, size)
    rows = dict(_read_rows(run, np.array(sorted(chosen), np.int64)))
    claims = [Chosen(rows[number], number, reasons) for number, reasons in chosen.items()]
    return Selection(
        sorted(claims, key=_urgency),
        matching,
        {label: counts.tolist() for label, counts in histogram.items()},
    )


def _urgency(claim: Chosen) -> tuple[float, int]:
    """The refuted from the most confident down, then the others from the most doubtful up."""
    confidence = claim.row.get("confidence", 0.0)
    return -confidence if claim.row.get("verdict") == REFUTES else confidence, claim.number


def _schema(run: RunFolder) -> pa.Schema:
    if not (files := run.verdict_files()):
        raise InputError(f"{run.verdicts} holds no verdicts; run the job again")
    with files[0].open() as stream:
        return pq.read_schema(stream)


def _mask(values: pa.ChunkedArray) -> np.ndarray:
    return values.fill_null(False).to_numpy()


def _in_turns(groups: dict[str, list[int]], size: int) -> dict[int, list[str]]:
    """Each group takes its next row in turn, so one that runs out leaves its room to the others."""
    chosen: dict[int, list[str]] = {}
    for turn in zip_longest(*groups.values()):
        for name, number in zip(groups, turn, strict=True):
            if number is not None and len(chosen) < size:
                chosen.setdefault(number, []).append(name)
    return chosen


def _read_rows(run: RunFolder, numbers: np.ndarray) -> Iterator[tuple[int, dict[str, Any]]]:
    """Decodes only the row groups that hold one of the sorted `numbers`."""

    def within(start: int, rows: int) -> np.ndarray:
        return numbers[(start <= numbers) & (numbers < start + rows)]

    end = 0
    for file in run.verdict_files():
        with file.open() as stream:
            parquet = pq.ParquetFile(stream)
            for group in range(parquet.num_row_groups):
                start, end = end, end + parquet.metadata.row_group(group).num_rows
                if not len(within(start, end - start)):
                    continue
                for batch in parquet.iter_batches(_ROWS_A_BATCH, [group], use_threads=False):
                    here = within(start, len(batch))
                    yield from zip(here.tolist(), batch.take(here - start).to_pylist(), strict=True)
                    start += len(batch)
