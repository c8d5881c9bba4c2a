"""The pipeline in one process, with no Ray and no run folder."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import pyarrow as pa

from dream.config import Settings
from dream.location import Location
from dream.pipeline.in_process import InProcess
from dream.pipeline.intake import ClaimRows
from dream.pipeline.steps import build_stages, evidence_source, with_kind
from dream.stage import Stage
from dream.workflows.models import resolve_settings


class Checker:
    """Checks claims against `index`. Models load at the first claim and stay loaded.

    It is also a callable class for Ray Data's `map_batches`.
    """

    def __init__(
        self,
        index: str | PathLike[str] | Location | None = None,
        *,
        config: str | None = None,
        models: str | PathLike[str] | None = None,
        overrides: Mapping[str, Any] | Iterable[str] = (),
        settings: Settings | None = None,
        stages: Iterable[Stage] = (),
    ) -> None:
        settings, own = resolve_settings(settings or config, models, overrides), list(stages)
        index = evidence_source(index, settings, own)
        self.settings = with_kind(settings, index)
        self.stages = build_stages(self.settings, index, own=own)
        self.runner = InProcess(self.stages)

    def check(self, claims: Any) -> list[dict[str, Any]]:
        """A result for each of `claims`: texts, dictionaries, or a pandas or Arrow table.

        A result has the columns of a run's verdicts, and `reject`: why it has no verdict, or None.
        With `claims.split`, there is one for each sentence.
        """
        return self(claims).to_pylist()

    def __call__(self, claims: Any) -> pa.Table:
        """Like `check`, as an Arrow table."""
        return self.runner.check(ClaimRows.in_memory(claims, self.settings), self.settings)
