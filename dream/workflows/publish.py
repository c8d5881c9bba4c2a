"""Writes a run's results, streaming, from the shards that its stages committed."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from dream.evaluation.tally import Tally
from dream.formats.fever import same_page_key
from dream.formats.submissions import submission_line
from dream.labels import NOT_ENOUGH_INFO, VERDICTS, as_label
from dream.pipeline.intake import submitted_id
from dream.pipeline.isolation import healthy
from dream.pipeline.verdict_rows import VerdictRows
from dream.runtime.location import Location
from dream.runtime.progress import Progress
from dream.store.run import PREDICTIONS, REJECTS, RunFolder, part_file
from dream.tables import REJECT
from dream.verdicts.answers import Row, by_input_row, submitted_evidence

ROWS_A_FILE = 50_000

_SCORED_COLUMNS = (
    *("id", "id_is_integer", "parent_id", "file", "row", REJECT, "label", "gold_evidence"),
    *("verdict", "confidence", "parent_verdict", "parent_confidence", "evidence", "pages"),
)


def publish(
    run: RunFolder, tables: Iterable[pa.Table], shape: VerdictRows, rows: int
) -> dict[str, Any]:
    """Write verdicts, predictions and rejects; return what the summary says about them."""
    run.remove_results()
    tally = Tally()
    verdicts: Counter[str | None] = Counter()
    parents: Counter[str] = Counter()
    flags: Counter[str] = Counter()
    columns: list[str] = []
    rejected_whole = 0
    with (
        tempfile.TemporaryFile() as spool,
        (run / REJECTS).create() as rejects,
        Progress("Publishing", rows, "rows") as progress,
        _PartFiles(run.verdicts) as files,
        _PartFiles(run.parents) as parent_files,
    ):
        predictions = _Predictions(spool)
        for table in shape.completed(tables):
            columns = table.column_names
            published = shape.published(healthy(table))
            files.write(published)
            if "parent_verdict" in columns:
                parent_files.write(
                    paragraphs := shape.parents(table.filter(table["parent_id"].is_valid()))
                )
                parents.update(paragraphs["verdict"].to_pylist())
            flags.update(flag for row in published["flags"].to_pylist() for flag in row)
            records = table.select(
                [name for name in _SCORED_COLUMNS if name in columns]
            ).to_pylist()
            for record in records:
                if record[REJECT] is None:
                    verdicts[record.get("verdict")] += 1
                else:
                    rejects.write(_reject_line(record))
                    rejected_whole += record["parent_id"] is None
            for sentences in by_input_row(records):
                _submit(sentences, predictions, tally)
            progress.advance(len(table))
        with (run / PREDICTIONS).create() as stream:
            predictions.write_to(stream)
    return {
        "claims": rows,
        "verdicts": verdicts.total(),
        "rejects": rows - verdicts.total(),
        "verdict_counts": {name: verdicts[name] for name in VERDICTS},
        "flag_counts": dict(flags),
        **(
            {"parents": _parent_counts(parents, rejected_whole)}
            if "parent_verdict" in columns
            else {}
        ),
        **tally.summary(has_evidence="evidence" in columns, has_verdicts="verdict" in columns),
    }


def _parent_counts(verdicts: Counter[str], rejects: int) -> dict[str, Any]:
    return {
        "count": verdicts.total(),
        "rejects": rejects,
        "verdict_counts": {name: verdicts[name] for name in VERDICTS},
    }


def _reject_line(record: Row) -> bytes:
    reject = {"file": record["file"], "row": record["row"], "reason": record[REJECT]}
    if (claim_id := submitted_id(record)) is not None:
        reject["id"] = claim_id
    return json.dumps(reject).encode() + b"\n"


class _Predictions:
    """A line for each id. A rejected row gives way to any other row that has its id."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._rejected: set[bytes] = set()

    def add(self, claim_id: object, line: bytes, *, is_rejected: bool) -> None:
        key = json.dumps(str(claim_id)).encode()
        if is_rejected:
            self._rejected.add(key)
        self._spool.write(b"%d\t%b\t%b" % (is_rejected, key, line))

    def write_to(self, stream: IO[bytes]) -> None:
        if self._rejected:
            self._rejected.difference_update(key for mark, key, _ in self._read() if mark == b"0")
        for mark, key, line in self._read():
            if mark == b"0" or key in self._rejected:
                self._rejected.discard(key)
                stream.write(line)

    def _read(self) -> Iterable[list[bytes]]:
        self._spool.seek(0)
        return (line.split(b"\t", 2) for line in self._spool)


def _submit(sentences: Sequence[Row], predictions: _Predictions, tally: Tally) -> None:
    first = sentences[0]
    prefix = "parent_" if "parent_verdict" in first else ""
    verdict, confidence = first.get(f"{prefix}verdict"), first.get(f"{prefix}confidence")
    evidence = submitted_evidence(sentences)
    if (claim_id := submitted_id(first)) is not None:
        line = submission_line(claim_id, as_label(verdict) or NOT_ENOUGH_INFO, evidence)
        predictions.add(claim_id, line, is_rejected=all(row[REJECT] for row in sentences))
    if first["label"]:
        gold = [
            [(same_page_key(sentence["page"]), sentence["line"]) for sentence in group]
            for group in first["gold_evidence"] or []
        ]
        pages = {same_page_key(page) for sentence in sentences for page in sentence["pages"]}
        tally.add(first["label"], gold, verdict, confidence, evidence, pages)


class _PartFiles(ExitStack):
    """Parquet files of about `ROWS_A_FILE` rows. Each appears only once it is whole."""

    def __init__(self, folder: Location) -> None:
        super().__init__()
        self._folder, self._files, self._rows = folder, 0, 0
        self._writer: pq.ParquetWriter | None = None

    def write(self, table: pa.Table) -> None:
        if self._writer is None or self._rows >= ROWS_A_FILE:
            self.close()
            stream = self.enter_context(part_file(self._folder, self._files).create())
            self._writer = self.enter_context(
                pq.ParquetWriter(stream, table.schema, compression="zstd")
            )
            self._files, self._rows = self._files + 1, 0
        self._writer.write_table(table)
        self._rows += len(table)
