"""Checks a file of claims and publishes the verdicts."""

import pickle
import time
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any

from dream.config import Settings, with_overrides
from dream.engine.runner import Outcome, planned_stages
from dream.errors import InputError, TooManyFailures
from dream.evaluation.shares import FAILURES, failing_share, has_verdicts, row_counts
from dream.formats.claims import with_own_evidence
from dream.formats.export import check_export_path, export, parents_file
from dream.pipeline.intake import ClaimRows, as_tables
from dream.pipeline.own_stages import OwnStage
from dream.pipeline.steps import Own, build_stages, evidence_source, with_kind
from dream.pipeline.verdict_rows import VerdictRows
from dream.report import stances
from dream.retrieval.generation import Generation
from dream.retrieval.sources import places
from dream.runtime.location import Location
from dream.runtime.places import lasting
from dream.runtime.progress import announce
from dream.stage import Stage
from dream.store.replaced import replaced_runs
from dream.store.run import RunFolder, fresh_speed, timing
from dream.verdicts.ladder import Ladder, rung_counts
from dream.workflows.estimate import as_in_a_large_job, estimate, sampled
from dream.workflows.outputs import output_file, searched
from dream.workflows.publish import publish
from dream.workflows.recheck import as_before, claims_of, run_named
from dream.workflows.review.diff import Diff
from dream.workflows.review.report import write_report
from dream.workflows.runs import Run, open_run


def backfill(
    claims: Any,
    index: str | Location | None,
    out: str | Location,
    settings: Settings,
    *,
    reuse: Sequence[str | Location] = (),
    sample: int | None = None,
    until: str = "verify",
    export_to: str | Location | None = None,
    own: Own = (),
) -> dict[str, Any]:
    """Check `claims` into the run folder `out`, resuming it if need be. Returns the summary."""
    if before := isinstance(claims, str | PathLike) and run_named(str(claims)):
        index, settings = as_before(before, index, settings)
        claims = claims_of(before, settings)
    elif isinstance(claims, str | PathLike) and index is None:
        settings = with_own_evidence(str(claims), settings)
    index, out = evidence_source(index, settings, own), lasting(out)
    claims = claims if isinstance(claims, ClaimRows) else ClaimRows.of(claims, settings)
    reads, is_split = [claims.source, settings.trust.table], settings.claims.split != "none"
    more = [str(Location.of(place)) for place in settings.data.more_indexes]
    earlier = [RunFolder.open(folder) for folder in reuse]
    settings = with_overrides(
        settings, {"data": {"index": index and str(index), "more_indexes": more}}
    )
    if export_to is not None:
        if until != "verify":
            raise InputError("--export needs verdicts, so it cannot be used with --until")
        check_export_path(export_to := lasting(export_to))
        for file in (export_to, *[parents_file(export_to)] * is_split):
            output_file(file, "--export", reads, searched(settings), out)
    stages = build_stages(settings, index, until, own)
    pickle.dumps(stages)  # or a user's stage or judge says why not
    if sample is not None:
        claims, whole = sampled(claims, sample)
        settings = as_in_a_large_job(settings, claims)
    with open_run(out, settings, reads=reads, checks=True) as run:
        check_into(run, claims, stages, earlier)
        if sample is not None:
            run.summary["estimate"] = estimate(run.folder, run.summary, whole)
    if export_to is not None:
        parents = run.folder.parent_tables() if is_split else None
        export(run.folder.verdict_tables(), export_to, parents)
    return run.folder.summary()


def require_passing(summary: Mapping[str, Any], most: float) -> None:
    if summary["failing_share"] > most:
        counts = row_counts(summary)
        kinds = ", ".join(f"{counts[kind]:,} {kind}" for kind in FAILURES if counts[kind])
        raise TooManyFailures(
            f"{summary['failing_share']:.2%} of {counts.total():,} rows fail ({kinds}), which is "
            f"above {100 * most:g}%. The results are published"
        )


