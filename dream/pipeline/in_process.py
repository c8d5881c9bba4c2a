"""Runs stages in this process, with no Ray and no run folder."""

from collections.abc import Sequence

import pyarrow as pa

from dream.config import Settings
from dream.pipeline.intake import ClaimRows, as_tables
from dream.pipeline.isolation import call_isolating, healthy, with_output
from dream.pipeline.verdict_rows import VerdictRows
from dream.runtime.loading import without_collecting
from dream.stage import Stage
from dream.tables import REJECT


class InProcess:
    """A stage is set up when it first has a row, and stays so."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self.stages = {stage.name: stage for stage in stages}
        self._ready: set[str] = set()

    def check(self, claims: ClaimRows, settings: Settings, *, parents: bool = False) -> pa.Table:
        """The published rows or their `parents`, rejected ones among them, and `reject`."""
        stages = list(self.stages.values())
        shape = VerdictRows(stages, settings, with_rejects=True)
        # All rows are seen before any is published. Their evidence need not wait that long.
        tables = [
            self.run(table, stages).drop_columns("given_evidence")
            for table in as_tables(claims.rows, stages, shape.observe)
        ]
        results = [
            shape.parents(table)
            if parents
            else shape.published(table).append_column(REJECT, table[REJECT])
            for table in shape.completed(tables)
        ]
        return pa.concat_tables(results) if results else pa.table({})

    def run(self, table: pa.Table, stages: Sequence[Stage]) -> pa.Table:
        for stage in stages:
            rows = healthy(table).select(stage.reads)
            if len(rows) and stage.name not in self._ready:
                with without_collecting():
                    stage.setup()
                self._ready.add(stage.name)
            table = with_output(table, call_isolating(stage, rows))
        return table
