"""Why a claim came out as it did: a published row, as JSON values for the page or the terminal."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from operator import index
from typing import Any
from urllib.parse import quote

from dream.evaluation.fever import MAX_EVIDENCE, has_whole_set, is_verifiable
from dream.evaluation.tally import has_whole_page_set
from dream.formats.fever import same_page_key
from dream.graph.nodes import WHOLE_SENTENCE
from dream.labels import LABELS, REFUTES, SUPPORTS, agrees
from dream.screening.stages import normalise
from dream.tables import ASSERTS_NOTHING, GIVEN_PAGE, IN_CONFLICT, PROBABILITY_COLUMNS, is_given
from dream.text.evidence import document_key, mark_in_words, place
from dream.text.spans import Span, merged, moved
from dream.verdicts.conflict import CONFLICT_CONFIDENCE

Row = Mapping[str, Any]
Story = dict[str, Any]

# These bound the page's size whatever the corpus and the claims hold.
_SENTENCE_CHARACTERS = 2000
_VALUE_CHARACTERS = 200
_MOST_COLUMNS = 20
_MOST_LINKS = 400
_FAINTEST_LINE = 0.25
_ATTENDED_NODES = 2

_FEVER_COLUMNS = ("label", "verifiable", "input_evidence")
_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)


def tell(row: Row, own_columns: Collection[str], site: str | None = None) -> Story:
    """`own_columns` tells ours from the user's. A run stopped early lacks some of ours."""
    graph, statement = row.get("graph"), row.get("statement") or row["claim"]
    # FEVER's own columns only repeat what the page says about the label and the gold sentences.
    hidden = {*own_columns, *(_FEVER_COLUMNS if row.get("gold_evidence") is not None else ())}
    is_resolved = statement not in (row["claim"], normalise(row["claim"]))
    text = statement if is_resolved else row["claim"]
    if (unsupported := _unsupported(row, text)) is None:
        hidden.discard("unsupported")  # it may be a column of the user's own
    marks = row["unsupported"] if unsupported else []
    theirs = [(name, row[name]) for name in row if name not in hidden and row[name] is not None]
    story = {
        "id": row["id"],
        "claim": row["claim"],
        "statement": statement,
        "resolved": is_resolved,
        # The wording that can stand alone: words are marked in it, and a correction saves it.
        "text": text,
        "unsupported": unsupported,
        "objections": [
            clip(mark_in_words(mark, row["claim"]), _SENTENCE_CHARACTERS) for mark in marks
        ],
        # [position in the evidence, start, end] of the words that stand in their place.
        "held_against": [
            [mark["evidence"], mark["evidence_start"], mark["evidence_end"]]
            for mark in marks
            if mark.get("evidence_end")
        ],
        "spans": _spans(graph["claim"]["nodes"], statement) if graph else [],
        "verdict": row.get("verdict"),
        "confidence": row.get("confidence"),
        "probabilities": [row.get(name) for name in PROBABILITY_COLUMNS],
        "paragraph_verdict": row["parent_verdict"] if row.get("parent_verdict") in LABELS else None,
        "flags": row.get("flags") or [],
        "gold_label": row.get("gold_label"),
        "against_label": _is_against_label(row),
        "error": _error(row),
        "asserts": ASSERTS_NOTHING not in (row.get("flags") or []),
        "parent_id": row.get("parent_id") if "parent_verdict" in row else None,
        "pages": None if "evidence" in row else list(map(clip, row.get("pages") or [])),
        "evidence": [
            _sentence(row, position, site) for position in range(len(row.get("evidence") or []))
        ],
        "reading_order": _reading_order(row),
        "conflict": False,
        "graph": graph and _graphs(graph),
        "attention": _strongest(row.get("attention") or []),
        "columns": [[clip(name), clip(value)] for name, value in theirs[:_MOST_COLUMNS]],
    }
    if IN_CONFLICT in story["flags"]:
        _cite_sides(story, row.get("conflict") or [])
    if len(read := row.get("evidence_read") or []) == 1 and None not in story["probabilities"]:
        set_stance(story, read[0], story["probabilities"])
    return story