def check_into(
    run: Run,
    claims: ClaimRows,
    stages: Sequence[Stage],
    reuse: Sequence[RunFolder] = (),
    report: bool = True,
) -> None:
    """Compute and publish the verdicts, and tell the run's summary about them.

    What the folder published before stays untouched until the new input has been found usable.
    """
    started, folder, settings = time.monotonic(), run.folder, run.settings
    index = Location.of(settings.data.index) if settings.data.index else None
    indexes = [_described(place) for place in places(settings, index)] if index else []
    shape = VerdictRows(stages, settings)
    reuse = (*reuse, *(earlier.checked for earlier in reuse), *replaced_runs(folder))
    with planned_stages(
        stages,
        as_tables(claims.rows, stages, shape.observe),
        folder.work,
        settings.engine,
        reuse=[earlier.work for earlier in reuse],
    ) as outcome:
        if not outcome.rows:
            raise InputError(f"{claims.name} holds no claims")
        earlier_speed = _earlier_speed(folder, outcome.fingerprint)
        ours = [stage.name for stage in stages if not isinstance(stage, OwnStage)]
        announce("plan", stages=ours, rows=outcome.rows)
        folder.reopen()
        outcome.compute()
        results = publish(folder, outcome.tables(), shape, outcome.rows)
        results |= {
            "input": claims.name,
            "indexes": indexes,
            "claim_kind": with_kind(settings, index).claims.kind,
            "seconds": round(time.monotonic() - started, 2),
        }
        summary = _summary(run, results, stages, outcome, reuse)
        run.summary |= summary | {"claims_per_second": fresh_speed(summary) or earlier_speed}
        if report:
            ask = partial(outcome.with_stages, stances.ask, ("verify", "calibrate"))
            write_report(folder, run.summary, settings, ask=ask)


def _summary(
    run: Run,
    results: Mapping[str, Any],
    stages: Sequence[Stage],
    outcome: Outcome,
    reuse: Sequence[RunFolder],
) -> dict[str, Any]:
    summary = {
        **results,
        **outcome.notes,
        "stages": _stage_summaries(stages, outcome, reuse),
        "models": {name: revision for s in stages for name, revision in s.revisions().items()},
        "settings": run.settings.model_dump(mode="json"),
        "data_fingerprint": outcome.data_fingerprint,
        "fingerprint": outcome.fingerprint,
    }
    if has_verdicts(results):
        summary["failing_share"] = failing_share(row_counts(results))
        summary |= _flipped(run)
    if judges := [stage.judge for stage in stages if isinstance(stage, Ladder)]:
        summary["ladder"] = rung_counts(judges, run.folder.verdict_tables(["rungs", "judged_by"]))
    return summary


def _described(index: Location) -> dict[str, Any]:
    current = Generation.open(index)
    return {"path": str(index), "generation": current.number, "identity": current.identity}


def _flipped(run: Run) -> dict[str, Any]:
    """What a rerun has done to the verdicts that the folder held."""
    if not (run.earlier and has_verdicts(run.earlier.last_summary_values())):
        return {}
    diff = Diff(run.earlier, run.folder)
    found = {"verdicts": diff.flipped, "of": diff.compared, "earlier": str(run.earlier)}
    return {"flipped": found} if diff.flipped else {}


def _earlier_speed(run: RunFolder, fingerprint: str) -> float | None:
    """That of the job which computed these same results, so that a rerun does not erase it."""
    summary = run.last_summary_values()
    return fresh_speed(summary) if summary.get("fingerprint") == fingerprint else None


def _stage_summaries(
    stages: Sequence[Stage], outcome: Outcome, reuse: Sequence[RunFolder]
) -> dict[str, Any]:
    summaries = {}
    before = [s for run in reuse for s in run.last_summary_values().get("stages", {}).values()]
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
        same = [timing(each) for each in before if each["fingerprint"] == stage.fingerprint]
        if same and totals.rows_reused:
            summary["timed_before"] = max(same)
        if lookups := totals.counters["cache_hits"] + totals.counters["cache_misses"]:
            summary["cache_hit_rate"] = totals.counters["cache_hits"] / lookups
    for name in summaries:
        if name.partition("-")[0] == "verify":
            fitted = summaries.get(name.replace("verify", "calibrate"), {})
            summaries[name]["calibrated_on"] = fitted.get("calibrated_on")
    return summaries
