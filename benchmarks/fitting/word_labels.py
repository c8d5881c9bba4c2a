"""Makes word labels where people gave none: from VitaminC's revisions, and by changing claims."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from benchmarks.accuracy.grounded_sets import Row
from dream.config.structure import SrlSettings
from dream.srl.engines import EngineChoice
from dream.text.cover import terms

_WORD = re.compile(r"\w+(?:[.,]\d+)*")
_NUMBER = re.compile(r"\b\d+\b(?![.,]\d)")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)+")
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|can|will|should)\b(?! (?:not|no|never|also)\b)")
_MONTHS = "January February March April June July August September October November December"
_MONTH = re.compile(rf"\b(?:{_MONTHS.replace(' ', '|')})\b")
_ARGUMENTS = ("ARG0", "ARG1", "ARG2", "ARGM-LOC", "ARGM-TMP")
_LONGEST_ARGUMENT = 5
_MOST_MARKED = 4
_FEWEST_TERMS = 3

Span = tuple[int, int]
# The characters to replace, what replaces them, and the label that the claim then has.
Change = tuple[Span, str, str]


def with_revision_marks(rows: Sequence[Row]) -> list[Row]:
    """Wrong words are those by which a claim, or its evidence, differs from a supported one."""
    supported = [row for row in rows if row["label"] == "SUPPORTS"]
    by_claim = {row["claim"]: row for row in supported}
    by_document = {row["document"]: row for row in supported}

    def marked(row: Row) -> Row:
        lost, claim = frozenset[str](), terms(row["claim"])
        if other := by_claim.get(row["claim"]):
            lost = claim & terms(other["document"]) - terms(row["document"])
        if not lost and (other := by_document.get(row["document"])):
            lost = claim - terms(other["claim"]) - terms(row["document"])
        spans = [word.span() for word in _WORD.finditer(row["claim"]) if terms(word[0]) & lost]
        return row | {"wrong": spans} if 0 < len(spans) <= _MOST_MARKED else row

    return [row if row["label"] == "SUPPORTS" else marked(row) for row in rows]


def trimmed(rows: Sequence[Row]) -> Iterator[Row]:
    """Claims less their one wrong span. A set with no supported claims would be known by style."""
    for row in rows:
        (start, end), *others = row["wrong"]
        claim = re.sub(r"^\W+| (?=[ ,.])", "", row["claim"][:start] + row["claim"][end:])
        if not others and len(terms(claim)) >= _FEWEST_TERMS:
            changes = {"claim": claim[0].upper() + claim[1:], "label": "supported", "wrong": []}
            yield row | changes | {"id": f"{row['id']}-trimmed"}


def corrupted(rows: Sequence[Row], seed: int = 0) -> Iterator[Row]:
    """Supported claims with one thing changed. `instead` is what stood in its place."""
    chance = random.Random(seed)
    parsed = EngineChoice(SrlSettings()).load().parse([row["claim"] for row in rows])
    arguments = [
        [
            (span.role, sentence.characters(span))
            for frame in sentence.frames
            for span in frame.spans
            if span.role in _ARGUMENTS
        ]
        for sentence in parsed
    ]
    fillers = defaultdict(list)
    for row, own in zip(rows, arguments, strict=True):
        for role, span in own:
            if _is_swappable(text := row["claim"][slice(*span)]):
                fillers[role].append(text)
    for row, own in zip(rows, arguments, strict=True):
        claim, document = row["claim"], str(row["document"])
        kinds = [
            list(_numbers_and_dates(claim, document, chance)),
            list(_other_arguments(claim, document, own, fillers, chance)),
            list(_other_names(claim, document, chance)),
            [((m.end() + 1,) * 2, "not ", "REFUTES") for m in _AUXILIARY.finditer(claim)][:1],
        ]
        if changes := [chance.choice(kind) for kind in kinds if kind]:
            (start, end), text, label = chance.choice(changes)
            yield row | {
                "id": f"{row['id']}-corrupted",
                "claim": claim[:start] + text + claim[end:],
                "label": label,
                "wrong": [(start, start + len(text.rstrip()))],
                "instead": claim[start:end],
            }


def _is_swappable(text: str) -> bool:
    return bool(terms(text)) and len(text.split()) <= _LONGEST_ARGUMENT


def _numbers_and_dates(claim: str, document: str, chance: random.Random) -> Iterator[Change]:
    # "Over 50" stays true of many other numbers.
    if re.search(r"\b(?:than|over|under|least|most|before|after|about|around)\b", claim):
        return
    for found in _NUMBER.finditer(claim):
        other = str(abs(int(found[0]) + chance.choice([-9, -4, -2, -1, 1, 3, 5, 10])))
        if found[0] in _NUMBER.findall(document) and other not in document:
            yield found.span(), other, "REFUTES"
    for found in _MONTH.finditer(claim):
        if found[0] in document and (other := chance.choice(_MONTHS.split())) not in document:
            yield found.span(), other, "REFUTES"


def _other_arguments(
    claim: str,
    document: str,
    arguments: Sequence[tuple[str, Span]],
    fillers: dict[str, list[str]],
    chance: random.Random,
) -> Iterator[Change]:
    known = terms(f"{claim} {document}")
    for role, span in arguments:
        if _is_swappable(claim[slice(*span)]):
            other = chance.choice(fillers[role])
            if not terms(other) & known:
                yield span, other, "unsupported"


def _other_names(claim: str, document: str, chance: random.Random) -> Iterator[Change]:
    """The document has the new name too, so word overlap cannot tell."""
    names = [name for name in _NAME.findall(document) if not terms(name) & terms(claim)]
    for found in _NAME.finditer(claim):
        if names and found[0] in document:
            yield found.span(), chance.choice(names), "unsupported"
