"""Each evidence sentence's own stance: one more call of the verifier, made once and kept."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from dream.hashing import fingerprint
from dream.labels import NOT_ENOUGH_INFO
from dream.location import Location
from dream.pipeline.in_process import InProcess
from dream.report.story import Story, may_conflict, set_stance

# A sentence's three probabilities, by its question's key.
Answers = dict[str, list[float]]


class Question(NamedTuple):
    story: Story
    position: int

    @property
    def sentence(self) -> dict:
        return self.story["evidence"][self.position]

    @property
    def key(self) -> str:
        read = (self.sentence[name] for name in ("title", "text", "score"))
        return fingerprint(self.story["statement"], *read)

    @property
    def first_release_key(self) -> str:
        return fingerprint(self.story["statement"], self.sentence["title"], self.sentence["text"])


def questions(stories: Sequence[Story]) -> list[Question]:
    """The sentences with no stance yet, but for mere neighbours. First go those that may have
    decided a verdict, then those that can be in conflict."""
    every = [
        Question(story, position)
        for story in stories
        if story["verdict"]
        for position, sentence in enumerate(story["evidence"])
        if not (sentence["stance"] or sentence["neighbour"])
    ]
    return sorted(every, key=_urgency)


def _urgency(question: Question) -> int:
    if question.sentence["read"] and question.story["verdict"] != NOT_ENOUGH_INFO:
        return 0
    return 1 if may_conflict(question.story, question.sentence) else 2


def ask(runner: InProcess, asked: Sequence[Question]) -> Answers:
    if not asked:
        return {}
    statements = [question.story["statement"] for question in asked]
    stances = runner.stances(statements, [question.sentence for question in asked])
    return {
        question.key: [round(chance, 4) for chance in chances]
        for question, chances in zip(asked, stances, strict=True)
    }


def settle(asked: Sequence[Question], answers: Answers) -> list[Question]:
    """Put `answers` into their stories, and return the questions that are left."""
    left = []
    for question in asked:
        if answer := answers.get(question.key) or answers.get(question.first_release_key):
            set_stance(question.story, question.position, answer)
        else:
            left.append(question)
    return left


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
