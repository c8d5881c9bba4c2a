"""The table that a run ends with."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dream.cli.printing import metric_rows, print_table, with_interval
from dream.config import Settings
from dream.runtime.progress import duration
from dream.runtime.redaction import redacted
from dream.store.run import PREDICTIONS, REJECTS, REPORT, SUBMISSION, SUMMARY, RunFolder
from dream.tracking.client import is_server, tracking_uri
from dream.workflows.estimate import CORES_A_MACHINE, PAID
from dream.workflows.track import receipt

Row = tuple[str, object]


def print_results(run: RunFolder, settings: Settings, more_places: Sequence[Row] = ()) -> None:
    summary = run.summary()
    places = [*_places(run, summary, settings), *more_places]
    print_table([(), *_results(run, summary), (), *_estimate(summary), *places])


def _results(run: RunFolder, summary: Mapping[str, Any]) -> Iterator[Row]:
    is_split = summary["settings"]["claims"]["split"] == "sentences"
    yield "Sentences" if is_split else "Claims", f"{summary['claims']:,}"
    if "verify" in summary["stages"]:
        for verdict, count in summary["verdict_counts"].items():
            yield f"  {verdict}", f"{count:,}"
    yield "  rejected", f"{summary['rejects']:,}"
    if parents := summary.get("parents"):
        yield "Whole rows", f"{parents['count']:,}"
        for verdict, count in parents["verdict_counts"].items():
            yield f"  {verdict}", f"{count:,}"
    if flipped := summary.get("flipped"):
        listing = shlex.join(["dream", "diff", flipped["earlier"], str(run)])
        yield "Flipped", f"{flipped['verdicts']:,} of {flipped['of']:,} verdicts: {listing}"
    if flags := summary["flag_counts"]:
        yield "Flags", ", ".join(f"{flag} {count:,}" for flag, count in flags.items())
    if not is_split and 0 < summary.get("labelled", 0) < summary["claims"]:
        yield "Scored", f"the {summary['labelled']:,} claims with a readable label"
    yield from metric_rows(summary.get("metrics", {}))
    for label, scores in summary.get("by_label", {}).items():
        precision = (
            "never given" if scores["precision"] is None else f"precision {scores['precision']:.1%}"
        )
        yield (
            f"  labelled {label}",
            f"recall {scores['recall']:.1%} of {scores['count']:,}, {precision}",
        )
    for threshold in summary.get("confidence", {}).get("thresholds", []):
        if threshold["confidence"] is not None:
            yield (
                f"{threshold['accuracy']:.0%} right",
                f"at confidence {threshold['confidence']:.2f} or more, which is "
                f"{threshold['coverage']:.0%} of verdicts",
            )
    if kind := summary.get("claim_kind"):
        yield "Kind of claims", f"{'FEVER' if kind == 'fever' else 'not FEVER'} (claims.kind)"
    if verify := summary["stages"].get("verify"):
        yield from _judges(summary)
        yield "Verifier's trained parts", ", ".join(verify.get("trained_parts", [])) or "none"
        if reason := verify.get("word_head_left_out"):
            yield "Word head", f"left out: {reason}"
    if (hit_rate := summary["stages"].get("parse", {}).get("cache_hit_rate")) is not None:
        yield "Parses shared", f"{hit_rate:.0%}"
    last = verify or list(summary["stages"].values())[-1]
    reused = f", {last['rows_reused']:,} results reused" if last["rows_reused"] else ""
    yield "Time", duration(summary.get("total_seconds", summary["seconds"])) + reused


def _judges(summary: Mapping[str, Any]) -> Iterator[Row]:
    for number, rung in enumerate(summary.get("ladder") or [None], 1):
        verify = summary["stages"][f"verify-{number}".removesuffix("-1")]
        if rung:
            share = rung["asked"] / max(summary["verdicts"], 1)
            counts = f"read {rung['asked']:,} ({share:.0%}), decided {rung['decided']:,}"
            yield f"Judge {number}", f"{rung['judge']}: {counts}"
        else:
            yield "Judge", verify.get("judge", "a stage of your own")
        for counter in filter(verify.__contains__, PAID):
            yield f"  {counter.replace('_', ' ')}", f"{verify[counter]:,}"
        if not summary.get("metrics"):
            yield "  calibrated on", verify.get("calibrated_on") or "nothing"


def _estimate(summary: Mapping[str, Any]) -> Iterator[Row]:
    if not (whole := summary.get("estimate")):
        return
    sentences = f", {whole['claims']:,} sentences" * (whole["claims"] != whole["rows"])
    yield "Estimate for the whole input", f"{whole['rows']:,} rows{sentences}"
    for verdict, share in whole["shares"].items():
        yield f"  {verdict}", with_interval(tuple(share.values()))
    yield "  Core-hours", f"{whole['core_hours']:,.3f}, start-up apart"
    if whole["gpu_hours"]:
        yield "  GPU-hours", f"{whole['gpu_hours']:,.3f} at most"
    yield "  Memory", f"{whole['worker_memory_bytes'] / 1e9:.1f} GB a worker"
    yield "  Disk", f"{whole['disk_bytes'] / 1e6:,.0f} MB"
    for name, count in whole.get("asked", {}).items():
        yield f"  Read by {name}", f"{count:,}"
    for name in filter(whole.get, PAID):
        yield f"  Judge's {name.replace('_', ' ')}", f"{whole[name]:,}"
    needed = (f"{count:,} for {hours} h" for hours, count in whole["machines"].items())
    yield f"  Machines of {CORES_A_MACHINE} cores", ", ".join(needed)
    yield "", ""


def _places(run: RunFolder, summary: Mapping[str, Any], settings: Settings) -> Iterator[Row]:
    yield "Verdicts", run.verdicts
    if "parents" in summary:
        yield "A row for each input row", run.parents
    for title, name in (
        ("Report", REPORT),
        ("Predictions", PREDICTIONS),
        ("Submission", SUBMISSION),
    ):
        if (run / name).exists():
            yield title, run / name
    if summary["rejects"]:
        yield "Rejects", run / REJECTS
    yield "Summary", run / SUMMARY
    logged = receipt(run, settings.tracking) or {}
    if summary.get("training"):
        yield "Models", " or ".join(f"--models {ref}" for ref in (run, logged.get("model")) if ref)
    if logged:
        uri = tracking_uri(settings.tracking)
        where = f" at {redacted(uri)}" if is_server(uri) else "; open it with `dream ui`"
        yield "MLflow", f"run {logged['run_id']}{where}"
