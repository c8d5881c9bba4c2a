"""Writes a run's report: at the end of its job, or again later with other claims."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from dream.config import Settings, with_overrides
from dream.errors import DreamError, InputError
from dream.judges.loading import load_judge
from dream.judges.stage import Verify
from dream.report import stances
from dream.report.contents import Contents, story_of
from dream.report.overview import describe, last_name, overview
from dream.report.page import render
from dream.report.selection import select
from dream.report.wholes import parents_of
from dream.runtime.devices import allowed
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.runtime.own_files import refuse_replacing, replacing, seal_of
from dream.runtime.places import lasting
from dream.runtime.progress import Progress
from dream.store.run import REPORT, RunFolder
from dream.verdicts.stage import Calibrate
from dream.workflows.models import with_models
from dream.workflows.outputs import Sources, output_file, searched

logger = logging.getLogger(__name__)

_QUESTIONS_A_STEP = 25

# Gives the answers to each lot of questions.
Asking = Callable[[list[Sequence[stances.Question]]], Iterable[stances.Answers]]


class _Report:
    def __init__(
        self,
        run: RunFolder,
        summary: Mapping[str, Any],
        settings: Settings,
        where: str | None,
        ids: Sequence[str],
    ) -> None:
        self._kind = {"claims.kind": summary.get("claim_kind", "auto")}
        settings = with_overrides(settings, self._kind)
        self._run, self._summary = run, summary
        is_split = settings.claims.split == "sentences"
        selection = select(run, settings.report.claims, where, ids, is_split)
        self._overview = overview(run, summary, selection)
        self._selection = describe(selection, where, ids)
        is_part = selection.chosen < selection.matching
        stories = [
            story_of(row, settings) | {"sampled": is_part and "sample" in groups}
            for row, _, groups in selection.claims
        ]
        parents = parents_of(run, selection.claims)
        self._contents = Contents(selection.claims, stories, settings.claims, parents)
        self._verify = summary["stages"].get("verify", {})
        judging = [summary["stages"].get(n, {}) for n in ("parse", "graph", "verify", "calibrate")]
        codes = [stage.get("fingerprint") for stage in judging]
        self._kept = stances.KeptAnswers(run.work, fingerprint(codes))
        can_ask = self._verify.get("is_free") and not any("class" in stage for stage in judging)
        rows = [claim.row for claim in selection.claims]
        self._questions = stances.questions(stories, rows) if can_ask else []

    def open_questions(self, most: int | None) -> list[stances.Question]:
        """Those of the first `most` questions that no earlier report has answered."""
        return [q for q in self._questions[:most] if q.key not in self._kept.answers]

    def ask_here(self, settings: Settings, lots: Iterable[Any]) -> Iterator[stances.Answers]:
        settings = with_overrides(settings, self._kind)
        verify = Verify(load_judge(settings), settings)
        calibrate = Calibrate(verify, settings)
        if not set(verify.revisions().values()) <= set(self._summary["models"].values()):
            raise InputError(f"the judge {verify.judge_name} has changed since the run")
        with allowed(settings.engine.gpus):
            yield from (stances.ask(verify, calibrate, lot) for lot in lots)

    def answer(self, questions: Sequence[stances.Question], ask: Asking) -> None:
        """A judge that is gone or has changed costs the stances, not the report."""
        starts = range(0, len(questions), _QUESTIONS_A_STEP)
        try:
            with Progress("Sentence stances", len(questions), "sentences") as progress:
                for answers in ask([questions[at : at + _QUESTIONS_A_STEP] for at in starts]):
                    self._kept.add(answers)
                    progress.advance(len(answers))
        except (DreamError, MemoryError) as error:
            logger.warning("Some sentences in the report have no stance: %s", error)

    def write(self, file: Location) -> Location:
        stances.settle(self._questions, self._kept.answers)
        page = render(
            self._contents,
            title=last_name(self._summary["input"]),
            key=self._summary["fingerprint"],
            selection=self._selection,
            models=self._summary["models"],
            trained_parts=self._verify.get("trained_parts", ()),
            overview=self._overview,
        )
        # A run's own report may have no seal, and one that was edited has been refused or kept.
        with replacing(file, whatever_is_there=file == self._run / REPORT) as stream:
            stream.write(page)
        return file


def write_report(
    run: RunFolder,
    summary: Mapping[str, Any],
    settings: Settings,
    where: str | None = None,
    ids: Sequence[str] = (),
    ask: Asking | None = None,
) -> Location:
    """A job's own report. It asks for stances only if the job itself had to load the verifier."""
    report = _Report(run, summary, settings, where, ids)
    has_verified = summary["stages"].get("verify", {}).get("rows_computed")
    if has_verified and (questions := report.open_questions(settings.report.stances)):
        report.answer(questions, ask or partial(report.ask_here, settings))
    return report.write(run / REPORT)


def rewrite_report(
    folder: str | Location,
    settings: Settings,
    *,
    where: str | None = None,
    ids: Sequence[str] = (),
    out: str | Location | None = None,
    most_stances: int | None = None,
) -> Location:
    """A finished run's report. Only `settings.report` counts; the rest is as the run had it."""
    run = RunFolder.open(folder)
    summary = run.summary()
    if "verdicts" not in summary:
        raise InputError(f"{run} checked no claims, so there is nothing to report")
    file, data = run / REPORT, {"data": summary["settings"]["data"]}
    if out is not None and lasting(out) != file:
        inputs = summary.get("job", {}).get("inputs", {}).values()
        file = html_file(out, "--out", [*inputs, *searched(with_overrides(settings, data))])
    elif seal_of(file).exists():
        refuse_replacing(file)
    settings = with_overrides(settings, {"claims": summary["settings"]["claims"]})
    report = _Report(run, summary, settings, where, ids)
    if questions := report.open_questions(most_stances):
        report.write(file)
        logger.info("%s can be read now; it is written again with the sentences' stances", file)
        try:
            report.answer(questions, partial(report.ask_here, with_models(settings, str(run))))
        except KeyboardInterrupt:
            report.write(file)
            raise
    return report.write(file)


def html_file(where: str | Location, flag: str, inputs: Sources) -> Location:
    if not str(where).lower().endswith((".html", ".htm")):
        raise InputError(f"{where}: name a file that ends in .html")
    return output_file(where, flag, searches=inputs)
