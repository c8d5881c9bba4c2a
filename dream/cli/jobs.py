"""`dream run`, `backfill`, `report` and `parse`."""

from dream.cli.printing import print_table, say
from dream.cli.results import print_results
from dream.config import Settings
from dream.errors import InputError
from dream.formats.export import parents_file
from dream.runtime.places import lasting
from dream.store.run import RunFolder
from dream.workflows import backfill as workflow
from dream.workflows.full_pipeline import full_pipeline
from dream.workflows.parse import parse_file
from dream.workflows.review.report import rewrite_report


def run(out: str | None, settings: Settings) -> None:
    print_results(full_pipeline(settings, out), settings)


def backfill(
    claims: str,
    index: str | None,
    out: str,
    reuse: list[str],
    sample: int | None,
    fail_above: float | None,
    until: str,
    export: str | None,
    settings: Settings,
) -> None:
    if fail_above is not None and until != "verify":
        raise InputError("--fail-above needs verdicts, so it cannot be used with --until")
    summary = workflow.backfill(
        claims, index, out, settings, reuse=reuse, until=until, export_to=export, sample=sample
    )
    files = [lasting(export)] if export else []
    files += [parents_file(file) for file in files if "parents" in summary]
    print_results(RunFolder(lasting(out)), settings, [("Export", f) for f in dict.fromkeys(files)])
    if fail_above is not None:
        workflow.require_passing(summary, fail_above)


def report(
    folder: str,
    where: str | None,
    ids: list[str],
    out: str | None,
    stances: int | None,
    settings: Settings,
) -> None:
    say(rewrite_report(folder, settings, where=where, ids=ids, out=out, most_stances=stances))


def parse(sentences: str, out: str, settings: Settings) -> None:
    count = parse_file(sentences, file := lasting(out), settings)
    print_table([("sentences", f"{count:,}"), ("engine", settings.srl.engine), ("roles", file)])
