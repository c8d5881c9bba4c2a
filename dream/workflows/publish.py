"""Writes a run's results, streaming, from the shards that its stages committed."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby, zip_longest
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from dream.evaluation.fever import MAX_EVIDENCE
from dream.evaluation.tally import Tally
from dream.formats.passthrough import ExtraColumns
from dream.formats.submissions import submission_line, submitted_page
from dream.labels import LABELS, NOT_ENOUGH_INFO
from dream.progress import Progress
from dream.store.run import PREDICTIONS, REJECTS, RunFolder
from dream.tables import REJECT
from dream.pipeline.intake import submitted_id
from dream.pipeline.verdict_rows import verdict_rows, with_pages

ROWS_A_FILE = 50_000

_SCORED_COLUMNS = (
    *("id", "id_is_integer", "parent_id", "file", "row", REJECT, "label", "gold_evidence"),
    *("verdict", "confidence", "parent_verdict", "parent_confidence", "evidence", "pages"),
)

Row = dict[str, Any]


def publish(
    run: RunFolder, tables: Iterable[pa.Table], extra: ExtraColumns, rows: int
) -> dict[str, Any]:
    """Write verdicts, predictions and rejects; return what the summary says about them."""
    run.remove_results()
    tally = Tally()
    verdicts: Counter[str | None] = Counter()
    flags: Counter[str] = Counter()
    columns: list[str] = []
    with (
        (run / PREDICTIONS).create() as predictions,
        (run / REJECTS).create() as rejects,
        Progress("Publishing", rows, "rows") as progress,
        _VerdictFiles(run) as files,
    ):
        for table in map(with_pages, tables):
            columns = table.column_names
            published = verdict_rows(table, extra)
            files.write(published)
            flags.update(flag for row in published["flags"].to_pylist() for flag in row)
            records = table.select(
                [name for name in _SCORED_COLUMNS if name in columns]
            ).to_pylist()
            for record in records:
                if record[REJECT] is None:
                    verdicts[record.get("verdict")] += 1
                else:
                    rejects.write(_reject_line(record))
            for sentences in _input_rows(records):
                _submit(sentences, predictions, tally)
            progress.advance(len(table))
    return {
        "claims": rows,
        "verdicts": verdicts.total(),
        "rejects": rows - verdicts.total(),
        "verdict_counts": {label: verdicts[label] for label in LABELS},
        "flag_counts": dict(flags),
        **tally.summary(has_evidence="evidence" in columns, has_verdicts="verdict" in columns),
    }


def _reject_line(record: Row) -> bytes:
    reject = {"file": record["file"], "row": record["row"], "reason": record[REJECT]}
    if (claim_id := submitted_id(record)) is not None:
        reject["id"] = claim_id
    return json.dumps(reject).encode() + b"\n"


def _input_rows(records: list[Row]) -> Iterator[list[Row]]:
    """Each row alone, but for the sentences of a paragraph."""
    for parent, group in groupby(records, key=lambda record: record["parent_id"]):
        sentences = list(group)
        yield from ([record] for record in sentences) if parent is None else [sentences]


def _submit(sentences: list[Row], predictions: IO[bytes], tally: Tally) -> None:
    first = sentences[0]
    prefix = "parent_" if "parent_verdict" in first else ""
    verdict, confidence = first.get(f"{prefix}verdict"), first.get(f"{prefix}confidence")
    # A paragraph submits each sentence's best evidence, then each one's second best, and so on.
    ranked = zip_longest(*(sentence.get("evidence") or [] for sentence in sentences))
    found = [(submitted_page(e["page"]), e["line"]) for rank in ranked for e in rank if e]
    evidence = list(dict.fromkeys(found))[:MAX_EVIDENCE]
    if (claim_id := submitted_id(first)) is not None:
        predictions.write(submission_line(claim_id, verdict or NOT_ENOUGH_INFO, evidence))
    if first["label"]:
        gold = [
            [(submitted_page(sentence["page"]), sentence["line"]) for sentence in group]
            for group in first["gold_evidence"] or []
        ]
        pages = {submitted_page(page) for sentence in sentences for page in sentence["pages"]}
        tally.add(first["label"], gold, verdict, confidence, evidence, pages)


class _VerdictFiles(ExitStack):
    """Parquet files of about `ROWS_A_FILE` rows. Each appears only once it is whole."""

    def __init__(self, run: RunFolder) -> None:
        super().__init__()
        self._run, self._files, self._rows = run, 0, 0
        self._writer: pq.ParquetWriter | None = None

    def write(self, table: pa.Table) -> None:
        if self._writer is None or self._rows >= ROWS_A_FILE:
            self.close()
            stream = self.enter_context(self._run.verdict_file(self._files).create())
            self._writer = self.enter_context(
                pq.ParquetWriter(stream, table.schema, compression="zstd")
            )
            self._files, self._rows = self._files + 1, 0
        self._writer.write_table(table)
        self._rows += len(table)
