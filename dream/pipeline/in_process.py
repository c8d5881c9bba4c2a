"""Runs stages in this process, with no Ray and no run folder."""

from collections.abc import Sequence

import pyarrow as pa

from dream.config import Settings
from dream.errors import DreamError
from dream.isolation import call_isolating, healthy, with_output, with_reject_column
from dream.pipeline.intake import ClaimRows, as_tables
from dream.pipeline.own_stages import OwnStage
from dream.pipeline.verdict_rows import VerdictRows
from dream.runtime.loading import without_collecting
from dream.stage import Stage
from dream.tables import EVIDENCE, GRAPH, PROBABILITY_COLUMNS, REJECT
from dream.verification.passage import Row
from dream.verification.stages import Verify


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
            self._run(table, stages).drop_columns("given_evidence")
            for table in as_tables(claims.rows, stages, shape.observe)
        ]
        results = [
            shape.parents(table)
            if parents
            else shape.published(table).append_column(REJECT, table[REJECT])
            for table in shape.completed(tables)
        ]
        return pa.concat_tables(results) if results else pa.table({})

    @property
    def has_stances(self) -> bool:
        """A user's judge is asked no more than the job needs: it may charge for each row."""
        judging = [self.stages.get(name) for name in ("parse", "graph", "verify", "calibrate")]
        return all(judging[1:]) and not any(isinstance(stage, OwnStage) for stage in judging)

    def stances(self, statements: Sequence[str], sentences: Sequence[Row]) -> list[list[float]]:
        """The probabilities that each statement would get if its sentence were all the evidence."""
        verify = self.stages["verify"]
        assert isinstance(verify, Verify)
        evidence = pa.array([[sentence] for sentence in sentences], EVIDENCE)
        no_graphs = pa.nulls(len(evidence), GRAPH)
        table = pa.table(
            {"claim": statements, "statement": statements, "evidence": evidence, "graph": no_graphs}
        )
        names = ["predicates", "parse", "graph"] * verify.judge.needs_structure
        stages = map(self.stages.get, [*names, "verify", "calibrate"])
        table = self._run(with_reject_column(table), list(filter(None, stages)))
        if reasons := table[REJECT].drop_null().to_pylist():
            raise DreamError(reasons[0])
        return [list(row.values()) for row in table.select(PROBABILITY_COLUMNS).to_pylist()]

    def _run(self, table: pa.Table, stages: Sequence[Stage]) -> pa.Table:
        for stage in stages:
            rows = healthy(table).select(stage.reads)
            if len(rows) and stage.name not in self._ready:
                with without_collecting():
                    stage.setup()
                self._ready.add(stage.name)
            table = with_output(table, call_isolating(stage, rows))
        return table
