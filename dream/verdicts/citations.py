"""The `cite` stage: whether the passages that a sentence cites are the ones that support it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from dream import tables
from dream.judges.stage import Verify
from dream.labels import NO_CLAIM, SUPPORTS
from dream.retrieval.given import GivenDocument
from dream.runtime.location import Location
from dream.screening.markup import citations
from dream.stage import Stage
from dream.tables import REJECT, Row
from dream.text.cover import covering, sentence_terms, terms
from dream.text.words import words
from dream.verdicts.stage import Calibrate

# Of the cited passages, the sentences that are worth reading.
_CANDIDATES = 5
# As a single text numbers the passages that it holds.
_LABEL = re.compile(
    r"(?i)(?<![^\r\n])\[(\d{1,3})\]"
    r"|\b(?:passage|document|source|context|chunk|excerpt) #?(\d{1,3})[\]:]"
)


class Cite(Stage):
    """The judge that decided is asked again only if it read more than was cited, and is free."""

    name = "cite"
    version = 2
    writes = pa.schema([("citations", tables.CITATIONS), ("cite_flags", tables.STRINGS)])
    reads = (
        *("claim", "statement", "evidence", "given_evidence", "given_passages"),
        *("evidence_read", "verdict", "judged_by", "decide_flags"),
    )

    def __init__(self, rungs: Sequence[tuple[Verify, Calibrate]]) -> None:
        self._names = [verify.judge_name for verify, _ in rungs]
        self._free = [(verify, calibrate) for verify, calibrate in rungs if verify.judge.is_free]
        self.wants_gpu = any(verify.wants_gpu for verify, _ in self._free)

    @property
    def users_code(self) -> object | None:
        return tuple(v.users_code for v, _ in self._free if v.users_code is not None) or None

    def identity(self) -> Mapping[str, Any]:
        free = [[stage.fingerprint for stage in rung] for rung in self._free]
        return {"judges": self._names, "free": free}

    def locations(self) -> list[Location]:
        return [place for verify, _ in self._free for place in verify.locations()]

    def __call__(self, table: pa.Table) -> pa.Table:
        found: list[list[dict[str, Any]]] = []
        questions: dict[str, list[tuple[list[dict[str, Any]], Row]]] = {n: [] for n in self._names}
        for row in table.select(self.reads).to_pylist():
            cited, alone = _checked(row) if row["verdict"] != NO_CLAIM else ([], None)
            found.append(cited)
            if alone:
                questions.get(row["judged_by"], questions[self._names[0]]).append((cited, alone))
        for verify, calibrate in self._free:
            own = questions[verify.judge_name]
            answers = verify.on_subsets([(row, range(len(row["evidence"]))) for _, row in own])
            for (cited, _), judged in zip(own, answers, strict=True):
                if not judged.get(REJECT):
                    _settle(cited, calibrate.verdicts([judged])[0]["verdict"] == SUPPORTS)
        flags = [
            [tables.WRONG_CITATION] * any(c["supports"] is False for c in own) for own in found
        ]
        return pa.table([found, flags], schema=self.writes)


def _checked(row: Row) -> tuple[list[dict[str, Any]], Row | None]:
    """Its citations, and if they are still open, the row with only the evidence that it cites."""
    passages, is_supported = _passages(row), row["verdict"] == SUPPORTS
    read = [row["evidence"][position] for position in row["evidence_read"] or ()]
    if not (marks := citations(row["claim"])):
        cover = covering(terms(row["statement"]), list(map(sentence_terms, read)), len(read))
        needed = [read[position] for position in cover] or read[:1]
        names = dict.fromkeys(_passage_of(sentence, passages) for sentence in needed)
        return [{"passage": name, "supports": True} for name in names if is_supported], None
    cited: list[dict[str, Any]] = []
    for mark in marks:
        name = _named(mark, passages, row["given_evidence"] or "")
        cited.append({"passage": name, "cited_as": mark, "supports": None if name else False})
    own = [passage for passage in passages if passage["name"] in {c["passage"] for c in cited}]
    is_all_cited = {_passage_of(s, passages) for s in read} <= {each["name"] for each in own}
    if is_all_cited or not own or tables.VETOED in (row["decide_flags"] or ()):
        _settle(cited, is_supported)
        return cited, None
    found = GivenDocument(row["given_evidence"], own).candidates(
        row["statement"], _CANDIDATES, None
    )
    return cited, {**row, "evidence": [sentence | {"score": 0.0} for sentence in found]}


def _settle(cited: list[dict[str, Any]], supports: bool) -> None:
    for citation in cited:
        citation["supports"] = supports and bool(citation["passage"])


def _passages(row: Row) -> list[Row]:
    given, text = row["given_passages"] or [], row["given_evidence"] or ""
    labels = list(_LABEL.finditer(text)) if len(given) == 1 else []
    ends = [*(label.start() for label in labels[1:]), len(text)]
    numbered = [
        {"name": label[1] or label[2], "title": None, "start": label.start(), "end": end}
        for label, end in zip(labels, ends, strict=False)
    ]
    return list(numbered) if len(labels) > 1 else given


def _passage_of(sentence: Row, passages: Sequence[Row]) -> str:
    if sentence["page"] in (passage["name"] for passage in passages):
        return sentence["page"]
    begun = [passage for passage in passages if passage["start"] <= (sentence["start"] or 0)]
    return begun[-1]["name"] if begun else sentence["page"]


def _named(mark: str, passages: Sequence[Row], text: str) -> str | None:
    """A mark is a passage's id or else its place; or its file or title, or a name in its text."""
    names = [passage["name"] for passage in passages]
    if mark in names or mark.isdigit():
        return mark if mark in names else dict(enumerate(names, 1)).get(int(mark))
    said = _spaced(mark)
    for passage in passages:
        spellings = (passage["name"], PurePosixPath(passage["name"]).stem, passage["title"] or "")
        if any(_spaced(own) in said for own in spellings if any(map(str.isalpha, own))):
            return passage["name"]
    naming = (p["name"] for p in passages if said in _spaced(text[p["start"] : p["end"]]))
    # A lone text with no name may be called anything.
    return next(naming, tables.GIVEN_PAGE if names == [tables.GIVEN_PAGE] else None)


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "
