"""Each evidence sentence's own stance: one more call of the judge, made once and kept."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from dream.errors import DreamError
from dream.judges.stage import Verify
from dream.labels import LABELS, NOT_ENOUGH_INFO
from dream.report.story import Story, may_conflict, set_stance
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.tables import PROBABILITY_COLUMNS, REJECT, Row, is_given
from dream.verdicts.stage import Calibrate

# A sentence's three probabilities, by its question's key.
Answers = dict[str, list[float]]


class Question(NamedTuple):
    story: Story
    row: Row
    position: int

    @property
    def sentence(self) -> dict:
        return self.story["evidence"][self.position]

    @property
    def key(self) -> str:
        read = (self.sentence[name] for name in ("title", "text", "score"))
        return fingerprint(self.story["statement"], *read)


def questions(stories: Sequence[Story], rows: Sequence[Row]) -> list[Question]:
    """The sentences of an index that may have decided a verdict, then those that can be in
    conflict. What came with a claim is read as a whole."""
    every = [
        Question(story, row, position)
        for story, row in zip(stories, rows, strict=True)
        if story["verdict"] in LABELS
        for position, sentence in enumerate(story["evidence"])
        if may_conflict(story, sentence)
        and not (sentence["stance"] or sentence["neighbour"] or is_given(row["evidence"][position]))
    ]
    return sorted(
        every, key=lambda q: not q.sentence["read"] or q.story["verdict"] == NOT_ENOUGH_INFO
    )


def ask(verify: Verify, calibrate: Calibrate, asked: Sequence[Question]) -> Answers:
    judged = verify.on_subsets([(_with_roles(q.row), [q.position]) for q in asked])
    if reasons := [row[REJECT] for row in judged if row.get(REJECT)]:
        raise DreamError(reasons[0])
    return {
        question.key: [round(verdict[name], 4) for name in PROBABILITY_COLUMNS]
        for question, verdict in zip(asked, calibrate.verdicts(judged), strict=True)
    }


def _with_roles(row: Row) -> Row:
    """They are not published, but the claim's graph is made of them.

    The working goes, since it may rest on other sentences.
    """
    return {**row, "roles": row.get("graph") and [row["graph"]["claim"]["nodes"]], "working": None}


def settle(asked: Sequence[Question], answers: Answers) -> None:
    for question in asked:
        if answer := answers.get(question.key):
            set_stance(question.story, question.position, answer)


class KeptAnswers:
    """The answers of one verifier, in a run's `work`. Losing them costs only time."""

    def __init__(self, work: Location, verifier_fingerprint: str) -> None:
        self._file = work / "stances" / f"{verifier_fingerprint}.json"
        self.answers: Answers = {}
        with suppress(OSError, ValueError):
            self.answers = self._file.read_json()

    def add(self, answers: Answers) -> None:
        self.answers |= answers
        with suppress(OSError):  # someone else's run may be read-only
            self._file.write_json(self.answers)
