"""`dream index`: build or update the index of a corpus."""

from __future__ import annotations

import argparse
import itertools
import json
import re
from typing import TYPE_CHECKING

from dream.cli.options import Commands, add_command, add_encoding, add_setting, settings_from
from dream.cli.printing import print_table, printable

if TYPE_CHECKING:
    from dream.workflows.index import IndexSummary

_REASONS_SHOWN = 5


def register(commands: Commands) -> None:
    parser = add_command(commands, "index", run, "index a corpus", ray=True)
    parser.add_argument(
        "corpus",
        metavar="CORPUS",
        help="a FEVER or MediaWiki dump, or a file or folder of documents",
    )
    parser.add_argument(
        "--index", metavar="DIR", help="where it goes (default: indexes/<corpus name>)"
    )
    parser.add_argument(
        "--update",
        action="store_true",
        help="read only the files that changed; the index comes to hold exactly CORPUS",
    )
    add_encoding(parser, "documents")
    add_setting(
        parser,
        "--dense",
        "index.dense",
        nargs="?",
        const="true",
        metavar="MODEL",
        help="search by meaning too; MODEL is a sentence-transformers model, or false to stop",
    )
    add_setting(
        parser,
        "--field",
        "documents.fields",
        action="append",
        metavar="NAME",
        help="keep this column of the documents for --filter; may be repeated",
    )


def run(arguments: argparse.Namespace) -> None:
    from dream.runtime.places import lasting
    from dream.workflows.index import build_index

    settings = settings_from(arguments)
    index = lasting(arguments.index or default_folder(arguments.corpus))
    print_summary(build_index(arguments.corpus, index, settings, arguments.update))


def default_folder(corpus: str) -> str:
    from dream.runtime.location import Location

    name = Location.of(re.split(r"[*?\[]", corpus)[0] or ".").name
    return f"indexes/{name.lstrip('.').partition('.')[0] or 'corpus'}"


def print_summary(summary: IndexSummary) -> None:
    from dream.runtime.progress import duration

    rows = [
        (
            "Index",
            f"{summary.index} (generation {summary.generation}, {summary.bytes / 1e6:,.1f} MB)",
        ),
        ("Documents", f"{summary.pages:,} with {summary.sentences:,} sentences"),
    ]
    if summary.redirects:
        rows.append(("Redirects", f"{summary.redirects:,}"))
    if dense := summary.dense:
        rows.append(("Vectors", f"{dense['chunks']:,}, by {dense['model']}"))
    for name, held in summary.kept.items():
        ordered = f", {held['ordered']:,} with a date or a number" * bool(held["ordered"])
        rows.append(("Field", f"{name}: {held['documents']:,} documents{ordered}"))
    if changes := summary.changes:
        counts = (f"{count:,} {kind}" for kind, count in changes._asdict().items())
        rows.append(("Changes", ", ".join(counts)))
    rows.append(("Shards", f"{summary.shards_built:,} built, {summary.shards_reused:,} reused"))
    rows.append(("Time", duration(summary.seconds)))
    if summary.skipped:
        rows.append(("Skipped", f"{summary.skipped:,}, listed in {summary.skipped_file}"))
    print_table(rows)
    lines = summary.skipped_file.read_bytes().splitlines() if summary.skipped else []
    for skipped in map(json.loads, itertools.islice(lines, _REASONS_SHOWN)):
        row = f", row {skipped['row']}" if skipped["row"] else ""
        print(printable(f"  {skipped['file']}{row}: {skipped['reason']}"))
