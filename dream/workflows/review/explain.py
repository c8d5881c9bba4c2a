"""The report's stories and page, for claims that were checked in this process."""

from collections.abc import Sequence

from dream.formats.claim import GivenPassage
from dream.judges.stage import Verify
from dream.report import stances
from dream.report.contents import Contents, story_of
from dream.report.page import render
from dream.report.selection import Chosen
from dream.report.story import Story
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.runtime.own_files import replacing
from dream.tables import Row
from dream.verdicts.stage import Calibrate
from dream.workflows.checker import Checker


def explain(checker: Checker, row: Row) -> Story:
    """`row` is one of `checker`'s results, and has a verdict."""
    story = story_of(row, checker.settings)
    verify, calibrate = map(checker.runner.stages.get, ("verify", "calibrate"))
    if isinstance(verify, Verify) and verify.judge.is_free and isinstance(calibrate, Calibrate):
        questions = stances.questions([story], [row])
        stances.settle(questions, stances.ask(verify, calibrate, questions))
    return story


def write_page(
    checker: Checker,
    explained: Sequence[tuple[Row, Story]],
    against: tuple[GivenPassage, ...] | None,
    rejects: int,
    file: Location,
) -> None:
    claims = [Chosen(dict(row), number, []) for number, (row, _) in enumerate(explained)]
    stories = [story for _, story in explained]
    left_out = f" {rejects:,} more could not be checked." if rejects else ""
    page = render(
        Contents(claims, stories, checker.settings.claims, {}, against),
        title="Verdicts",
        key=fingerprint(
            [stage.fingerprint for stage in checker.stages], [s["claim"] for s in stories]
        ),
        selection=f"{len(stories):,} checked.{left_out}",
        models={name: code for stage in checker.stages for name, code in stage.revisions().items()},
        trained_parts=checker.runner.stages["verify"].notes().get("trained_parts", ()),
    )
    with replacing(file) as stream:
        stream.write(page)
