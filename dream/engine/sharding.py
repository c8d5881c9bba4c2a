"""Cuts a stream of rows into shards that are the same on every run, whatever the cluster."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from dream.stage import Stage
from dream.tables import GOLD_COLUMNS

_FIRST_SIZE = 32
_SHARDS_A_SIZE = 16
# Rows can bring whole documents.
_MOST_BYTES = 64 << 20


def shard_size(number: int, largest: int) -> int:
    """Sizes double as the input goes on: a small job still spreads, a large one has few files."""
    return min(largest, _FIRST_SIZE << min(number // _SHARDS_A_SIZE, 30))


def into_shards(tables: Iterable[pa.Table], largest: int) -> Iterator[pa.Table]:
    """Each shard is one record batch."""
    number, waiting = 0, None
    for table in tables:
        waiting = table if waiting is None else pa.concat_tables([waiting, table])
        while len(waiting) >= (size := _fitting(waiting, shard_size(number, largest))):
            yield waiting[:size].combine_chunks()
            number, waiting = number + 1, waiting[size:]
    if waiting is not None and len(waiting):
        yield waiting.combine_chunks()


def _fitting(table: pa.Table, size: int) -> int:
    while size > 1 and table[:size].nbytes > _MOST_BYTES:
        size //= 2
    return size


def input_columns(stages: Sequence[Stage]) -> list[str]:
    """The columns that `stages` read and none of them writes first."""
    columns: dict[str, None] = {}
    written: set[str] = set()
    for stage in stages:
        if gold := set(stage.reads) & set(GOLD_COLUMNS):
            raise ValueError(f"{stage.name} may not read {', '.join(sorted(gold))}")
        columns.update(dict.fromkeys(name for name in stage.reads if name not in written))
        written.update(stage.writes.names)
    return list(columns)
