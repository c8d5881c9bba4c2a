"""A shard's folder: its input, and an immutable file with a marker for each stage that ran.

    input.parquet                 the columns that stages read; the folder is named by them
    STAGE.CODE.ROWS.parquet       the stage's columns, `reject`, and each row's key
    STAGE.CODE.ROWS.json          the marker, written second
    done.PIPELINE.json            the markers of a whole pipeline, written last
    donors.json                   shards of earlier runs that hold some of the same claims

CODE is the stage's fingerprint and ROWS covers the values that it read.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq

from dream.errors import DreamError
from dream.runtime.hashing import checksum
from dream.runtime.location import PARTIAL_SUFFIX, Location

ROW_KEY = "_key"
_NAME_DIGITS = 20


@dataclass(frozen=True)
class Marker:
    """What a stage committed for a shard. `job` tells this job's work from an earlier one's."""

    stage: str
    file: str
    checksum: str
    job: str
    rows: int
    rows_computed: int
    seconds: float
    rejects: list[str] = field(default_factory=list)
    counters: dict[str, int] = field(default_factory=dict)
    # Of the worker: if it had yet to warm up, if it had the GPU, and the most bytes that it held.
    is_first: bool = False
    on_gpu: bool = False
    peak_memory: int = 0


def file_prefix(stage: str, code: str) -> str:
    return f"{stage}.{code[:_NAME_DIGITS]}."


def file_stem(stage: str, code: str, rows: str) -> str:
    return file_prefix(stage, code) + rows[:_NAME_DIGITS]


def to_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", write_statistics=False)
    return sink.getvalue().to_pybytes()


def _from_parquet(data: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)


@dataclass(frozen=True)
class Shard:
    folder: Location

    def write_input(self, table: pa.Table) -> None:
        (self.folder / "input.parquet").write_bytes(to_parquet(table))

    def read_input(self) -> pa.Table:
        return _from_parquet((self.folder / "input.parquet").read_bytes())

    def write_donors(self, donors: Sequence[Shard]) -> None:
        if donors:
            (self.folder / "donors.json").write_json([str(donor.folder) for donor in donors])

    def donors(self) -> list[Shard]:
        file = self.folder / "donors.json"
        return [Shard(Location(uri)) for uri in file.read_json()] if file.exists() else []

    def commit(self, data: bytes, marker: Marker) -> None:
        (self.folder / f"{marker.file}.parquet").write_bytes(data)
        (self.folder / f"{marker.file}.json").write_json(asdict(marker))

    def marker(self, stem: str) -> Marker | None:
        try:
            return Marker(**(self.folder / f"{stem}.json").read_json())
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def marker_stems(self, part: str = "") -> list[str]:
        names = (child.name for child in self.folder.children())
        return [
            name.removesuffix(".json")
            for name in names
            if part in name and name.endswith(".json") and name.count(".") == 3
        ]

    def _intact_bytes(self, marker: Marker) -> bytes | None:
        try:
            data = (self.folder / f"{marker.file}.parquet").read_bytes()
        except FileNotFoundError:
            return None
        return data if checksum(data) == marker.checksum else None

    def read_if_intact(self, marker: Marker) -> pa.Table | None:
        data = self._intact_bytes(marker)
        return None if data is None else _from_parquet(data)

    def read(self, marker: Marker) -> pa.Table:
        """A stage's columns and `reject`, for the rows that were healthy when it ran."""
        table = self.read_if_intact(marker)
        if table is None:
            raise DreamError(
                f"{self.folder / marker.file}.parquet changed while the job ran; "
                "run the same command again to recompute it"
            )
        return table.drop_columns(ROW_KEY)

    def outputs(self, code: str) -> Iterator[pa.Table]:
        """Everything intact that this very stage has written here, under any name or input."""
        for stem in self.marker_stems(file_prefix("", code)):
            if (marker := self.marker(stem)) and (table := self.read_if_intact(marker)) is not None:
                yield table

    def finish(self, pipeline: str, markers: Sequence[Marker]) -> None:
        (self.folder / f"done.{pipeline}.json").write_json([asdict(marker) for marker in markers])

    def finished(self, pipeline: str) -> list[Marker] | None:
        """The markers of `pipeline`, if it ran to the end here."""
        try:
            return [
                Marker(**entry) for entry in (self.folder / f"done.{pipeline}.json").read_json()
            ]
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def finished_at(self, pipeline: str) -> float | None:
        file = self.folder / f"done.{pipeline}.json"
        return file.stamp()[1] / 1e9 if file.exists() else None

    def is_intact(self, markers: Sequence[Marker]) -> bool:
        return all(self._intact_bytes(marker) is not None for marker in markers)

    def tidy(self) -> None:
        """Remove what only an earlier job could use."""
        for child in self.folder.children():
            if child.name.endswith(PARTIAL_SUFFIX) or child.name == "donors.json":
                child.remove()
