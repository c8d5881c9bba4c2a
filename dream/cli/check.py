"""`dream check`: a few claims, in this process."""

import json
import sys
from collections.abc import Iterator
from itertools import chain, islice

from dream.cli.printing import say
from dream.cli.story import print_parent, print_story
from dream.config import Settings
from dream.errors import InputError
from dream.formats.against import PartlyRead, passages_in
from dream.formats.files import decoded
from dream.labels import NOT_ENOUGH_INFO
from dream.tables import PARTLY_READ
from dream.workflows.checker import Checker
from dream.workflows.outputs import searched
from dream.workflows.review.explain import explain, write_page
from dream.workflows.review.report import html_file

_CLAIMS_A_BATCH = 16


def check(
    claims: list[str],
    index: str | None,
    against: list[str],
    question: str | None,
    as_json: bool,
    html: str | None,
    settings: Settings,
) -> None:
    inputs = [*against, *searched(settings, index)]
    page = html and html_file(html, "--html", inputs)
    has_source = index or against or settings.pipeline.stages
    if not has_source or (index and against):
        raise InputError("name either an index (--index, built by `dream index`) or --against FILE")
    passages = passages_in(against, settings.documents) or None
    checker = Checker(index, settings=settings)
    asked = {"question": question} if question else {}
    explained, number, checked, rejects = [], 0, 0, 0
    for batch in _batches(claims or ["-"], checker.settings.claims.limit):
        numbered = [{"id": (number := number + 1), "claim": claim, **asked} for claim in batch]
        rows = checker.check(numbered, passages)
        for row, following in zip(rows, [*rows[1:], {}], strict=True):
            checked += not row["reject"]
            if row["verdict"] == NOT_ENOUGH_INFO and PartlyRead in map(type, passages or ()):
                row["flags"].append(PARTLY_READ)
            if as_json:
                print(json.dumps(row, default=str))
            if row["reject"]:
                rejects += 1
                say(f"Claim {row['id']} was not checked: {row['reject']}", file=sys.stderr)
            elif page or not as_json:
                story = explain(checker, row)
                explained += [(row, story)] * bool(page)
                if not as_json:
                    print_story(story)
            ends_a_row = row.get("parent_id") not in (None, following.get("parent_id"))
            if ends_a_row and not as_json:
                print_parent(row)
        sys.stdout.flush()
    if not checked:
        raise InputError(
            "no claim to check; give claims as arguments, or a line each on standard input"
        )
    if page:
        write_page(checker, explained, passages, rejects, page)
        say(f"Wrote {page}", file=sys.stderr)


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
    return filter(None, map(str.strip, decoded(sys.stdin.buffer, None)))
