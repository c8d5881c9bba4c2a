"""The shards and stages of the latest job in a `work` folder, and how far they got."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass

from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.store.shard import Shard, file_prefix

PLAN = "plan.json"


def shards_in(work: Location) -> list[Shard]:
    return [Shard(folder) for folder in (work / "shards").children()]


def shard_named(work: Location, name: str) -> Shard:
    return Shard(work / "shards" / name)


def pipeline_fingerprint(stages: dict[str, str]) -> str:
    return fingerprint(list(stages.items()))


@dataclass(frozen=True)
class Plan:
    # Each stage's fingerprint by its name, in the order in which they run.
    stages: dict[str, str]
    # Each shard's name and its number of healthy rows, in the order of the input.
    shards: list[tuple[str, int]]
    rejected_on_reading: int
    started: float

    def write(self, work: Location) -> None:
        (work / PLAN).write_json(asdict(self))

    @classmethod
    def read(cls, work: Location) -> Plan | None:
        file = work / PLAN
        return cls(**file.read_json()) if file.exists() else None

    @property
    def rows(self) -> int:
        return sum(rows for _, rows in self.shards)

    def rows_committed(self, work: Location) -> dict[str, int]:
        """For each stage, the rows of the shards in which it and all before it have a marker."""
        committed = Counter(dict.fromkeys(self.stages, 0))
        for name, rows in self.shards:
            stems = shard_named(work, name).marker_stems()
            for stage, code in self.stages.items():
                if not any(stem.startswith(file_prefix(stage, code)) for stem in stems):
                    break
                committed[stage] += rows
        return dict(committed)
