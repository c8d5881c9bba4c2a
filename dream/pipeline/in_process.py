"""Runs stages in this process, with no Ray and no run folder."""

from collections.abc import Sequence

import pyarrow as pa

from dream.config import Settings
from dream.errors import Outage
from dream.pipeline.intake import GIVEN_COLUMNS, ClaimRows, as_tables
from dream.pipeline.isolation import healthy, with_output
from dream.pipeline.retrying import Work
from dream.pipeline.stage_runner import StageRunner
from dream.pipeline.verdict_rows import VerdictRows
from dream.stage import Stage
from dream.tables import REJECT


class InProcess(StageRunner):
    def check(self, claims: ClaimRows, settings: Settings, *, parents: bool = False) -> pa.Table:
        """The published rows or their `parents`, rejected ones among them, and `reject`."""
        stages = list(self.stages.values())
        shape = VerdictRows(stages, settings, with_rejects=True)
        # All rows are seen before any is published. Their evidence need not wait that long.
        tables = [
            self.run(table, stages).drop_columns(GIVEN_COLUMNS)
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
            # With no job to fail, a reason beside each row serves the caller best.
            computed = self.compute(
                stage, Work(healthy(table).select(stage.reads), blames_rows=True)
            )
            if computed.outage:
                raise Outage(computed.outage)
            table = with_output(table, computed.output)
        return table