def _cite_sides(story: Story, sides: Sequence[Row]) -> None:
    """The run has asked about each source alone, and that stands for its best sentence."""
    story["conflict"] = True
    for side in sides:
        if isinstance(side, Mapping) and "position" in side:
            stance = {name: side[name] for name in ("verdict", "confidence")}
            story["evidence"][side["position"]] |= {"stance": stance, "conflicts": True}


def set_stance(story: Story, position: int, probabilities: Sequence[float]) -> None:
    """Record what one sentence alone says, and mark the sentences that are then in conflict."""
    if story["evidence"][position]["conflicts"] and IN_CONFLICT in story["flags"]:
        return
    confidence = max(probabilities)
    verdict = LABELS[list(probabilities).index(confidence)]
    story["evidence"][position]["stance"] = {"verdict": verdict, "confidence": confidence}
    decided = [
        sentence
        for sentence in story["evidence"]
        if may_conflict(story, sentence)
        and (stance := sentence["stance"])
        and stance["verdict"] in (SUPPORTS, REFUTES)
        and stance["confidence"] >= CONFLICT_CONFIDENCE
    ]
    if len({sentence["stance"]["verdict"] for sentence in decided}) > 1:
        story["conflict"] = True
        for sentence in decided:
            sentence["conflicts"] = True


def may_conflict(story: Story, sentence: Row) -> bool:
    """Whether the sentence was read, or is on a page that shares its name with one that was.

    Other sentences do not count: the verifier often takes an aside for a contradiction.
    """
    read = [each for each in story["evidence"] if each["read"]]
    if sentence["read"] or document_key(sentence) in map(document_key, read):
        return bool(sentence["read"])
    return _name(sentence) in map(_name, read)


def _name(sentence: Row) -> str:
    return sentence["title"].partition(" (")[0]


def clip(value: object, characters: int = _VALUE_CHARACTERS) -> str:
    text = str(value)
    return text if len(text) <= characters else f"{text[:characters]}…"


def _unsupported(row: Row, text: str) -> list[Span] | None:
    """None if the run marked no words, or a column of that name holds something else."""
    if not isinstance(given := row.get("unsupported"), list):
        return None
    try:
        spans = [[index(span["start"]), index(span["end"])] for span in given]
    except (KeyError, TypeError):
        return None
    return moved(merged(spans, len(row["claim"])), row["claim"], text)


def _sentence(row: Row, position: int, site: str | None) -> dict[str, Any]:
    sentence = row["evidence"][position]
    nodes = row["graph"]["evidence"]["nodes"] if row.get("graph") else []
    text = clip(sentence["text"], _SENTENCE_CHARACTERS)
    gold = {pair for group in _gold(row) for pair in group}
    return {
        "page": sentence["page"],
        "index": sentence.get("index"),
        "line": sentence["line"],
        "title": clip(sentence["title"] or ""),
        "text": text,
        "source": sentence["source"] and clip(sentence["source"]),
        "heading": clip(sentence.get("heading") or ""),
        "name": clip(_document_name(sentence)),
        "place": clip(place(sentence)),
        "neighbour": bool(sentence.get("neighbour")),
        "link": _link(sentence, site),
        "trust": sentence.get("trust"),
        "score": sentence.get("score") or 0.0,
        "hop": bool(sentence["hop"]),
        "read": position in row["evidence_read"] if row.get("evidence_read") is not None else None,
        "gold": (same_page_key(sentence["page"]), sentence["line"]) in gold,
        "spans": _spans([node for node in nodes if node["sentence"] == position], text),
        "stance": None,
        "conflicts": False,
    }


