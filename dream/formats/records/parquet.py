"""Parquet, a few megabytes at a time."""

from collections.abc import Callable, Iterator
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dream.formats.files import InputFile, UnreadableFile
from dream.formats.records.record import BadRow, Reading, Record, TypedValues

_BATCH_BYTES = 8_000_000
_BATCH_ROWS = 1024
# Where each value is stored as a change to the one before, nothing tells their lengths.
_DELTA_BATCH_ROWS = 16
_READ: dict[str, Any] = {"buffer_size": 1 << 20, "pre_buffer": False}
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
        parquet = pq.ParquetFile(stream, **_READ)
        names = parquet.schema_arrow.names
        if not any(map(reading.is_main, names)):
            raise reading.no_main_column(file, names)
        columns = [name for name in names if wanted(name) and not name.startswith("__index_level_")]
        folders = (folder.partition("=") for folder in file.name.split("/")[:-1])
        # A partitioned table has the values of some columns in the names of its folders.
        partition = {
            unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for name, equals, value in folders
            if equals and name not in names
        }
        rows_before = 0
        for group in range(parquet.num_row_groups):
            metadata = parquet.metadata.row_group(group)
            if metadata.num_rows and (groups is None or group in groups):
                try:
                    size = _batch_rows(stream, parquet, group, columns)
                    rows = _read_group(parquet, group, columns, size, reading)
                    for row, values in enumerate(rows, rows_before + 1):
                        if isinstance(values, dict):
                            values.update(partition)
                        yield place, row, values
                except (OverflowError, ValueError, pa.ArrowNotImplementedError) as error:
                    reason = f"a value after row {rows_before} cannot be read ({error})"
                    raise UnreadableFile(file, reason) from error
            rows_before += metadata.num_rows


def _batch_rows(stream: IO[bytes], parquet: pq.ParquetFile, group: int, names: list[str]) -> int:
    """Rows that share a value hold it once in the file, and each a copy once they are decoded."""
    metadata, most_rows = parquet.metadata.row_group(group), _BATCH_ROWS
    mean = longest = metadata.total_byte_size / metadata.num_rows
    for column in map(metadata.column, range(metadata.num_columns)):
        path, values = column.path_in_schema, column.num_values / metadata.num_rows
        is_wanted = path in names or path.partition(".")[0] in names
        # No value is longer than its column, which is proof enough for most columns.
        is_small = column.total_uncompressed_size * values * _BATCH_ROWS < _BATCH_BYTES
        if column.physical_type != "BYTE_ARRAY" or is_small or not is_wanted:
            continue
        if "DELTA_BYTE_ARRAY" in column.encodings:
            most_rows = _DELTA_BATCH_ROWS
        elif column.has_dictionary_page and mean <= MAX_MEAN_ROW_BYTES:
            coded = pq.ParquetFile(
                stream, metadata=parquet.metadata, read_dictionary=[path], **_READ
            )
            first = next(coded.iter_batches(1, [group], [path], use_threads=False))
            for lengths in _dictionary_lengths(first.to_struct_array()):
                mean += values * (pc.mean(lengths).as_py() or 0)
                longest += values * (pc.max(lengths).as_py() or 0)
    if mean > MAX_MEAN_ROW_BYTES:
        raise ValueError(f"the rows average over {MAX_MEAN_ROW_BYTES:,} bytes")
    return max(1, min(most_rows, int(_BATCH_BYTES // max(1, longest))))


def _dictionary_lengths(array: pa.Array) -> Iterator[pa.Array]:
    if pa.types.is_dictionary(array.type):
        yield pc.binary_length(array.dictionary)
    elif pa.types.is_struct(array.type):
        for field in range(array.type.num_fields):
            yield from _dictionary_lengths(array.field(field))
    elif hasattr(array, "values"):
        yield from _dictionary_lengths(array.values)


def _read_group(
    parquet: pq.ParquetFile, group: int, columns: list[str], size: int, reading: Reading
) -> Iterator[dict[str, Any] | BadRow]:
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


def _length(value: Any) -> int:
    if isinstance(value, dict | list):
        return sum(map(_length, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str) else 0
