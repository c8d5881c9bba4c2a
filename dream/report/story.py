"""Why a claim came out as it did: a published row, as JSON values for the page or the terminal."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from dream.evaluation.fever import MAX_EVIDENCE, has_whole_set, is_verifiable
from dream.evaluation.tally import has_whole_page_set
from dream.formats.fever import same_page_key
from dream.labels import LABELS, REFUTES, SUPPORTS, agrees
from dream.screening.stages import normalise
from dream.tables import (
    ASSERTS_NOTHING,
    DOUBTFUL,
    GIVEN_PAGE,
    IN_CONFLICT,
    PROBABILITY_COLUMNS,
    VETOED,
    is_given,
)
from dream.text.evidence import document_key, mark_in_words, place, rung_in_words
from dream.text.spans import merged, moved
from dream.verdicts.conflict import CONFLICT_CONFIDENCE

Row = Mapping[str, Any]
Story = dict[str, Any]

# These bound the page's size whatever the corpus and the claims hold.
SENTENCE_CHARACTERS = 2000
_VALUE_CHARACTERS = 200
_MOST_COLUMNS = 20
_MOST_LINKS = 400
_FAINTEST_LINE = 0.25
_ATTENDED_NODES = 2

NODE_KEYS = ("sentence", "frame", "role", "type", "start", "end")
_DECIDED = (SUPPORTS, REFUTES)
_RULES = {
    "literal": "the sources do not hold this link, address, id or code",
    "overstated": "it is surer than its source, or leaves out an exception",
    "mention": "the sources do mention this",
    "figures": "a figure or a quotation is not as the sources have it",
}
_FEVER_COLUMNS = ("label", "verifiable", "input_evidence")
_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)


def tell(row: Row, own_columns: Collection[str], site: str | None = None) -> Story:
    """`own_columns` tells ours from the user's. A run stopped early lacks some of ours."""
    graph, statement = row.get("graph"), row.get("statement") or row["claim"]
    # FEVER's own columns only repeat what the page says about the label and the gold sentences.
    hidden = {*own_columns, *(_FEVER_COLUMNS if row.get("gold_evidence") is not None else ())}
    is_resolved = statement not in (row["claim"], normalise(row["claim"]))
    text = statement if is_resolved else row["claim"]
    marks, flags = _structs(row, "unsupported", "start", "end"), row.get("flags") or []
    spans = merged([(mark["start"], mark["end"]) for mark in marks], len(row["claim"]))
    theirs = [(name, row[name]) for name in row if name not in hidden and row[name] is not None]
    is_judged = {VETOED, DOUBTFUL}.isdisjoint(flags) and row.get("p_supports") is not None
    story = {
        "id": row["id"],
        "claim": row["claim"],
        "statement": statement,
        # The wording that can stand alone: words are marked in it, and a correction saves it.
        "text": text,
        "marks": moved(spans, row["claim"], text),
        # [position in the evidence, start, end] of the words that stand in their place.
        "held_against": [
            [mark["evidence"], mark["evidence_start"], mark["evidence_end"]]
            for mark in marks
            if mark.get("evidence_end")
        ],
        "notes": [[kind, clip(note, SENTENCE_CHARACTERS)] for kind, note in _notes(row, marks)],
        "verdict": row.get("verdict"),
        "doubtful": DOUBTFUL in flags,
        "confidence": row.get("confidence"),
        "probabilities": [row[name] for name in PROBABILITY_COLUMNS] if is_judged else None,
        "flags": [flag for flag in flags if flag != ASSERTS_NOTHING],
        "gold_label": row.get("gold_label"),
        "against_label": _is_against_label(row),
        "error": _error(row),
        "parent_id": row.get("parent_id") if "parent_verdict" in row else None,
        "pages": None if "evidence" in row else list(map(clip, row.get("pages") or [])),
        "evidence": [
            _sentence(row, position, site) for position in range(len(row.get("evidence") or []))
        ],
        "reading_order": _reading_order(row),
        "conflict": False,
        "graph": graph and _graphs(graph) | {"marks": moved(spans, row["claim"], statement)},
        "attention": _strongest(row.get("attention") or []),
        "columns": [[clip(name), clip(value)] for name, value in theirs[:_MOST_COLUMNS]],
    }
    if IN_CONFLICT in flags:
        _cite_sides(story, _structs(row, "conflict", "position"))
    if len(read := row.get("evidence_read") or []) == 1 and is_judged:
        set_stance(story, read[0], story["probabilities"])
    return story


