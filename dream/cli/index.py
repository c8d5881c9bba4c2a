"""`dream index`: build or update the index of a corpus."""

import itertools
import json
import re

from dream.cli.printing import print_table, printable
from dream.config import Settings
from dream.errors import InputError
from dream.retrieval.generation import Generation
from dream.runtime.location import Location
from dream.runtime.places import lasting
from dream.runtime.progress import duration
from dream.workflows.index import IndexSummary, build_index, restore_index

_REASONS_SHOWN = 5


def index(
    corpus: str, index: str | None, update: bool, replace: bool, restore: bool, settings: Settings
) -> None:
    if not (corpus or (restore and index)):
        raise InputError("name a CORPUS to index, or an --index to --restore")
    place = lasting(index or default_folder(corpus))
    if restore:
        _print(place, restore_index(place, settings))
    else:
        print_summary(build_index(corpus, place, settings, update, replace=replace))


def default_folder(corpus: str) -> str:
    name = Location.of(re.split(r"[*?\[]", corpus)[0] or ".").name
    return f"indexes/{name.lstrip('.').partition('.')[0] or 'corpus'}"


def print_summary(summary: IndexSummary) -> None:
    rows = []
    if changes := summary.changes:
        counts = (f"{count:,} {kind}" for kind, count in changes._asdict().items())
        rows.append(("Changes", ", ".join(counts)))
    rows.append(("Shards", f"{summary.shards_built:,} built, {summary.shards_reused:,} reused"))
    _print(summary.index, summary.generation, *rows, ("Time", duration(summary.seconds)))


def _print(index: Location, held: Generation, *more: tuple[str, str]) -> None:
    rows = [
        ("Index", f"{index} (generation {held.number}, {held.content.size / 1e6:,.1f} MB)"),
        ("Corpus", held.corpus),
        ("Documents", f"{held.pages:,} with {held.sentences:,} sentences"),
    ]
    if held.redirects:
        rows.append(("Redirects", f"{held.redirects:,}"))
    if dense := held.dense:
        rows.append(("Vectors", f"{dense['chunks']:,}, by {dense['model']}"))
    for name, tally in held.kept.items():
        ordered = f", {tally['ordered']:,} with a date or a number" * bool(tally["ordered"])
        rows.append(("Field", f"{name}: {tally['documents']:,} documents{ordered}"))
    rows += more
    if held.skipped:
        rows.append(("Skipped", f"{held.skipped:,}, listed in {held.skipped_file}"))
    print_table(rows)
    lines = held.skipped_file.read_bytes().splitlines() if held.skipped else []
    for skipped in map(json.loads, itertools.islice(lines, _REASONS_SHOWN)):
        row = f", row {skipped['row']}" if skipped["row"] else ""
        print(printable(f"  {skipped['file']}{row}: {skipped['reason']}"))
