"""Prepared examples: Parquet shards that any worker can read, in constant memory."""

import io
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dream.runtime.hashing import checksum, fingerprint
from dream.runtime.location import Location

# Two optional keys mean something to the loop. `length` is any integer that grows with the
# example's cost: a batch holds similar ones. `label` is the class that `balance` evens out.
Example = dict[str, Any]

SHARD_ROWS = 4096


@dataclass(frozen=True)
class Examples:
    """Each shard is named by its checksum, so the names identify the content."""

    folder: Location
    shards: tuple[str, ...]
    sizes: tuple[int, ...]
    label_counts: dict[str, int]

    def __len__(self) -> int:
        return sum(self.sizes)

    def __iter__(self) -> Iterator[Example]:
        for number in range(len(self.shards)):
            yield from self.table(number).to_pylist()

    @property
    def digest(self) -> str:
        return fingerprint(self.shards)

    def table(self, number: int) -> pa.Table:
        with (self.folder / f"{self.shards[number]}.parquet").open() as stream:
            return pq.ParquetFile(stream).read(use_threads=False)


def write_examples(
    examples: Iterable[Example],
    folder: Location,
    schema: pa.Schema | None = None,
    shard_rows: int = SHARD_ROWS,
) -> Examples:
    """Store `examples`, whose values are anything that Arrow can hold.

    Several sets may share a folder, and a shard that is there already is not written again.
    """
    shards, sizes = [], []
    label_counts: Counter[str] = Counter()
    stream = iter(examples)
    while rows := list(itertools.islice(stream, shard_rows)):
        buffer = io.BytesIO()
        pq.write_table(pa.Table.from_pylist(rows, schema), buffer)
        content = buffer.getvalue()
        shards.append(checksum(content))
        sizes.append(len(rows))
        label_counts.update(str(row["label"]) for row in rows if "label" in row)
        file = folder / f"{shards[-1]}.parquet"
        if not (file.exists() and file.size() == len(content)):
            file.write_bytes(content)
    return Examples(folder, tuple(shards), tuple(sizes), dict(label_counts))
