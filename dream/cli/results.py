"""The table that a run ends with."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dream.cli.printing import metric_rows, print_table
from dream.config import Settings
from dream.runtime.progress import duration
from dream.runtime.redaction import redacted
from dream.store.run import PREDICTIONS, REJECTS, REPORT, SUBMISSION, SUMMARY, RunFolder
from dream.tracking.client import is_server, tracking_uri
from dream.workflows.track import receipt

Row = tuple[str, object]


def print_results(run: RunFolder, settings: Settings, more_places: Sequence[Row] = ()) -> None:
    summary = run.summary()
    print()
    print_table([*_results(summary), (), *_places(run, summary, settings), *more_places])


def _results(summary: Mapping[str, Any]) -> Iterator[Row]:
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
        if judge := verify.get("judge"):
            yield "Judge", judge
        for counter in ("calls", "input_tokens", "output_tokens"):
            if counter in verify:
                yield f"  {counter.replace('_', ' ')}", f"{verify[counter]:,}"
        yield "Verifier's trained parts", ", ".join(verify.get("trained_parts", [])) or "none"
        if reason := verify.get("word_head_left_out"):
            yield "Word head", f"left out: {reason}"
        if not summary.get("metrics"):
            yield "Confidence calibrated on", verify.get("calibrated_on") or "nothing"
    if (hit_rate := summary["stages"].get("parse", {}).get("cache_hit_rate")) is not None:
        yield "Parses shared", f"{hit_rate:.0%}"
    last = verify or list(summary["stages"].values())[-1]
    reused = f", {last['rows_reused']:,} results reused" if last["rows_reused"] else ""
    yield "Time", duration(summary.get("total_seconds", summary["seconds"])) + reused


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
