"""A run folder: the record of one job."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dream import __version__
from dream.config import upgrade
from dream.errors import InputError
from dream.runtime.location import PARTIAL_SUFFIX, Location
from dream.runtime.redaction import redacted
from dream.store.lock import locked
from dream.store.manifest import check_format, claim_folder, read_manifest

RUN_FORMAT = 1
_KIND = "run"

SUMMARY = "summary.json"
PREDICTIONS = "predictions.jsonl"
SUBMISSION = "submission.jsonl"
REJECTS = "rejects.jsonl"
REPORT = "report.html"
CALIBRATION = "calibration.yaml"
RECEIPT = "mlflow.json"
# What a job that checks claims publishes, and replaces when it runs again.
RESULTS = (PREDICTIONS, SUBMISSION, REJECTS, REPORT)

_ROWS_A_TABLE = 2048


def fresh_speed(summary: Mapping[str, Any]) -> float | None:
    """Claims a second in the job that computed the whole run, if one job did."""
    stages = summary.get("stages", {}).values()
    if not stages or any(stage["rows_reused"] for stage in stages):
        return summary.get("claims_per_second")
    return summary["verdicts"] / max(summary["seconds"], 0.01)


def seconds_per_claim(summary: Mapping[str, Any]) -> dict[str, float]:
    """By stage, a worker's time for a claim that is computed. Empty if any is unknown."""
    timings = {name: timing(stage) for name, stage in summary.get("stages", {}).items()}
    if not all(rows for rows, _ in timings.values()):
        return {}
    return {name: seconds / rows for name, (rows, seconds) in timings.items()}


def timing(stage: Mapping[str, Any]) -> tuple[int, float]:
    """Rows and their seconds: of this job, or of the one that it reused if that computed more."""
    rows, seconds = stage.get("timed_before", (0, 0))
    return max((stage["rows_computed"], stage["seconds"]), (rows, seconds))


@dataclass(frozen=True)
class RunFolder:
    location: Location

    def __str__(self) -> str:
        return str(self.location)

    def __truediv__(self, name: str) -> Location:
        return self.location / name

    @classmethod
    def open(cls, where: str | Location) -> RunFolder:
        """An existing run, finished or not, to read."""
        location = Location.of(where)
        read_manifest(location, _KIND, RUN_FORMAT)
        return cls(location)

    @classmethod
    @contextmanager
    def claim(cls, where: str | Location) -> Iterator[RunFolder]:
        """A new or existing run, held against other jobs."""
        location = Location.of(where)
        claim_folder(location, _KIND, RUN_FORMAT)
        with locked(location):
            yield cls(location)

    @property
    def work(self) -> Location:
        return self / "work"

    @property
    def models(self) -> Location:
        return self / "models"

    @property
    def verdicts(self) -> Location:
        return self / "verdicts"

    @property
    def parents(self) -> Location:
        return self / "parents"

    @property
    def checked(self) -> RunFolder:
        """Within a calibration's: the run of its labelled claims."""
        return RunFolder(self / "checked")

    @property
    def is_finished(self) -> bool:
        return (self / SUMMARY).exists()

    def summary(self) -> dict[str, Any]:
        if not self.is_finished:
            raise InputError(f"{self} is unfinished; `dream status` tells how far it got")
        try:
            summary = (self / SUMMARY).read_json()
        except ValueError:
            raise InputError(f"{self / SUMMARY} is damaged; run the job again") from None
        check_format(summary.get("format"), RUN_FORMAT, self / SUMMARY)
        return redacted(upgrade.summary(summary))

    @property
    def last_summary(self) -> Location:
        """The summary of the last job that finished, even while another job is under way."""
        return self / SUMMARY if self.is_finished else self.work / "last-summary.json"

    def last_summary_values(self) -> dict[str, Any]:
        """Empty if no job has finished here, or if its summary is damaged."""
        try:
            return self.last_summary.read_json()
        except (FileNotFoundError, ValueError):
            return {}

    def reopen(self) -> None:
        """Mark the run as unfinished, before anything that it published changes."""
        (self / SUMMARY).move_to(self.work / "last-summary.json")

    def finish(self, summary: dict[str, Any]) -> None:
        """Write the summary, last of all. From here on the run counts as finished."""
        finished = datetime.now(UTC).isoformat(timespec="seconds")
        (self / SUMMARY).write_json(
            {"format": RUN_FORMAT, "dream": __version__, "finished": finished, **redacted(summary)}
        )
        (self.work / "last-summary.json").remove()

    def verdict_file(self, number: int) -> Location:
        return part_file(self.verdicts, number)

    def verdict_files(self) -> list[Location]:
        return _part_files(self.verdicts)

    def parent_files(self) -> list[Location]:
        return _part_files(self.parents)

    def verdict_tables(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """The published rows in the order of the input, with those of `columns` that they have."""
        return read_tables(self.verdict_files(), columns)

    def parent_tables(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Likewise, a row for each input row that was split into sentences."""
        return read_tables(self.parent_files(), columns)

    def remove_results(self) -> None:
        """Delete what an earlier job published or half wrote, and nothing else."""
        nearby = [*self.location.children(), *self.verdicts.children(), *self.parents.children()]
        partial = [file for file in nearby if file.path.match(f".*{PARTIAL_SUFFIX}")]
        published = [self / name for name in (SUMMARY, *RESULTS)]
        for file in (*published, *self.verdict_files(), *self.parent_files(), *partial):
            file.remove()
        if not self.parents.children():
            self.parents.remove()


def part_file(folder: Location, number: int) -> Location:
    return folder / f"part-{number:05d}.parquet"


def _part_files(folder: Location) -> list[Location]:
    return [
        file
        for file in folder.children()
        if file.name.startswith("part-") and file.name.endswith(".parquet")
    ]


def read_tables(
    files: Sequence[Location], columns: Sequence[str] | None = None, without: Sequence[str] = ()
) -> Iterator[pa.Table]:
    for file in files:
        with file.open() as stream:
            parquet = pq.ParquetFile(stream)
            names = [name for name in parquet.schema_arrow.names if name not in without]
            present = names if columns is None else [name for name in columns if name in names]
            more = [n for n in upgrade.TELLING_COLUMNS if n in names and n not in present]
            for batch in parquet.iter_batches(_ROWS_A_TABLE, None, present + more, False):
                yield upgrade.published(pa.Table.from_batches([batch])).drop_columns(more)
