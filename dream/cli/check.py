"""`dream check`: a few claims, in this process."""

import argparse
import json
import sys
from collections.abc import Iterator
from itertools import chain, islice

from dream.cli import options
from dream.cli.printing import printable
from dream.errors import InputError

_CLAIMS_A_BATCH = 16


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        "check",
        run,
        "check a few claims and show why each came out so",
        models=True,
        judge=True,
    )
    parser.add_argument(
        "claims",
        nargs="*",
        metavar="CLAIM",
        help="with none, or with -, a claim a line is read from standard input",
    )
    options.add_index(parser)
    parser.add_argument(
        "--against",
        metavar="FILE",
        action="append",
        default=[],
        help="a document, folder or glob to check against, with no index; may be repeated",
    )
    parser.add_argument("--question", help="the question that the claims answer")
    options.add_split(parser)
    options.add_trust(parser)
    options.add_encoding(parser, "documents")
    parser.add_argument("--json", action="store_true", help="print one JSON object a claim")
    parser.add_argument("--html", metavar="FILE", help="also write a page like a run's report")


def run(arguments: argparse.Namespace) -> None:
    from dream.cli.story import print_parent, print_story
    from dream.formats.against import passages_in
    from dream.workflows.checker import Checker
    from dream.workflows.outputs import searched
    from dream.workflows.review.explain import explain, write_page
    from dream.workflows.review.report import html_file

    settings = options.settings_from(arguments)
    inputs = [*(arguments.against or ()), *searched(settings, arguments.index)]
    page = arguments.html and html_file(arguments.html, "--html", inputs)
    has_source = arguments.index or arguments.against or settings.pipeline.stages
    if not has_source or (arguments.index and arguments.against):
        raise InputError("name either an index (--index, built by `dream index`) or --against FILE")
    against = passages_in(arguments.against, settings.documents) or None
    checker = Checker(arguments.index, settings=settings)
    asked = {"question": arguments.question} if arguments.question else {}
    stories, number, checked, rejects = [], 0, 0, 0
    for batch in _batches(arguments.claims or ["-"], checker.settings.claims.limit):
        numbered = [{"id": (number := number + 1), "claim": claim, **asked} for claim in batch]
        rows = checker.check(numbered, against)
        for row, following in zip(rows, [*rows[1:], {}], strict=True):
            checked += not row["reject"]
            if arguments.json:
                print(json.dumps(row, default=str))
            if row["reject"]:
                rejects += 1
                print(
                    printable(f"Claim {row['id']} was not checked: {row['reject']}"),
                    file=sys.stderr,
                )
            elif page or not arguments.json:
                story = explain(checker, row)
                stories += [story] * bool(page)
                if not arguments.json:
                    print_story(story)
            if not arguments.json and row.get("parent_id") not in (
                None,
                following.get("parent_id"),
            ):
                print_parent(row)
        sys.stdout.flush()
    if not checked:
        raise InputError(
            "no claim to check; give claims as arguments, or a line each on standard input"
        )
    if page:
        write_page(checker, stories, rejects, page)
        print(printable(f"Wrote {page}"), file=sys.stderr)


def _batches(given: list[str], limit: int | None) -> Iterator[list[str]]:
    """Someone who types claims gets each answer at once."""
    is_typed = "-" in given and sys.stdin.isatty()
    if is_typed:
        print("Type a claim a line; Ctrl-D ends.", file=sys.stderr)
    claims = chain.from_iterable(_input_lines() if claim == "-" else [claim] for claim in given)
    wanted = islice(claims, limit)
    while batch := list(islice(wanted, 1 if is_typed else _CLAIMS_A_BATCH)):
        yield batch


def _input_lines() -> Iterator[str]:
    from dream.formats.files import decoded

    return filter(None, map(str.strip, decoded(sys.stdin.buffer, None)))
