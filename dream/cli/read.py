"""`dream read`: show how a corpus or a file of claims is read."""

import json
import textwrap
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from dream.cli.printing import print_table, say
from dream.config import Settings, with_overrides
from dream.errors import InputError
from dream.workflows import read as workflow

_SHOWN = 5
_SENTENCES_SHOWN = 8
_SECONDS = 1.0

Row = dict[str, Any]


def read(
    path: str, claims: bool, everything: bool, as_json: bool, flags: Row, settings: Settings
) -> None:
    if not claims and "claims.encoding" in flags:
        settings = with_overrides(settings, {"documents.encoding": flags.pop("claims.encoding")})
    if not claims and flags:
        raise InputError(
            "these flags are for claims: add --claims, or use --set documents.KEY=VALUE"
        )
    rows = (workflow.claim_rows if claims else workflow.document_rows)(path, settings)
    rows = rows if claims else _refusing_nothing(rows, path)
    if as_json:
        for row in rows:
            print(json.dumps(row, default=str))
        return
    columns = (workflow.claim_columns if claims else workflow.document_columns)(path, settings)
    for file, chosen in columns.items():
        say(f"Columns of {file}")
        print_table([(f"  {purpose}", name) for purpose, name in chosen.items()])
        print()
    _show(rows, "Claims" if claims else "Documents", everything)


def _refusing_nothing(rows: Iterable[Row], path: str) -> Iterator[Row]:
    """As `dream index` does."""
    first, is_usable = None, False
    for row in rows:
        first, is_usable = first or row, is_usable or "sentences" in row
        yield row
    if not is_usable:
        reason = f" ({first['file']}: {first['skipped']})" if first and "skipped" in first else ""
        raise InputError(f"{path} holds no usable document{reason}; for claims, add --claims")


def _show(rows: Iterable[Row], what: str, everything: bool) -> None:
    counts: Counter[str] = Counter({what: 0})
    problems, deadline, is_whole = [], None, True
    for row in rows:
        deadline = deadline or time.monotonic() + _SECONDS
        reason = row.get("reject") or row.get("skipped")
        kind = "Rejected" if "reject" in row else "Skipped" if reason else what
        counts[kind := "Redirects" if "redirect" in row else kind] += 1
        counts.update(Sentences=len(row.get("sentences", ())), Labelled=bool(row.get("label")))
        if reason and (everything or counts[kind] <= 4 * _SHOWN):
            where = f", row {row['row']}" if row["row"] else ""
            problems.append(f"  {row['file']}{where}: {reason}")
        elif kind == what and (everything or counts[kind] <= _SHOWN):
            (_print_claim if "claim" in row else _print_document)(row, everything)
            print()
        if not everything and time.monotonic() > deadline:
            is_whole = False
            break
    print_table([(kind, f"{count:,}") for kind, count in counts.items() if count or kind == what])
    say(*problems)
    if not is_whole:
        print("That is only the start; --all reads the rest.")


def _print_claim(row: Row, everything: bool) -> None:
    say(f"{row['id']}  {row['claim']}")
    names = ("label", "question", "context", "line", "page_number")
    details = [(name, str(row[name])) for name in names if row.get(name)]
    details += [("within", name) for name in row["within"]]
    details += [("evidence", text) for text in row["evidence"][: None if everything else 3]]
    print_table([(f"  {name}", _short(value, everything)) for name, value in details])


def _print_document(row: Row, everything: bool) -> None:
    texts = row["sentences"]
    say(f"{row['title'] or '(no title)'}  [id {row['id']}]")
    shown = texts[: None if everything else _SENTENCES_SHOWN]
    pages = [f"p. {page}" for page in row.get("page_numbers", ())]
    headings = row.get("headings", [None] * len(texts))
    print_table(
        (f"  {n}", *pages[n : n + 1], "# " * (text == headings[n]) + _short(text, everything))
        for n, text in enumerate(shown)
    )
    if len(texts) > len(shown):
        print(f"  and {len(texts) - len(shown):,} more")


def _short(text: str, everything: bool) -> str:
    return text if everything else textwrap.shorten(text[:1000], 200, placeholder=" ...")
