"""What is wrong with a claim and what says so, as far as a run can tell, and how it is known."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from dream.labels import REFUTES, SUPPORTS
from dream.report.alignment import Line, align
from dream.report.story import CONFLICT_CONFIDENCE, Row, Story
from dream.text.spans import Span, Word, merged, overlaps, spans_where, stems, words

# Chosen by judgement.
_MOST_DECIDING = 3
_MOST_CANDIDATES = 2
_MOST_MARKS_ANSWERED = 20
_CONTEXT_WORDS = 3


def reason(story: Story) -> dict[str, Any]:
    """Of a story whose stances are settled. Marks are offsets into its `text` or a sentence's."""
    evidence = story["evidence"]
    read = [position for position, each in enumerate(evidence) if each["read"] is not False]
    basis, deciding = _deciding(story, read)
    lines = align(story, read, deciding)
    # What is wrong with a refuted claim may stand, about something else, in another sentence.
    marked_by, marks = _marks(story, deciding if story["verdict"] == REFUTES else read)
    in_order = sorted(deciding, key=story["reading_order"].index)
    return {
        "basis": basis,
        "deciding": [_held_against(story, position, marks, lines) for position in in_order],
        "marks": marks,
        "marked_by": marked_by,
        "lines": lines,
    }


def _marks(story: Story, compared: Sequence[int]) -> tuple[str | None, list[Span]]:
    if story["unsupported"] is not None:
        return "run", story["unsupported"]
    if not compared or story["verdict"] in (SUPPORTS, None):
        return None, []
    known = set().union(*(_says(story["evidence"][position]) for position in compared))
    return "words", spans_where(story["text"], lambda word: word.stem not in known)


def _deciding(story: Story, read: Sequence[int]) -> tuple[str, list[int]]:
    """The sentences to show first, and why these:

    none       no sentence was read
    only       the verifier read no other
    marked     the verifier held the claim's marked words against words of these
    alone      asked about this sentence alone, the verifier gives the same verdict
    together   asked about each sentence alone, it never does; these cover most of the claim's words
    nearest    nothing settles the claim; this covers most of its words
    words      the stances are not known; these cover most of its words
    ranked     likewise, for a refuted claim; the run ranked this first
    """
    evidence, verdict = story["evidence"], story["verdict"]
    if not read:
        return "none", []
    if len(read) == 1 and evidence[read[0]]["read"]:
        return "only", list(read)
    if held := [position for position, *_ in story["held_against"] if position in read]:
        return "marked", list(dict.fromkeys(held))[:_MOST_DECIDING]
    if verdict not in (SUPPORTS, REFUTES):
        return "nearest", _covering(story, read)[:1]
    stances = {position: stance for position in read if (stance := evidence[position]["stance"])}
    if agreeing := [position for position in stances if stances[position]["verdict"] == verdict]:
        sure = [each for each in agreeing if stances[each]["confidence"] >= CONFLICT_CONFIDENCE]
        return "alone", (sure or agreeing)[:1]
    # One that is known not to give the verdict is the worse guess.
    likeliest = sorted(read, key=lambda each: (each in stances, evidence[each]["neighbour"]))
    covering = _covering(story, likeliest)
    if not all(each in stances or evidence[each]["neighbour"] for each in read) or not stances:
        # A claim is often refuted by a sentence that has few of its words.
        return ("words", covering) if verdict == SUPPORTS else ("ranked", likeliest[:1])
    others = [position for position in read if position not in covering]
    return "together", covering if len(covering) > 1 else covering + others[:1]


def _covering(story: Story, positions: Sequence[int]) -> list[int]:
    """The sentence with most of the claim's words, then those that add most. Earlier ones win."""
    left, chosen = stems(story["text"]), list[int]()
    says = {position: _says(story["evidence"][position]) for position in positions}
    while len(chosen) < _MOST_DECIDING:
        best = max(positions, key=lambda position: len(left & says[position]))
        if chosen and not left & says[best]:
            break
        chosen.append(best)
        left -= says[best]
    return chosen


def _says(sentence: Row) -> set[str]:
    return stems(sentence["title"], sentence["heading"], sentence["text"])


def _held_against(
    story: Story, position: int, marks: Sequence[Span], lines: Sequence[Line]
) -> dict[str, Any]:
    """The sentence's words that the claim has too, and those that it says instead of the marked."""
    text, claim = story["evidence"][position]["text"], words(story["text"])
    claimed, sentence = {word.stem for word in claim}, words(text)
    phrases = spans_where(text, lambda word: word.stem not in claimed)
    against = [span for sentence, *span in story["held_against"] if sentence == position]
    for mark in [] if against else marks[:_MOST_MARKS_ANSWERED]:
        marked = {word.stem for word in claim if word.stem and overlaps(word[:2], [mark])}
        nodes = _aligned_nodes(story, position, marked, lines)
        against += _in_its_place(claim, mark, sentence, phrases) or _few(
            [phrase for phrase in phrases if overlaps(phrase, nodes)]
        )
        digits = {len(stem) for stem in marked if stem.isdigit()}
        alike = (w for w in sentence if w.stem.isdigit() and len(w.stem) in digits)
        against += _few([[word.start, word.end] for word in alike if word.stem not in claimed])
    if story["verdict"] == REFUTES and "not" not in claimed:
        against += [[word.start, word.end] for word in sentence if word.stem == "not"]
    return {
        "position": position,
        "shared": spans_where(text, lambda word: word.stem in claimed),
        "against": merged(against, len(text)),
    }


def _few(spans: list[Span]) -> list[Span]:
    """Many candidates point at nothing."""
    return spans if len(spans) <= _MOST_CANDIDATES else []


def _in_its_place(
    claim: Sequence[Word], mark: Span, sentence: Sequence[Word], phrases: Sequence[Span]
) -> list[Span]:
    """The phrase with the most of the same words around it: "twin" for "its [three] towers"."""
    before, after = _around(claim, mark)

    def likeness(phrase: Span) -> int:
        sides = zip((before, after), _around(sentence, phrase), strict=True)
        same = [
            pair[0]
            for side in sides
            for pair in takewhile(lambda pair: _is_same(*pair), zip(*side, strict=False))
        ]
        return sum(2 if word.stem else 1 for word in same)

    best = max(phrases, key=likeness, default=None)
    return [best] if best and likeness(best) > 1 else []


def _around(text: Sequence[Word], span: Span) -> tuple[Sequence[Word], Sequence[Word]]:
    """The words on each side of `span`, the nearest first."""
    first, end = (bisect_left(text, edge, key=lambda word: word.start) for edge in span)
    return text[max(0, first - _CONTEXT_WORDS) : first][::-1], text[end : end + _CONTEXT_WORDS]


def _is_same(first: Word, second: Word) -> bool:
    return (first.stem or first.folded) == (second.stem or second.folded)


def _aligned_nodes(
    story: Story, position: int, marked: set[str], lines: Sequence[Line]
) -> Sequence[Span]:
    """Where in the sentence the lines from the marked words end."""
    graph = story["graph"]
    targets = (
        graph["evidence"]["nodes"][line.target]
        for line in lines
        if stems(graph["claim"]["nodes"][line.source]["text"]) & marked
    )
    return [[node["start"], node["end"]] for node in targets if node["sentence"] == position]
