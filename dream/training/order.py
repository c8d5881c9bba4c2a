"""Which examples make up each batch: a function of the seed, the epoch and the step alone.

So a restarted job, or any one worker, finds its place with no state but the step's number.
"""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from dream.config.training import LoopSettings
from dream.training.examples import Example, Examples

# Shards that are in memory, and shuffled, together.
WINDOW_SHARDS = 8
# Examples are sorted by length within runs of this many batches.
SORTED_BATCHES = 32


def count_steps(examples: Examples, loop: LoopSettings, seed: int) -> int:
    steps = sum(steps for _, _, steps in _windows(examples, loop, seed))
    return min(steps, loop.max_steps or steps)


def training_batches(
    examples: Examples, loop: LoopSettings, seed: int, skip: int = 0
) -> Iterator[list[Example]]:
    """The batches of all epochs, less the first `skip`. Skipped shards are not read."""
    for window_seed, shards, steps in _windows(examples, loop, seed):
        if skip >= steps:
            skip -= steps
            continue
        tables = [examples.table(shard) for shard in shards]
        places = [(table, row) for table in tables for row in range(len(table))]
        lengths = np.concatenate([_lengths(table) for table in tables])
        for batch in _shuffled_batches(lengths, loop.batch_size, window_seed)[skip:]:
            yield [_row(*places[position]) for position in batch]
        skip = 0


def validation_batches(
    examples: Examples, size: int, rank: int, workers: int
) -> Iterator[list[Example]]:
    """One worker's share of the examples, in batches of similar length."""
    for shard in range(len(examples.shards)):
        table = examples.table(shard)
        by_length = np.argsort(_lengths(table), kind="stable")
        for start in range(rank * size, len(table), workers * size):
            yield table.take(by_length[start : start + size]).to_pylist()


def _windows(
    examples: Examples, loop: LoopSettings, seed: int
) -> Iterator[tuple[list[int], list[int], int]]:
    """Each window's seed, shards and number of batches."""
    for epoch in range(loop.epochs):
        order = np.random.default_rng([seed, epoch]).permutation(len(examples.shards)).tolist()
        for start in range(0, len(order), WINDOW_SHARDS):
            shards = order[start : start + WINDOW_SHARDS]
            rows = sum(examples.sizes[shard] for shard in shards)
            yield [seed, epoch, start + 1], shards, math.ceil(rows / loop.batch_size)


def _shuffled_batches(lengths: np.ndarray, size: int, seed: list[int]) -> list[np.ndarray]:
    random = np.random.default_rng(seed)
    order = random.permutation(len(lengths))
    batches = []
    for start in range(0, len(order), size * SORTED_BATCHES):
        run = order[start : start + size * SORTED_BATCHES]
        run = run[np.argsort(lengths[run], kind="stable")]
        batches += np.split(run, range(size, len(run), size))
    return [batches[number] for number in random.permutation(len(batches))]


def _lengths(table: pa.Table) -> np.ndarray:
    return table["length"].to_numpy() if "length" in table.column_names else np.zeros(len(table))


def _row(table: pa.Table, row: int) -> Example:
    return table.slice(row, 1).to_pylist()[0]
