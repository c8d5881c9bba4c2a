"""A claim's story in the terminal: what the report shows when the claim is opened."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from dream.cli.printing import printable
from dream.labels import FAILING, LABELS, NO_CLAIM, NOT_ENOUGH_INFO, REFUTES, SUPPORTS
from dream.report.story import Story, telling_stance

_BOLD, _DIM, _YELLOW = "1", "2", "33"
_COLOURS = {SUPPORTS: "1;32", REFUTES: "1;31", NOT_ENOUGH_INFO: _BOLD, NO_CLAIM: _DIM}
_WIDEST = 100
_MOST_LINKS = 3
_NODE_CHARACTERS = 40
_NO_GRAPH: dict[str, Any] = {side: {"nodes": [], "links": []} for side in ("claim", "evidence")}

Node = Mapping[str, Any]


def print_story(story: Story) -> None:
    if story["verdict"] == NO_CLAIM:
        _show(f"{NO_CLAIM}  {story['claim']}", 0, _DIM)
        print()
        return
    verdict = story["verdict"]
    name = "DOUBTFUL" if story["doubtful"] else f"{verdict} ({_percent(story['confidence'])})"
    _show(f"{name}  {story['claim']}", 0, _COLOURS[verdict])
    if story.get("statement") not in (None, story["claim"]):
        _show(f"Read as: {story['statement']}", 2, _DIM)
    for kind, note in story["notes"]:
        _show(f"{kind}: {note}", 2, _YELLOW if verdict in FAILING or "Wrong" in kind else None)
    if story["probabilities"]:
        chances = zip(LABELS, story["probabilities"], strict=True)
        _show(", ".join(f"{name.lower()} {_percent(share)}" for name, share in chances), 2, _DIM)
    graph = story["graph"] or _NO_GRAPH
    for line in _tuples(graph["claim"]["nodes"]):
        _show(line, 2, _DIM)
    if story["flags"]:
        _show(f"Flagged: {', '.join(story['flags']).replace('_', ' ')}", 2, _YELLOW)
    if story["conflict"]:
        _show(
            "The evidence conflicts: one sentence supports the claim, another refutes it.",
            2,
            _YELLOW,
        )
    nodes = graph["evidence"]["nodes"]
    for position, sentence in enumerate(story["evidence"]):
        print()
        _show(_heading(story, position), 2, _BOLD if sentence["read"] else _DIM)
        _show(sentence["text"], 5, None if sentence["read"] else _DIM)
        if sentence["read"]:
            for line in _tuples([node for node in nodes if node["sentence"] == position]):
                _show(line, 5, _DIM)
            if source := sentence["link"] or sentence["source"]:
                _show(source, 5, _DIM)
    if links := list(dict.fromkeys(_links(story, graph["evidence"])))[:_MOST_LINKS]:
        print()
        _show("Links between the sentences that were read:", 2, _BOLD)
        for link in links:
            _show(link, 5)
    print()


def print_parent(row: Mapping[str, Any]) -> None:
    """`row` is any sentence of the paragraph."""
    verdict, share = row["parent_verdict"], row["parent_supported_share"]
    supported = (
        "it asserts nothing" if share is None else f"{share:.0%} of its sentences are supported"
    )
    sure = "" if verdict == NO_CLAIM else f" ({_percent(row['parent_confidence'])})"
    _show(f"As a whole: {verdict}{sure}; {supported}", 0, _COLOURS[verdict])
    if verdict in FAILING:
        _show(f"Worst: {row['parent_worst_sentence']}", 2)
    print()


def _heading(story: Story, position: int) -> str:
    sentence = story["evidence"][position]
    stance = telling_stance(story, sentence)
    notes = [f"{stance['verdict'].lower()} {_percent(stance['confidence'])}"] if stance else []
    notes += ["conflicts"] * sentence["conflicts"] + ["second hop"] * sentence["hop"]
    notes += [f"trust {sentence['trust']:g}"] if sentence["trust"] else []
    notes += ["unread"] * (sentence["read"] is False)
    title = sentence["title"] or sentence["name"]
    return f"{position + 1}. {title}, {sentence['place']}" + f"  ({', '.join(notes)})" * bool(notes)


def _tuples(nodes: Sequence[Node]) -> Iterator[str]:
    for _, members in groupby(nodes, key=lambda node: node["frame"]):
        if len(elements := [f"[{node['role']} {_short(node)}]" for node in members]) > 1:
            yield " ".join(elements)


def _links(story: Story, graph: Mapping[str, Any]) -> Iterator[str]:
    for pair in graph["links"]:
        first, second = (graph["nodes"][end] for end in pair)
        positions = {first["sentence"], second["sentence"]}
        if len(positions) > 1 and all(story["evidence"][each]["read"] for each in positions):
            yield " <-> ".join(
                f'{node["sentence"] + 1} "{_short(node)}"' for node in (first, second)
            )


def _short(node: Node) -> str:
    """The sentence above has the whole of it."""
    return textwrap.shorten(node["text"], _NODE_CHARACTERS, placeholder="...")


def _percent(share: float) -> str:
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _show(text: str, indent: int, style: str | None = None) -> None:
    width = max(40, min(_WIDEST, shutil.get_terminal_size((_WIDEST, 0)).columns))
    text = textwrap.fill(
        printable(text),
        width,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent or 2),
        break_long_words=False,
        break_on_hyphens=False,
    )
    text = text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding)
    is_coloured = style and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    print(f"\x1b[{style}m{text}\x1b[0m" if is_coloured else text)
