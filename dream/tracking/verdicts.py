"""A run's verdicts in MLflow, so that it can be compared once its folder is gone or reused."""

import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from dream.store.run import RunFolder
from dream.tracking.entry import Entry

# These explain a verdict, and are most of its bytes.
_LEFT_OUT = ("graph", "attention", "logits", "statement", "evidence_read")
_OF_EVIDENCE = ("page", "line")


def log_verdicts(entry: Entry, run: RunFolder) -> None:
    for file in run.verdict_files():
        with file.open() as stream, tempfile.TemporaryDirectory() as folder:
            parquet = pq.ParquetFile(stream)
            leaves = [parquet.schema.column(n).path for n in range(len(parquet.schema))]
            names = [n for n in parquet.schema_arrow.names if n not in (*_LEFT_OUT, "evidence")]
            names += [
                leaf
                for leaf in leaves
                if leaf.startswith("evidence.list.") and leaf.rpartition(".")[2] in _OF_EVIDENCE
            ]
            copy, schema = Path(folder) / file.name, parquet.read_row_groups([], names).schema
            with pq.ParquetWriter(copy, schema, compression="zstd") as writer:
                for group in range(parquet.num_row_groups):
                    writer.write_table(parquet.read_row_group(group, names, use_threads=False))
            entry.client.log_artifact(entry.id, str(copy), run.verdicts.name)
