"""The contract between a step of the pipeline and whatever runs it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location


class RowsFailed(Exception):
    """For a stage that knows which rows failed, so that the others are not computed again."""

    def __init__(self, output: pa.Table, errors: Mapping[int, Exception]) -> None:
        super().__init__(*errors.values())
        self.output, self.errors = output, errors


class Stage(ABC):
    """Maps a table of claims to new columns, row for row.

    A stage is built on the driver and pickled to the workers, so building one, and importing its
    module, loads neither torch nor Java: that is `setup`'s work. A row's result may depend only on
    `identity` and on that row's values in the columns it `reads`; reuse rests on this.
    """

    name: str
    # The names of the columns that it is given, and the columns that it returns.
    reads: tuple[str, ...]
    writes: pa.Schema
    # Raise it with any change to the code that changes the output.
    version = 1
    # Whether the stage gains from a GPU.
    wants_gpu = False
    # Whether it loads nothing and takes well under a millisecond a row, so a GPU actor may run it.
    is_cheap = False

    @abstractmethod
    def identity(self) -> Mapping[str, Any]:
        """The settings and content digests that decide the output, as JSON values.

        Batch sizes, worker counts and the paths at which things lie do not belong here.
        """

    def setup(self) -> None:  # noqa: B027 - not every stage has something to load
        """Load models and open indexes. Called once in each process, before the first table."""

    @abstractmethod
    def __call__(self, table: pa.Table) -> pa.Table:
        """The columns in `writes` for a table that has the columns in `reads`.

        A further column `reject` may say what is wrong with a row, which then gets no verdict.
        """

    def locations(self) -> list[Location]:
        """The folders that a worker must be able to open."""
        return []

    def revisions(self) -> Mapping[str, str]:
        """The revision of each model that the stage runs, by the model's name."""
        return {}

    def notes(self) -> Mapping[str, Any]:
        """What else the summary should say about the stage, such as which parts were trained."""
        return {}

    def counters(self) -> Mapping[str, int]:
        """Running totals since `setup`, such as cache hits. The summary adds them up."""
        return {}

    @property
    def users_code(self) -> object | None:
        """The user's object that it wraps, if any. That may hold secrets, crash or hang."""
        return None

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.name, self.version, dict(self.identity()))