def _document_name(sentence: Row) -> str:
    page = sentence["page"] or ""
    if sentence["title"] or not is_given(sentence):
        return sentence["title"] or page
    return "Given with the claim" if page == GIVEN_PAGE else "Passage " * page.isdigit() + page


def _reading_order(row: Row) -> list[int]:
    """What the verifier read, as it read it; then the rest, best first."""
    positions = range(len(row.get("evidence") or []))
    read = [position for position in row.get("evidence_read") or [] if position in positions]
    return list(dict.fromkeys([*read, *positions]))


def _link(sentence: Row, site: str | None) -> str | None:
    """Only web addresses become links. A page with no source lies on the `site`, if any."""
    if sentence["source"]:
        return sentence["source"] if _WEB_ADDRESS.fullmatch(sentence["source"]) else None
    if is_given(sentence) or not (site and sentence["title"]):
        return None
    return site + quote(sentence["title"].replace(" ", "_"), safe="()")


def _spans(nodes: Sequence[Row], text: str) -> list[dict[str, Any]]:
    """Roles that do not overlap: those of the widest tuple, then what fits of the others."""
    width: dict[int, int] = defaultdict(int)
    for node in nodes:
        width[node["frame"]] += node["end"] - node["start"]
    kept: list[Row] = []
    for node in sorted(nodes, key=lambda node: -width[node["frame"]]):
        is_free = all(
            node["end"] <= other["start"] or other["end"] <= node["start"] for other in kept
        )
        if is_free and node["role"] != WHOLE_SENTENCE and node["end"] <= len(text):
            kept.append(node)
    kept.sort(key=lambda node: node["start"])
    return [{key: node[key] for key in ("start", "end", "role", "type")} for node in kept]


def _graphs(graph: Row) -> dict[str, Any]:
    """Edges within a tuple are left out: every pair has one."""
    graphs: dict[str, Any] = {"order": graph["order"]}
    for name in ("claim", "evidence"):
        links = [[edge["source"], edge["target"]] for edge in graph[name]["edges"] if edge["cross"]]
        graphs[name] = {
            "nodes": [
                {key: node[key] for key in ("sentence", "frame", "role", "type", "start", "end")}
                | {"text": clip(node["text"])}
                for node in graph[name]["nodes"]
            ],
            "links": links[:_MOST_LINKS],
            "links_left_out": max(0, len(links) - _MOST_LINKS),
        }
    return graphs


def _strongest(attention: Sequence[Sequence[float]]) -> list[list[float]]:
    """[claim node, evidence node, weight] for the nodes that each claim node attends to most."""
    return [
        [source, target, round(weight, 3)]
        for source, weights in enumerate(attention)
        for target, weight in sorted(enumerate(weights), key=lambda pair: -pair[1])[
            :_ATTENDED_NODES
        ]
        if weight > max(weights) * _FAINTEST_LINE
    ]


def _gold(row: Row) -> list[list[tuple[str, int]]]:
    return [
        [(same_page_key(sentence["page"]), sentence["line"]) for sentence in group]
        for group in row.get("gold_evidence") or []
    ]


def _is_against_label(row: Row) -> bool:
    """The label of a text that was split is the whole text's."""
    prefix = "" if row.get("gold_label") else "parent_"
    gold, verdict = row.get(f"{prefix}gold_label"), row.get(f"{prefix}verdict")
    return bool(gold and verdict and not agrees(gold, verdict))


def _error(row: Row) -> str | None:
    """Which of the summary's `errors` the claim is."""
    if not (row.get("verdict") and row.get("gold_label")):
        return None
    gold, submitted = _gold(row), (row.get("evidence") or [])[:MAX_EVIDENCE]
    found = [(same_page_key(each["page"]), each["line"]) for each in submitted]
    if gold and is_verifiable(row["gold_label"]) and not has_whole_set(gold, found):
        pages = set(map(same_page_key, row["pages"]))
        return "sentence_missed" if has_whole_page_set(gold, pages) else "page_missed"
    return "wrong_verdict" if _is_against_label(row) else None
