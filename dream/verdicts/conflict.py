"""The stages `weigh`, which asks the judge about each source alone, and `conflict`.

The numbers here were chosen by judgement.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from dream import tables
from dream.judges.stage import Verify
from dream.labels import REFUTES, SUPPORTS
from dream.runtime.location import Location
from dream.stage import Stage
from dream.tables import Row
from dream.text.cover import Terms, sentence_terms, terms
from dream.text.evidence import document_key
from dream.verdicts.stage import Calibrate

# A source must be this sure of its stance to be in conflict with another.
CONFLICT_CONFIDENCE = 0.6

# A rival's best sentence lies this close to the best of all. Another number alone can cost it 5.
_CLOSE_SCORE = 8.0
# It has this much of the claim's words, and of as many as the best source has.
_OF_THE_CLAIM, _OF_THE_BEST = 0.5, 0.75
_CAPITALISED = re.compile(r"(?:\b[A-Z]\w*(?: (?=[A-Z]))?)+")


def rivals(statement: str, evidence: Sequence[Row], most: int) -> list[list[int]]:
    """For each source that speaks of the claim, its positions in `evidence`. A lone one has none.

    A model often takes a sentence about something else for a contradiction, so a source must
    name the claim's subject if the best one does.
    """
    sources: dict[tuple[str, str], list[int]] = {}
    for position, sentence in enumerate(evidence):
        if sentence["text"].strip():
            sources.setdefault(document_key(sentence), []).append(position)
    if len(sources) < 2:
        return []

    def score(positions: list[int]) -> float:
        return max(evidence[position]["score"] or 0.0 for position in positions)

    def held(positions: list[int]) -> Terms:
        return claim & frozenset().union(*(sentence_terms(evidence[p]) for p in positions))

    # Numbers are what sources most often disagree on.
    claim = frozenset(term for term in terms(statement) if not term[0].isdigit())
    best, *others = sorted(sources.values(), key=score, reverse=True)
    subject = _subject(statement) & held(best)
    least = max(_OF_THE_CLAIM * len(claim), _OF_THE_BEST * len(held(best)))
    close = [
        other
        for other in others
        if score(best) - score(other) <= _CLOSE_SCORE
        and not all(evidence[position].get("neighbour") for position in other)
        and subject <= held(other)
        and len(held(other)) >= least
    ]
    return [best, *close[: most - 1]] if close else []


def _subject(statement: str) -> Terms:
    """The first name, if it stands in the claim's first half."""
    claim = terms(statement)
    for run in _CAPITALISED.finditer(statement):
        if 2 * run.start() < len(statement) and (found := terms(f"a {run[0]}") & claim):
            return found
    return frozenset()


class Weigh(Stage):
    """A row with one source costs it nothing, and it uses the model that `verify` has loaded."""

    name = "weigh"

    def __init__(self, verify: Verify, calibrate: Calibrate, most: int) -> None:
        self.verify, self.most, self.wants_gpu = verify, most, verify.wants_gpu
        judged = [field for field in verify.writes if field.name in calibrate.reads]
        self.reads = (*verify.reads, *(field.name for field in judged))
        self.writes = pa.schema([("source_judgements", pa.list_(pa.struct(judged)))])
        self._asked = 0

    @property
    def users_code(self) -> object | None:
        return self.verify.users_code

    def identity(self) -> Mapping[str, Any]:
        return {"verify": self.verify.fingerprint, "most": self.most}

    def locations(self) -> list[Location]:
        return self.verify.locations()

    def counters(self) -> Mapping[str, int]:
        return {"sources_asked": self._asked}

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = table.select(self.reads).to_pylist()
        judgements: list[list[Row]] = [[] for _ in rows]
        lists, asked = [], []
        for row, found in zip(rows, judgements, strict=True):
            for own in rivals(row["statement"], row["evidence"], self.most):
                if row["evidence_read"] and set(row["evidence_read"]) <= set(own):
                    found.append(row)
                else:
                    lists.append(found)
                    asked.append((row, own))
        self._asked += len(asked)
        for found, answer in zip(lists, self.verify.on_subsets(asked), strict=True):
            found.append(answer)
        return pa.table([judgements], schema=self.writes)


class Conflict(Stage):
    """Calibrates each source's judgement, and cites the sources if they disagree."""

    name = "conflict"
    is_cheap = True
    writes = pa.schema([("conflict", tables.CONFLICT), ("conflict_flags", tables.STRINGS)])

    def __init__(self, calibrate: Calibrate) -> None:
        self.calibrate, self.reads = calibrate, (*calibrate.reads, "source_judgements")

    def identity(self) -> Mapping[str, Any]:
        return {"calibrate": self.calibrate.fingerprint}

    def __call__(self, table: pa.Table) -> pa.Table:
        found = []
        for number, judgements in enumerate(table["source_judgements"].to_pylist()):
            [row] = table.slice(number, 1).to_pylist() if judgements else [{}]
            alone = [row | judgement for judgement in judgements if judgement["evidence_read"]]
            stances = self.calibrate.verdicts(alone) if alone else []
            sides = [
                _side(source, stance)
                for source, stance in zip(alone, stances, strict=True)
                if stance["verdict"] in (SUPPORTS, REFUTES)
                and stance["confidence"] >= CONFLICT_CONFIDENCE
            ]
            found.append(sides if len({side["verdict"] for side in sides}) > 1 else [])
        flags = [[tables.IN_CONFLICT] * bool(sides) for sides in found]
        return pa.table([found, flags], schema=self.writes)


def _side(source: Row, stance: Row) -> dict[str, Any]:
    """It is cited by the best of its sentences that were read."""
    position = min(source["evidence_read"])
    return {**source["evidence"][position], **stance, "position": position}
