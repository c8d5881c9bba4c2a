"""The report's stories and page, for claims that were checked in this process."""

from collections.abc import Mapping, Sequence
from typing import Any

from dream.judges.stage import Verify
from dream.report import stances
from dream.report.page import render
from dream.report.story import Story
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.runtime.own_files import replacing
from dream.verdicts.stage import Calibrate
from dream.workflows.checker import Checker
from dream.workflows.review.report import story_of


def explain(checker: Checker, row: Mapping[str, Any]) -> Story:
    """`row` is one of `checker`'s results, and has a verdict."""
    story = story_of(row, checker.settings)
    verify, calibrate = map(checker.runner.stages.get, ("verify", "calibrate"))
    if isinstance(verify, Verify) and verify.judge.is_free and isinstance(calibrate, Calibrate):
        questions = stances.questions([story], [row])
        stances.settle(questions, stances.ask(verify, calibrate, questions))
    return story


def write_page(checker: Checker, stories: Sequence[Story], rejects: int, file: Location) -> None:
    left_out = f" {rejects:,} more could not be checked." if rejects else ""
    page = render(
        [story | {"number": number} for number, story in enumerate(stories)],
        title="Verdicts",
        key=fingerprint(
            [stage.fingerprint for stage in checker.stages], [s["claim"] for s in stories]
        ),
        selection=f"{len(stories):,} checked.{left_out}",
        models={name: code for stage in checker.stages for name, code in stage.revisions().items()},
        trained_parts=checker.runner.stages["verify"].notes().get("trained_parts", ()),
        evidence_column=next(iter(checker.settings.claims.evidence_columns), None),
    )
    with replacing(file) as stream:
        stream.write(page)
