"""Which part of the evidence each part of a claim is held against."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from dream.report.story import Story
from dream.text.spans import stems

_PRONOUNS = ("he", "she", "it", "they")


class Line(NamedTuple):
    """From a node of the claim's graph to one of the evidence's."""

    source: int
    target: int
    # "attention" is the model's own. "words" joins nodes that share some, and "role" nodes that
    # share none but play the same part in statements that are otherwise alike.
    kind: str
    weight: float = 0.0


class _Node(NamedTuple):
    number: int
    sentence: int
    role: str
    text: str
    stems: set[str]


Frame = list[_Node]


def align(story: Story, positions: Sequence[int], deciding: Collection[int]) -> list[Line]:
    """To the sentences at `positions`. Other things being equal, to the `deciding` ones."""
    if not story["graph"]:
        return []
    if story["attention"]:
        sources, targets = (len(story["graph"][name]["nodes"]) for name in ("claim", "evidence"))
        fitting = (each for each in story["attention"] if each[0] < sources and each[1] < targets)
        return [Line(source, target, "attention", weight) for source, target, weight in fitting]
    claim = _frames(story, "claim", [0])
    evidence = _frames(story, "evidence", positions)
    return [line for frame in claim for line in _lines(frame, evidence, deciding)]


def _lines(asked: Frame, evidence: Sequence[Frame], deciding: Collection[int]) -> list[Line]:
    def likeness(frame: Frame) -> float:
        score = sum(max(_shared(source, target) for target in frame) for source in asked)
        return score * (2 if frame[0].sentence in deciding else 1)

    ranked = sorted(filter(likeness, evidence), key=likeness, reverse=True)
    if not ranked:
        return []
    lines = []
    for source in asked:
        # A further line must account for further words, as when a claim needs two sentences.
        left = set(source.stems)
        for frame in ranked:
            target = max(frame, key=lambda target: _shared(source, target))
            if left & target.stems:
                lines.append(Line(source.number, target.number, "words"))
                left -= target.stems
    nearest = {target.number for target in ranked[0]}
    joined = [line for line in lines if line.target in nearest]
    free = [node for node in ranked[0] if all(line.target != node.number for line in joined)]
    for source in asked:
        alike = next((node for node in free if node.role == source.role), None)
        if alike and all(line.source != source.number for line in joined):
            kind = "words" if alike.text == source.text else "role"
            lines.append(Line(source.number, alike.number, kind))
    return lines


def _shared(source: _Node, target: _Node) -> float:
    """Of two nodes with as many of the words, the shorter is the closer."""
    common = len(source.stems & target.stems)
    return common and common + common / len(target.stems)


def _frames(story: Story, graph: str, positions: Sequence[int]) -> list[Frame]:
    frames = defaultdict(list)
    for number, node in enumerate(story["graph"][graph]["nodes"]):
        position, text = node["sentence"], node["text"].lower()
        if position in positions:
            # As it does for the models, a page's title says who "She" is.
            is_titled = graph == "evidence" and text in _PRONOUNS
            said = stems(story["evidence"][position]["title"] if is_titled else text)
            frames[position, node["frame"]].append(
                _Node(number, position, node["role"], text, said)
            )
    return list(frames.values())
