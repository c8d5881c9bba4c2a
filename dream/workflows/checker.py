"""The pipeline in one process, with no Ray and no run folder."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import pyarrow as pa

from dream.config import Settings
from dream.engine.sharding import into_shards
from dream.formats.memory import claims_in_memory
from dream.isolation import call_isolating, healthy, with_output
from dream.location import Location
from dream.tables import REJECT
from dream.pipeline.intake import as_tables
from dream.workflows.models import resolve_settings
from dream.pipeline.steps import build_stages, evidence_source
from dream.pipeline.verdict_rows import extra_columns, verdict_rows, with_pages


class Checker:
    """Checks claims against `index`. Models load at the first claim and stay loaded.

    It is also a callable class for Ray Data's `map_batches`.
    """

    def __init__(
        self,
        index: str | PathLike[str] | Location | None,
        *,
        config: str | None = None,
        models: str | PathLike[str] | None = None,
        overrides: Mapping[str, Any] | Iterable[str] = (),
        settings: Settings | None = None,
    ) -> None:
        self.settings = resolve_settings(settings or config, models, overrides)
        self.stages = build_stages(self.settings, evidence_source(index, self.settings))
        self._is_ready = False

    def check(self, claims: Any) -> list[dict[str, Any]]:
        """A result for each of `claims`: texts, dictionaries, or a pandas or Arrow table.

        A result has the columns of a run's verdicts, and `reject`: why it has no verdict, or None.
        """
        return self(claims).to_pylist()

    def __call__(self, claims: Any) -> pa.Table:
        """Like `check`, as an Arrow table."""
        extra = extra_columns()
        tables = list(as_tables(claims_in_memory(claims, self.settings.claims), extra))
        results = []
        for table in into_shards(tables, self.settings.engine.shard_size):
            table = with_pages(self._run_stages(table))
            published = verdict_rows(table, extra)
            published = published.append_column(REJECT, pa.nulls(len(published), pa.string()))
            rows = with_output(table.select(["id", REJECT]), published.drop_columns("id"))
            results.append(rows)
        return pa.concat_tables(results) if results else pa.table({})

    def _run_stages(self, table: pa.Table) -> pa.Table:
        if not self._is_ready:
            for stage in self.stages:
                stage.setup()
            self._is_ready = True
        for stage in self.stages:
            table = with_output(table, call_isolating(stage, healthy(table).select(stage.reads)))
        return table
