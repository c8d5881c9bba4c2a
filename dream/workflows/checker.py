"""The pipeline in one process, with no Ray and no run folder."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import Any

import pyarrow as pa

from dream.config import Settings, with_overrides
from dream.errors import InputError
from dream.formats.cells import given_passages
from dream.formats.claim import GivenPassage
from dream.formats.columns import Role
from dream.formats.conversations import CONVERSATION_NAMES
from dream.pipeline.in_process import InProcess
from dream.pipeline.intake import ClaimRows
from dream.pipeline.steps import (
    Indexes,
    NoSource,
    Own,
    build_stages,
    evidence_source,
    with_indexes,
    with_kind,
)
from dream.stage import Stage
from dream.workflows.models import Judges, resolve_settings, with_judges

EVIDENCE_NAMES = (
    *("evidence", "passages", "documents", "document", "doc", "sources", "retrieved_contexts"),
    *("contexts", "context", *CONVERSATION_NAMES),
)


class Checker:
    """Checks claims against `index` or a list of them, or else against the evidence they bring.

    Models load at the first claim and stay loaded. It is also a callable class for Ray Data's
    `map_batches`.
    """

    def __init__(
        self,
        index: Indexes = None,
        *,
        config: str | None = None,
        models: str | PathLike[str] | None = None,
        overrides: Mapping[str, Any] | Iterable[str] = (),
        settings: Settings | None = None,
        stages: Iterable[Stage] = (),
        judge: Judges = None,
    ) -> None:
        settings = resolve_settings(settings or config, models, overrides)
        settings, judges = with_judges(settings, judge)
        own: Own = [*stages, *judges]
        first, settings = with_indexes(index, settings)
        self._finds_column = False
        try:
            first = evidence_source(first, settings, own)
            self.settings = with_kind(settings, first)
            self.stages = build_stages(self.settings, first, own=own)
        except NoSource:
            if first is not None:
                raise
            self._finds_column = True
            self.settings = with_kind(_with_column(settings, EVIDENCE_NAMES[0]), None)
            self.stages = build_stages(self.settings, None, own=own)
        self.runner = InProcess(self.stages, settings.engine)

    def check(self, claims: Any, against: Any = None) -> list[dict[str, Any]]:
        """A result for each of `claims`: texts, dictionaries, or a pandas or Arrow table.

        A result has the columns of a run's verdicts, and `reject`: why it has no verdict, or None.
        With `claims.split`, there is one for each sentence. `against` is evidence for them all: a
        text, a list of passages, or a record.
        """
        return self.runner.check(
            self._rows(claims, against, self.settings), self.settings
        ).to_pylist()

    def check_answers(self, claims: Any, against: Any = None) -> list[dict[str, Any]]:
        """Like `check`, sentence by sentence, with a result a row as in a run's `parents`."""
        settings = with_overrides(self.settings, {"claims.split": "sentences"})
        rows = self._rows(claims, against, settings)
        return self.runner.check(rows, settings, parents=True).to_pylist()

    def __call__(self, claims: Any) -> pa.Table:
        """Like `check`, as an Arrow table."""
        return self.runner.check(self._rows(claims, None, self.settings), self.settings)

    def _rows(self, claims: Any, against: Any, settings: Settings) -> ClaimRows:
        if against is None:
            if self._finds_column:
                claims = list(claims) if isinstance(claims, Iterator) else claims
                settings = _with_column(settings, _evidence_column(claims))
            return ClaimRows.in_memory(claims, settings)
        if not settings.claims.evidence_column:
            raise InputError(
                "this checker finds its own evidence; make one with no index for `against`"
            )
        is_read = isinstance(against, tuple) and all(isinstance(p, GivenPassage) for p in against)
        if (passages := against if is_read else given_passages(against)) is None:
            raise InputError("`against` is neither a text, a list of passages nor a record")
        return ClaimRows.in_memory(claims, _with_column(settings, None)).against(passages)


def _with_column(settings: Settings, name: str | None) -> Settings:
    not_context = {"claims.context_column": ""} if name == "context" else {}
    return with_overrides(settings, {"claims.evidence_column": name, **not_context})


def _evidence_column(claims: Any) -> str:
    if isinstance(claims, list | tuple):
        if not claims:
            return EVIDENCE_NAMES[0]
        names = {str(key) for row in claims if isinstance(row, Mapping) for key in row}
    else:
        names = set(getattr(claims, "column_names", None) or getattr(claims, "keys", tuple)())
    if not (found := Role(EVIDENCE_NAMES, "").find(sorted(map(str, names)))):
        raise InputError(
            "the claims bring no evidence: give each a key `evidence`, pass `against=`, or make "
            "the checker with an index"
        )
    return found
