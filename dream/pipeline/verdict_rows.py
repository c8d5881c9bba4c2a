"""Shapes the rows that the stages leave into the published `verdicts` table."""

import pickle
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from dream.config import Settings
from dream.formats.claim import Claim, Reject
from dream.formats.passthrough import ExtraColumns
from dream.labels import NO_CLAIM, NOT_ENOUGH_INFO, REFUTES, SUPPORTS
from dream.pipeline.own_stages import OwnStage
from dream.stage import Stage
from dream.tables import PROBABILITY_COLUMNS, REJECT, STAGE_COLUMNS, STRINGS, UNSUPPORTED
from dream.verdicts.answers import PARENT, whole_paragraphs, with_paragraph_verdicts

PUBLISHED = (
    "id",
    "claim",
    "verdict",
    "confidence",
    *PROBABILITY_COLUMNS,
    "unsupported",
    "correction",
    "working",
    "evidence",
    "graph",
    "flags",
    "judged_by",
    "rungs",
    "conflict",
    "citations",
    "parent_id",
    "start",
    "end",
    "parent_verdict",
    "parent_confidence",
    "parent_supported_share",
    "parent_worst_sentence",
    "parent_gold_label",
    "statement",
    "pages",
    "evidence_read",
    "attention",
    "logits",
    "gold_label",
    "gold_evidence",
)
_OF_SENTENCES = ("parent_", "start", "end")


class VerdictRows:
    """Ours, then those of the user's stages, then the claims' own: `observe` them all first."""

    def __init__(
        self, stages: Sequence[Stage], settings: Settings, *, with_rejects: bool = False
    ) -> None:
        self._is_split, self._with_rejects = settings.claims.split == "sentences", with_rejects
        self._settings = settings
        added = (n for stage in stages if isinstance(stage, OwnStage) for n in stage.writes.names)
        self._columns = [
            # A user's own `parent_id` keeps its name unless paragraphs are split.
            *(name for name in PUBLISHED if self._is_split or not name.startswith(_OF_SENTENCES)),
            *dict.fromkeys(n for n in added if n not in STAGE_COLUMNS and not n.endswith("_flags")),
        ]
        self._columns = list(dict.fromkeys(self._columns))
        for name in {"conflict", "citations", "working", "rungs"}.difference(
            *(s.writes.names for s in stages)
        ):
            self._columns.remove(name)
        self._extra = ExtraColumns([*self._columns, *PARENT.names * self._is_split])

    def observe(self, rows: Sequence[Claim | Reject]) -> None:
        """Unless rejects are kept, they have no say in a column's type."""
        self._extra.observe([r.extra for r in rows if self._with_rejects or isinstance(r, Claim)])

    def completed(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """With `flags`, all `pages`, and each paragraph's verdict."""
        for table in whole_paragraphs(tables) if self._is_split else tables:
            if {"verdict", "unread_flags"} <= set(table.column_names):
                is_open = pc.equal(table["verdict"], NOT_ENOUGH_INFO)
                unread = pc.if_else(is_open, table["unread_flags"], None)
                table = table.drop_columns("unread_flags").append_column("unread_flags", unread)
            flags = _joined_lists(table, [n for n in table.column_names if n.endswith("_flags")])
            pages = _joined_lists(table, ["pages", "hop_pages"])
            table = table.drop_columns({"pages"} & set(table.column_names))
            table = table.append_column("pages", pages).append_column("flags", flags)
            table = table.drop_columns("extra").append_column("extra", _shared(table["extra"]))
            if "verdict" in table.column_names:
                table = _with_final_marks(table)
                table = with_paragraph_verdicts(table, self._settings) if self._is_split else table
                table = _with_final_correction(table)
            yield table

    def published(self, table: pa.Table) -> pa.Table:
        """Of `completed` rows. Ids are text, so that one column holds `7` and `007`."""
        if self._is_split:
            table = table.append_column("gold_label", pa.nulls(len(table), pa.string()))
            free = (name for name in ("start", "end") if name not in table.column_names)
            table = table.rename_columns({f"parent_{name}": name for name in free})
        table = table.rename_columns({"label": "parent_" * self._is_split + "gold_label"})
        rows = table.select([name for name in self._columns if name in table.column_names])
        return self._with_extra(rows, table)

    def parents(self, table: pa.Table) -> pa.Table:
        """Of `completed` sentences with verdicts: a row for each paragraph, or rejected row."""
        table = table.filter(pc.or_(table["parent_text"].is_valid(), table["parent_id"].is_null()))
        columns = {
            "id": pc.coalesce(table["parent_id"], table["id"]),
            "claim": pc.coalesce(table["parent_text"], table["claim"]),
            **{name: table[f"parent_{name}"] for name in PARENT.names},
            "gold_label": table["label"],
        }
        rejects = {REJECT: pc.if_else(table["parent_id"].is_null(), table[REJECT], None)}
        return self._with_extra(pa.table(columns | (rejects if self._with_rejects else {})), table)

    def _with_extra(self, rows: pa.Table, table: pa.Table) -> pa.Table:
        if len(self._extra.schema):
            extras = table["extra"].combine_chunks()
            owners = extras.indices.to_pylist()
            places = {owner: place for place, owner in enumerate(dict.fromkeys(owners))}
            theirs = self._extra.table([pickle.loads(extras.dictionary[n].as_py()) for n in places])
            if len(places) < len(owners):  # slices share their memory
                theirs = pa.concat_tables([theirs.slice(places[owner], 1) for owner in owners])
            for field, column in zip(theirs.schema, theirs.columns, strict=True):
                rows = rows.append_column(field, column)
        return rows


def _shared(column: pa.ChunkedArray) -> pa.DictionaryArray:
    """Each null stands for the value before it, of which it gets no copy."""
    owners = pc.subtract(pc.cumulative_sum(column.is_valid().combine_chunks().cast(pa.int64())), 1)
    return pa.DictionaryArray.from_arrays(owners, column.drop_null().combine_chunks())


def _with_final_marks(table: pa.Table) -> pa.Table:
    """A pass has none, whichever stage had the last word. Null if no stage marks any."""
    if "unsupported" not in table.column_names:
        return table.append_column("unsupported", pa.nulls(len(table), UNSUPPORTED))
    passes = pc.is_in(table["verdict"], pa.array([SUPPORTS, NO_CLAIM]))
    marks = pc.if_else(passes, pa.scalar([], UNSUPPORTED), table["unsupported"])
    return table.drop_columns("unsupported").append_column("unsupported", marks)


def _with_final_correction(table: pa.Table) -> pa.Table:
    """Only a refuted claim has one."""
    if "correction" not in table.column_names:
        return table.append_column("correction", pa.nulls(len(table), pa.string()))
    kept = pc.if_else(pc.equal(table["verdict"], REFUTES), table["correction"], None)
    return table.drop_columns("correction").append_column("correction", kept)


def _joined_lists(table: pa.Table, columns: list[str]) -> pa.Array:
    lists = [table[name].to_pylist() for name in columns if name in table.column_names]
    rows = zip(*lists, strict=True) if lists else [()] * len(table)
    return pa.array(
        [list(dict.fromkeys(x for part in row for x in part or ())) for row in rows], STRINGS
    )
