"""Shapes the engine's rows into the published `verdicts` table."""

import pickle
from collections.abc import Iterable, Iterator
from itertools import groupby

import pyarrow as pa

from dream.formats.passthrough import ExtraColumns
from dream.isolation import healthy
from dream.labels import NOT_ENOUGH_INFO
from dream.screening.rollup import roll_up
from dream.tables import PROBABILITY_COLUMNS, STRINGS

PUBLISHED = (
    "id",
    "claim",
    "verdict",
    "confidence",
    *PROBABILITY_COLUMNS,
    "evidence",
    "graph",
    "flags",
    "parent_id",
    "parent_verdict",
    "parent_confidence",
    "statement",
    "pages",
    "evidence_read",
    "attention",
    "logits",
    "gold_label",
    "gold_evidence",
)


def extra_columns(*, split: bool = False) -> ExtraColumns:
    """A user's own `parent_id` keeps its name unless paragraphs are split."""
    return ExtraColumns([name for name in PUBLISHED if split or not name.startswith("parent_")])


def with_paragraph_verdicts(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Add `parent_verdict` and `parent_confidence`. No paragraph spans two of the new tables."""
    waiting = None
    for table in tables:
        table = table if waiting is None else pa.concat_tables([waiting, table])
        parents = table["parent_id"].to_pylist()
        cut = len(table) if parents[-1] is None else parents.index(parents[-1])
        waiting = table[cut:]
        if cut:
            yield _rolled_up(table[:cut])
    if waiting:
        yield _rolled_up(waiting)


def _rolled_up(table: pa.Table) -> pa.Table:
    rolled: list[tuple[str | None, float | None]] = []
    rows = table.select(["parent_id", "verdict", "confidence"]).to_pylist()
    for parent, group in groupby(rows, key=lambda row: row["parent_id"]):
        sentences = [(row["verdict"], row["confidence"]) for row in group]
        if parent is None:
            rolled += sentences
            continue
        # A rejected sentence was not checked, so its paragraph cannot count as supported.
        known = [pair if pair[0] else (NOT_ENOUGH_INFO, 0.0) for pair in sentences]
        rolled += [roll_up(known)] * len(sentences)
    verdicts, confidences = zip(*rolled, strict=True)
    table = table.append_column("parent_verdict", pa.array(verdicts, pa.string()))
    return table.append_column("parent_confidence", pa.array(confidences, pa.float32()))


def _joined_lists(table: pa.Table, columns: list[str]) -> pa.Array:
    lists = [table[name].to_pylist() for name in columns if name in table.column_names]
    rows = zip(*lists, strict=True) if lists else [()] * len(table)
    return pa.array(
        [list(dict.fromkeys(x for part in row for x in part or ())) for row in rows], STRINGS
    )


def with_pages(table: pa.Table) -> pa.Table:
    """`pages` as published: those retrieved, then those that the hop reached."""
    pages = _joined_lists(table, ["pages", "hop_pages"])
    return table.drop_columns({"pages"} & set(table.column_names)).append_column("pages", pages)


def verdict_rows(table: pa.Table, extra: ExtraColumns) -> pa.Table:
    """The rows that got a verdict. Ids are text, so that one column holds `7` and `007`."""
    table = healthy(table)
    flags = _joined_lists(table, [name for name in table.column_names if name.endswith("_flags")])
    table = table.append_column("flags", flags).rename_columns({"label": "gold_label"})
    if "parent_verdict" not in table.column_names:
        table = table.drop_columns("parent_id")
    rows = table.select([name for name in PUBLISHED if name in table.column_names])
    if len(extra.schema):
        theirs = extra.table([pickle.loads(row) for row in table["extra"].to_pylist()])
        for field, column in zip(theirs.schema, theirs.columns, strict=True):
            rows = rows.append_column(field, column)
    return rows
