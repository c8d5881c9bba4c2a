"""Each evidence sentence's own stance: one more call of the verifier, made once and kept."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from dream.errors import DreamError
from dream.labels import NOT_ENOUGH_INFO
from dream.pipeline.in_process import InProcess
from dream.pipeline.isolation import with_reject_column
from dream.pipeline.own_stages import OwnStage
from dream.report.story import Story, may_conflict, set_stance
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.tables import EVIDENCE, GRAPH, PROBABILITY_COLUMNS, REJECT
from dream.verification.stages import Verify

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


def has_stances(runner: InProcess) -> bool:
    judging = [runner.stages.get(name) for name in ("parse", "graph", "verify", "calibrate")]
    return all(judging[1:]) and not any(isinstance(stage, OwnStage) for stage in judging)


def _stances(runner: InProcess, statements: list[str], sentences: list[dict]) -> list[list[float]]:
    verify = runner.stages["verify"]
    assert isinstance(verify, Verify)
    evidence = pa.array([[sentence] for sentence in sentences], EVIDENCE)
    no_graphs = pa.nulls(len(evidence), GRAPH)
    table = pa.table(
        {"claim": statements, "statement": statements, "evidence": evidence, "graph": no_graphs}
    )
    names = ["predicates", "parse", "graph"] * verify.judge.needs_structure
    stages = map(runner.stages.get, [*names, "verify", "calibrate"])
    table = runner.run(with_reject_column(table), list(filter(None, stages)))
    if reasons := table[REJECT].drop_null().to_pylist():
        raise DreamError(reasons[0])
    return [list(row.values()) for row in table.select(PROBABILITY_COLUMNS).to_pylist()]


def ask(runner: InProcess, asked: Sequence[Question]) -> Answers:
    if not asked:
        return {}
    statements = [question.story["statement"] for question in asked]
    stances = _stances(runner, statements, [question.sentence for question in asked])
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
