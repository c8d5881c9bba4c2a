"""Chooses the claims that a report shows, in one pass that holds few of the verdicts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dream.errors import InputError
from dream.labels import LABELS, NO_CLAIM, REFUTES, SUPPORTS, UNSUPPORTED
from dream.report.condition import Condition
from dream.store.run import RunFolder
from dream.tables import ASSERTS_NOTHING

CONFIDENCE_BINS = 20
_ROWS_A_BATCH = 32


class Chosen(NamedTuple):
    row: dict[str, Any]
    # The row's place among the verdicts, and why it is shown: no group, if for its text's sake.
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
    # How many of the whole run have a flag to heed.
    flagged: int

    @property
    def chosen(self) -> int:
        """How many of the claims are there for their own sake."""
        return sum(bool(claim.groups) for claim in self.claims)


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


class _Texts:
    """Where each text's sentences lie among the verdicts of a run that split them."""

    def __init__(self) -> None:
        self._starts: list[np.ndarray] = []
        self._last: str | None = None

    def note(self, parents: pa.ChunkedArray, numbers: np.ndarray) -> None:
        names = np.array([self._last, *parents.to_pylist()], object)
        self._starts.append(numbers[names[1:] != names[:-1]])
        self._last = names[-1]

    def around(self, chosen: Iterable[int], rows: int, size: int) -> tuple[int, set[int]]:
        """How many of `chosen` fit into `size` with the rest of their texts, and all those rows.
        A text that would take over half of the room is not completed."""
        starts = np.concatenate([*self._starts, [rows]])
        fitting, kept = 0, set[int]()
        for number in chosen:
            after = np.searchsorted(starts, number, side="right")
            text = range(starts[after - 1], starts[after])
            added = ({number} if rows > size and 2 * len(text) > size else set(text)) - kept
            if len(kept) + len(added) > size:
                break
            fitting += 1
            kept |= added
        return fitting, kept


def select(
    run: RunFolder, size: int, where: str | None, ids: Sequence[str], is_split: bool = False
) -> Selection:
    """Up to `size` rows, or all that `ids` name; a paragraph's id names its sentences."""
    schema = _schema(run)
    condition = Condition(where, schema) if where else None
    columns = ["id", "verdict", "confidence", "gold_label", "flags"]
    texts = _Texts() if is_split and "parent_verdict" in schema.names else None
    columns += ["parent_id", "parent_verdict", "parent_gold_label"] if texts else []
    read = list(dict.fromkeys(columns + (condition.columns if condition else [])))
    size = max(size, len(ids))
    groups = {name: _Lowest(size) for name in ("refuted", "doubtful", "wrong", "sample")}
    histogram = {label: np.zeros(CONFIDENCE_BINS, np.int64) for label in LABELS}
    chance = np.random.default_rng(0)
    wanted, unseen = pa.array(list(ids), pa.string()), set(ids)
    first = matching = flagged = 0
    for table in run.verdict_tables(read):
        numbers = np.arange(first, first := first + len(table))
        eligible = condition.mask(table) if condition else np.ones(len(table), bool)
        if ids:
            named = np.zeros(len(table), bool)
            for column in (table[name] for name in columns if name.endswith("id")):
                named |= (found := _mask(pc.is_in(column, wanted)))
                unseen.difference_update(column.filter(found).to_pylist())
            eligible &= named
        if texts:
            texts.note(table["parent_id"], numbers)
        matching += int(eligible.sum())
        flagged += _count_flagged(table)
        groups["sample"].offer(chance.random(len(table)), numbers, eligible)
        if "verdict" not in schema.names:
            continue
        confidence = table["confidence"].to_numpy().astype(float)
        has_verdict = {label: _mask(pc.equal(table["verdict"], label)) for label in LABELS}
        is_wrong = _against_label(table, "parent_" if texts else "")
        is_checked = ~_mask(pc.equal(table["verdict"], NO_CLAIM))
        groups["refuted"].offer(-confidence, numbers, eligible & has_verdict[REFUTES])
        groups["doubtful"].offer(confidence, numbers, eligible & is_checked)
        groups["wrong"].offer(-confidence, numbers, eligible & is_wrong & is_checked)
        for label, counts in histogram.items():
            counts += np.histogram(confidence[has_verdict[label]], CONFIDENCE_BINS, (0, 1))[0]
    if unseen:
        missing = next(name for name in ids if name in unseen)
        raise InputError(f"{run} has no verdict with the id {missing!r}; is it in rejects.jsonl?")
    ranked = {name: group.numbers.tolist() for name, group in groups.items()}
    chosen = _in_turns(ranked, size)
    if texts:
        fitting, beside = texts.around(chosen, first, size)
        # Where all that were asked for fit, none gives way to the other sentences of a text.
        chosen = _in_turns(ranked, fitting) if matching > size else chosen
        chosen |= {number: [] for number in sorted(beside) if number not in chosen}
    rows = dict(_read_rows(run, np.array(sorted(chosen), np.int64)))
    claims = [Chosen(rows[number], number, reasons) for number, reasons in chosen.items()]
    return Selection(
        sorted(claims, key=_urgency),
        matching,
        {label: counts.tolist() for label, counts in histogram.items()},
        flagged,
    )


def _against_label(table: pa.Table, prefix: str) -> np.ndarray:
    verdict, gold = table[f"{prefix}verdict"], table[f"{prefix}gold_label"]
    verdict = pc.if_else(pc.equal(verdict, NO_CLAIM), SUPPORTS, verdict)
    is_two_way = _mask(pc.equal(gold, UNSUPPORTED))
    differs = _mask(pc.not_equal(verdict, gold))
    return np.where(is_two_way, _mask(pc.equal(verdict, SUPPORTS)), differs)


def _count_flagged(table: pa.Table) -> int:
    flags = table["flags"].combine_chunks()
    rows = pc.list_parent_indices(flags).filter(pc.not_equal(flags.flatten(), ASSERTS_NOTHING))
    return len(rows.unique())


def _urgency(claim: Chosen) -> tuple[float, int]:
    """The refuted from the most confident down, then the others from the most doubtful up."""
    confidence = 2.0 if ASSERTS_NOTHING in claim.row["flags"] else claim.row.get("confidence", 0.0)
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

    end, last = 0, dict[str, Any]()
    for file in run.verdict_files():
        with file.open() as stream:
            parquet = pq.ParquetFile(stream)
            for group in range(parquet.num_row_groups):
                start, end = end, end + parquet.metadata.row_group(group).num_rows
                if not len(within(start, end - start)):
                    continue
                for batch in parquet.iter_batches(_ROWS_A_BATCH, [group], use_threads=False):
                    here = within(start, len(batch))
                    for number in here.tolist():
                        [row] = batch.slice(number - start, 1).to_pylist()
                        # An answer's sentences each bring its passages, and keep one copy.
                        row |= {name: cell for name, cell in last.items() if row[name] == cell}
                        yield number, (last := row)
                    start += len(batch)
