"""The elements of a sentence's tuples, as nodes."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from dream.config.structure import GraphSettings, NodeType

# The role of the one node that stands for a sentence with no tuple.
WHOLE_SENTENCE = "SENTENCE"

_TYPES: dict[str, NodeType] = {
    "V": "verb",
    "ARGM-LOC": "location",
    "ARGM-TMP": "temporal",
    "ARGM-NEG": "negation",
    "ARGM-MOD": "modal",
    "ARGM-MNR": "manner",
    "ARGM-CAU": "cause",
    "ARGM-PRP": "purpose",
    "ARGM-PNC": "purpose",
    "ARGM-DIR": "direction",
    "ARGM-EXT": "extent",
}


class Node(NamedTuple):
    """A row of `tables.NODE`."""

    sentence: int
    frame: int
    role: str
    start: int
    end: int
    type: NodeType
    text: str


def node_type(role: str) -> NodeType | None:
    """None for a relative pronoun, which only points at another element of its tuple."""
    if role.startswith("R-"):
        return None
    role = role.removeprefix("C-")
    if role in _TYPES:
        return _TYPES[role]
    return "argument" if role.startswith("ARG") and not role.startswith("ARGM") else "other"


def sentence_nodes(
    sentence: int, text: str, roles: Iterable[Mapping[str, Any]], settings: GraphSettings
) -> list[Node]:
    """At least one node, unless the text is blank. `roles` have `tables.ROLE_FIELDS`."""
    nodes = []
    for element in roles:
        role, start, end = element["role"], element["start"], element["end"]
        if (kind := node_type(role)) and kind in settings.node_types:
            nodes.append(Node(sentence, element["frame"], role, start, end, kind, text[start:end]))
    if not nodes and (whole := text.strip()):
        start = len(text) - len(text.lstrip())
        return [Node(sentence, 0, WHOLE_SENTENCE, start, start + len(whole), "argument", whole)]
    return nodes[: settings.max_nodes_per_sentence]
