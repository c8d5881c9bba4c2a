"""Checks a file of claims and publishes the verdicts."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from dream.config import Settings, with_overrides
from dream.engine.runner import Outcome, planned_stages
from dream.errors import InputError
from dream.formats.claim import Claim, Reject
from dream.formats.claims import read_claims
from dream.formats.export import check_export_path, export
from dream.location import Location
from dream.runtime.places import lasting
from dream.stage import Stage
from dream.store.models import write_models
from dream.store.run import RunFolder, fresh_speed
from dream.pipeline.intake import as_tables
from dream.pipeline.steps import build_stages, evidence_source
from dream.workflows.publish import publish
from dream.workflows.review.report import write_report
from dream.workflows.track import track
from dream.pipeline.verdict_rows import extra_columns, with_paragraph_verdicts


@dataclass(frozen=True)
class ClaimRows:
    """Claims to check, and what to call them in messages and in the summary."""

    name: str
    rows: Iterable[Claim | Reject]

    @classmethod
    def of_file(cls, source: str, settings: Settings) -> "ClaimRows":
        """Reads the first row at once, so that a wrong name or column shows before any work."""
        rows = read_claims(source, settings.claims)
        return cls(source, chain(list(islice(rows, 1)), rows))


def backfill(
    claims: str | ClaimRows,
    index: str | Location | None,
    out: str | Location,
    settings: Settings,
    *,
    reuse: Sequence[str | Location] = (),
    until: str = "verify",
    export_to: str | Location | None = None,
) -> dict[str, Any]:
    """Check `claims` into the run folder `out`, resuming it if need be. Returns the summary."""
    index = evidence_source(index, settings)
    if export_to is not None:
        if until != "verify":
            raise InputError("--export needs verdicts, so it cannot be used with --until")
        check_export_path(export_to := lasting(export_to))
    if isinstance(claims, str):
        if export_to == Location.of(claims):
            raise InputError(f"--export would overwrite the claims in {claims}; name another file")
        claims = ClaimRows.of_file(claims, settings)
    earlier = [RunFolder.open(folder) for folder in reuse]
    settings = with_overrides(settings, {"data.index": index and str(index)})
    stages = build_stages(settings, index, until)
    with RunFolder.claim(lasting(out)) as run:
        run_backfill(run, claims, stages, settings, earlier)
        if export_to is not None:
            export(run.verdict_tables(), export_to)
        track(run, settings.tracking)
        return run.summary()


def run_backfill(
    run: RunFolder,
    claims: ClaimRows,
    stages: Sequence[Stage],
    settings: Settings,
    reuse: Sequence[RunFolder] = (),
) -> None:
    summary = check_into(run, claims, stages, settings, reuse)
    write_models(run.models, settings)
    write_report(run, summary, settings)
    run.finish(summary)


def check_into(
    run: RunFolder,
    claims: ClaimRows,
    stages: Sequence[Stage],
    settings: Settings,
    reuse: Sequence[RunFolder] = (),
) -> dict[str, Any]:
    """Compute and publish all but the summary, which is returned.

    What the folder published before stays untouched until the new input has been found usable.
    """
    started = time.monotonic()
    split = settings.claims.split == "sentences"
    extra = extra_columns(split=split)
    with planned_stages(
        stages,
        as_tables(claims.rows, extra),
        run.work,
        settings.engine,
        reuse=[earlier.work for earlier in reuse],
    ) as outcome:
        if not outcome.rows:
            raise InputError(f"{claims.name} holds no claims")
        earlier_speed = _earlier_speed(run, outcome.fingerprint)
        run.reopen()
        outcome.compute()
        tables = outcome.tables()
        if split and "verdict" in stages[-1].writes.names:
            tables = with_paragraph_verdicts(tables)
        results = publish(run, tables, extra, outcome.rows)
        outcome.remove_other_shards()
    summary = {
        **results,
        "input": claims.name,
        "seconds": round(time.monotonic() - started, 2),
        "stages": _stage_summaries(stages, outcome),
        "models": {name: revision for s in stages for name, revision in s.revisions().items()},
        "settings": settings.model_dump(mode="json"),
        "data_fingerprint": outcome.data_fingerprint,
        "fingerprint": outcome.fingerprint,
    }
    return summary | {"claims_per_second": fresh_speed(summary) or earlier_speed}


def _earlier_speed(run: RunFolder, fingerprint: str) -> float | None:
    """That of the job which computed these same results, so that a rerun does not erase it."""
    try:
        summary = run.summary()
    except InputError:
        return None
    return fresh_speed(summary) if summary.get("fingerprint") == fingerprint else None


def _stage_summaries(stages: Sequence[Stage], outcome: Outcome) -> dict[str, Any]:
    summaries = {}
    for stage in stages:
        totals = outcome.stages[stage.name]
        summaries[stage.name] = summary = {
            "seconds": round(totals.seconds, 3),
            "rows_computed": totals.rows_computed,
            "rows_reused": totals.rows_reused,
            "fingerprint": stage.fingerprint,
            **totals.counters,
            **stage.notes(),
        }
        if lookups := totals.counters["cache_hits"] + totals.counters["cache_misses"]:
            summary["cache_hit_rate"] = totals.counters["cache_hits"] / lookups
    return summaries
