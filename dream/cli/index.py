"""`dream index`: build or update the index of a corpus."""

from __future__ import annotations

import argparse
import itertools
import json
import re
from typing import TYPE_CHECKING

from dream.cli.options import Commands, add_command, add_encoding, add_setting, settings_from
from dream.cli.printing import print_table, printable
from dream.errors import InputError

if TYPE_CHECKING:
    from dream.retrieval.generation import Generation
    from dream.runtime.location import Location
    from dream.workflows.index import IndexSummary

_REASONS_SHOWN = 5


def register(commands: Commands) -> None:
    parser = add_command(commands, "index", run, "index a corpus", ray=True)
    parser.add_argument(
        "corpus",
        metavar="CORPUS",
        nargs="?",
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
    parser.add_argument(
        "--replace",
        action="store_true",
        help="even if the index is of another corpus, or would lose most of its documents",
    )
    parser.add_argument(
        "--restore",
        action="store_true",
        help="build nothing, and put back the generation before the current one",
    )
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
    from dream.workflows.index import build_index, restore_index

    settings, corpus = settings_from(arguments), arguments.corpus
    if not (corpus or (arguments.restore and arguments.index)):
        raise InputError("name a CORPUS to index, or an --index to --restore")
    index = lasting(arguments.index or default_folder(corpus))
    if arguments.restore:
        _print(index, restore_index(index, settings))
    else:
        print_summary(
            build_index(corpus, index, settings, arguments.update, replace=arguments.replace)
        )


def default_folder(corpus: str) -> str:
    from dream.runtime.location import Location

    name = Location.of(re.split(r"[*?\[]", corpus)[0] or ".").name
    return f"indexes/{name.lstrip('.').partition('.')[0] or 'corpus'}"


def print_summary(summary: IndexSummary) -> None:
    from dream.runtime.progress import duration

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
