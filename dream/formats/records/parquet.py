"""Parquet, a few megabytes at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dream.formats.files import InputFile, UnreadableFile
from dream.formats.records.record import BadRow, Reading, Record, TypedValues

_BATCH_BYTES = 8_000_000
_BATCH_ROWS = 1024
# A cell cannot be measured before it is decoded, but its row group can.
MAX_MEAN_ROW_BYTES = 256_000_000


def row_group_sizes(file: InputFile) -> list[int]:
    """The uncompressed bytes of each row group."""
    with file.open_seekable() as stream:
        metadata = pq.read_metadata(stream)
    return [metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups)]


def read_parquet(
    file: InputFile,
    reading: Reading,
    groups: range | None = None,
    wanted: Callable[[str], bool] = lambda name: True,
) -> Iterator[Record]:
    place = str(file)
    with file.open_seekable() as stream:
        parquet = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        names = parquet.schema_arrow.names
        if not any(map(reading.is_main, names)):
            raise reading.no_main_column(file, names)
        columns = [name for name in names if wanted(name) and not name.startswith("__index_level_")]
        rows_before = 0
        for group in range(parquet.num_row_groups):
            metadata = parquet.metadata.row_group(group)
            if metadata.num_rows and (groups is None or group in groups):
                if metadata.total_byte_size > MAX_MEAN_ROW_BYTES * metadata.num_rows:
                    reason = (
                        f"rows after row {rows_before} average over {MAX_MEAN_ROW_BYTES:,} bytes"
                    )
                    raise UnreadableFile(file, reason)
                try:
                    rows = _read_group(parquet, group, columns, reading)
                    for row, values in enumerate(rows, rows_before + 1):
                        yield place, row, values
                except (OverflowError, ValueError, pa.ArrowNotImplementedError) as error:
                    reason = f"a value after row {rows_before} cannot be read ({error})"
                    raise UnreadableFile(file, reason) from error
            rows_before += metadata.num_rows


def _read_group(
    parquet: pq.ParquetFile, group: int, columns: list[str], reading: Reading
) -> Iterator[dict[str, Any] | BadRow]:
    metadata = parquet.metadata.row_group(group)
    row_bytes = max(1, metadata.total_byte_size // metadata.num_rows)
    size = max(1, min(_BATCH_ROWS, _BATCH_BYTES // row_bytes))
    for batch in parquet.iter_batches(size, [group], columns, use_threads=False):
        schema = batch.schema
        may_be_too_long = batch.nbytes > reading.max_row_length
        for row in batch.to_pylist():
            if may_be_too_long and _length(row) > reading.max_row_length:
                yield reading.too_long()
                continue
            values = TypedValues(row)
            values.schema = schema
            yield values


def _length(row: dict[str, Any]) -> int:
    return sum(len(value) for value in row.values() if isinstance(value, str))