def _structs(row: Row, column: str, *keys: str) -> list[Row]:
    """A column of that name may be the user's own, and hold something else."""
    values = row[column] if isinstance(row.get(column), list) else ()
    return [v for v in values if isinstance(v, Mapping) and None not in map(v.get, keys)]


def _notes(row: Row, marks: Sequence[Row]) -> Iterator[tuple[str, str]]:
    """All that the run knows of the reason, each with its heading."""
    flags = row.get("flags") or []
    if DOUBTFUL in flags:
        yield "Doubtful", "the evidence does not quite settle it, and its answer passes"
    if VETOED in flags and (rule := row.get("judged_by")) in _RULES:
        yield "Failed by a rule", _RULES[rule]
    elif VETOED in flags:
        yield "Failed by a rule", f"the marked words fail an exact check (judged by {rule})"
    if len(rungs := _structs(row, "rungs", "judge")) > 1:
        yield "Judges", ", then ".join(map(rung_in_words, rungs))
    for mark in marks:
        yield "In doubt" if DOUBTFUL in flags else "Unsupported", mark_in_words(mark, row["claim"])
    for step in _structs(row, "working", "text"):
        yield "Working", step["text"]
    if isinstance(row.get("correction"), str):
        yield "Correction", row["correction"]
    for citation in _structs(row, "citations", "supports"):
        if note := _citation(citation):
            yield note


def _citation(citation: Row) -> tuple[str, str] | None:
    cited, name = citation.get("cited_as"), passage_name(citation.get("passage") or "")
    if cited is None:
        return None if citation.get("passage") == GIVEN_PAGE else ("Could cite", name)
    if citation["supports"]:
        return "Citation", f"{name} supports it"
    return "Wrong citation", f"{name} does not support it" if name else f"no source is “{cited}”"


def _cite_sides(story: Story, sides: Sequence[Row]) -> None:
    """The run has asked about each source alone, and that stands for its best sentence."""
    story["conflict"] = True
    for side in sides:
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
        and stance["verdict"] in _DECIDED
        and stance["confidence"] >= CONFLICT_CONFIDENCE
    ]
    if len({sentence["stance"]["verdict"] for sentence in decided}) > 1:
        story["conflict"] = True
        for sentence in decided:
            sentence["conflicts"] = True


def telling_stance(story: Story, sentence: Row) -> Row | None:
    """Alone, a sentence often says less than its passage did, and that explains nothing."""
    stance, read = sentence["stance"], sum(bool(each["read"]) for each in story["evidence"])
    decides = stance and sentence["read"] and read > 1 and stance["verdict"] == story["verdict"]
    return stance if sentence["conflicts"] or (decides and stance["verdict"] in _DECIDED) else None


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


def _sentence(row: Row, position: int, site: str | None) -> dict[str, Any]:
    sentence = row["evidence"][position]
    page = sentence["page"] or ""
    gold = {pair for group in _gold(row) for pair in group}
    return {
        "page": sentence["page"],
        "index": sentence.get("index"),
        "line": sentence["line"],
        "title": clip(sentence["title"] or ""),
        "text": clip(sentence["text"], SENTENCE_CHARACTERS),
        "source": sentence["source"] and clip(sentence["source"]),
        "heading": clip(sentence.get("heading") or ""),
        "name": clip(sentence["title"] or (passage_name(page) if is_given(sentence) else page)),
        "place": clip(place(sentence)),
        "neighbour": bool(sentence.get("neighbour")),
        "link": _link(sentence, site),
        "trust": sentence.get("trust"),
        "score": sentence.get("score") or 0.0,
        "hop": bool(sentence["hop"]),
        "read": position in row["evidence_read"] if row.get("evidence_read") is not None else None,
        "gold": (same_page_key(sentence["page"]), sentence["line"]) in gold,
        "stance": None,
        "conflicts": False,
    }


def passage_name(page: str) -> str:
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


def _graphs(graph: Row) -> dict[str, Any]:
    """Edges within a tuple are left out: every pair has one."""
    graphs: dict[str, Any] = {"order": graph["order"]}
    for name in ("claim", "evidence"):
        links = [[edge["source"], edge["target"]] for edge in graph[name]["edges"] if edge["cross"]]
        graphs[name] = {
            "nodes": [
                {key: node[key] for key in NODE_KEYS} | {"text": clip(node["text"])}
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
