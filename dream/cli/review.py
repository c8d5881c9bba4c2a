"""`dream diff` and `evaluate`."""

import difflib
import json
from typing import Any

from dream.cli.printing import metric_rows, print_table, say
from dream.text.evidence import document_name
from dream.workflows.review import evaluate as workflow
from dream.workflows.review.diff import Diff


def evaluate(predictions: str, gold: str, as_json: bool) -> None:
    metrics = workflow.evaluate(predictions, gold)
    print_table([[json.dumps(metrics)]] if as_json else metric_rows(metrics))


def diff(before: str, after: str, as_json: bool) -> None:
    found = Diff.of(before, after)
    for flip in found.flips() if as_json else found.changes():
        say(*([json.dumps(flip)] if as_json else _describe(flip)))
    if not as_json:
        say(
            f"{found.flipped:,} of {found.compared:,} verdicts flipped; {found.only_before:,} "
            f"claims are only in the earlier run and {found.only_after:,} only in the later"
        )


def _describe(flip: dict[str, Any]) -> list[str]:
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
    return [*lines, ""]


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
