"""`dream diff`."""

import argparse
import difflib
import json
from typing import Any

from dream.cli.options import Commands, add_command
from dream.cli.printing import printable
from dream.text.evidence import document_name


def register(commands: Commands) -> None:
    parser = add_command(commands, "diff", _run, "list the verdicts that flipped between two runs")
    parser.add_argument("before", metavar="RUN", help="the earlier run folder")
    parser.add_argument("after", metavar="RUN", help="the later run folder")
    parser.add_argument("--json", action="store_true", help="print a JSON object for each flip")


def _run(arguments: argparse.Namespace) -> None:
    from dream.workflows.review.diff import Diff

    diff = Diff.of(arguments.before, arguments.after)
    for flip in diff.flips() if arguments.json else diff.changes():
        print(json.dumps(flip) if arguments.json else _describe(flip))
    if not arguments.json:
        print(
            f"{diff.flipped:,} of {diff.compared:,} verdicts flipped; {diff.only_before:,} claims "
            f"are only in the earlier run and {diff.only_after:,} only in the later"
        )


def _describe(flip: dict[str, Any]) -> str:
    lines = [f"{flip['id']}  {flip['after']['claim']}"]
    if flip["before"]["claim"] != flip["after"]["claim"]:
        lines.append(f"  was worded: {flip['before']['claim']}")
    before, after = flip["before"], flip["after"]
    if before["verdict"] == after["verdict"]:
        lines.append(f"  still   {after['verdict']} ({after['confidence']:.0%})")
    else:
        for side, row in (("before", before), ("after", after)):
            lines.append(f"  {side:<6}  {row['verdict']} ({row['confidence']:.0%})")
            lines += [f"          {_place(e)} {e['text']}" for e in row["evidence"]]
    for edit in flip["edited"]:
        old, new = edit["before"], edit["after"]
        lines.append(f"  edited  {_place(new)} {_marked(old['text'].split(), new['text'].split())}")
    return "\n".join(map(printable, lines)) + "\n"


def _place(sentence: dict[str, Any]) -> str:
    return f"[{document_name(sentence)}, {sentence['line']}]"


def _marked(old: list[str], new: list[str]) -> str:
    """As `git diff --word-diff` marks them."""
    parts = []
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        gone, added = " ".join(old[a:b]), " ".join(new[c:d])
        parts.append(
            gone if kind == "equal" else f"[-{gone}-]" * bool(gone) + f"{{+{added}+}}" * bool(added)
        )
    return " ".join(parts)
