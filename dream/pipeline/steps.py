"""The stages, in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import NamedTuple

import pyarrow as pa

from dream.config import Settings, with_overrides
from dream.errors import InputError
from dream.figures.stage import Figures
from dream.graph.stages import GraphStage, NoGraph
from dream.judge import Judge
from dream.judges.loading import checked, load_judge
from dream.judges.stage import Verify
from dream.pipeline.own_stages import check_columns, own_stages
from dream.retrieval.generation import Generation
from dream.retrieval.layout import fever_share
from dream.retrieval.sources import places
from dream.retrieval.stages import GivenEvidence, Hop, retrieve_stage
from dream.retrieval.staleness import warn_if_stale
from dream.runtime.location import Location
from dream.screening.stages import Screen
from dream.selection.stages import Rescore, Select
from dream.srl.stages import FindPredicates, ParseStage
from dream.stage import Stage
from dream.verdicts.citations import Cite
from dream.verdicts.conflict import Conflict, Weigh
from dream.verdicts.correction import Correct, Mend
from dream.verdicts.decide import Decide
from dream.verdicts.denials import Mention
from dream.verdicts.ladder import Ladder
from dream.verdicts.stage import Calibrate

Place = str | PathLike[str] | Location
Indexes = Place | Sequence[Place] | None


class OwnJudge(NamedTuple):
    """An instance, which `judge.use` cannot name, and its place there."""

    rung: int
    judge: Judge


# What a user gives as objects.
Own = Sequence[Stage | OwnJudge]


class NoSource(InputError):
    def __str__(self) -> str:
        return (
            "name either an index (--index, built by `dream index`) or the column that holds "
            "each claim's own evidence (--evidence-column)"
        )


@dataclass
class _Plan:
    settings: Settings
    index: Location | None
    hops: bool
    # The user's instances, by their rung.
    judges: dict[int, Judge]
    # Those so far, by name.
    stages: dict[str, Stage]
    rung: int = 0

    @property
    def columns(self) -> dict[str, pa.Field]:
        return {field.name: field for stage in self.stages.values() for field in stage.writes}

    @property
    def rungs(self) -> list[tuple[Verify, Calibrate]]:
        """The judges so far, unless a user's stage does a part of their work."""
        verifying = [stage for stage in self.stages.values() if isinstance(stage, Verify)]
        calibrating = [stage for stage in self.stages.values() if isinstance(stage, Calibrate)]
        return list(zip(verifying, calibrating, strict=False))


class _Step(NamedTuple):
    name: str
    # The `--until` that it belongs to.
    until: str
    # The column that it works towards. It is left out if a user's stage has written that.
    result: str
    build: Callable[[_Plan], Stage | None]


def _screen(plan: _Plan) -> Stage:
    return Screen(plan.settings.kind.claims_are_bare)


def _retrieve(plan: _Plan) -> Stage:
    if not (plan.index or plan.settings.claims.evidence_column):
        raise NoSource
    if plan.settings.claims.within_column and not plan.index:
        raise InputError("--within-column names documents of an index, so it needs --index")
    if plan.settings.claims.filters and not plan.index:
        raise InputError("--filter chooses among the documents of an index, so it needs --index")
    return retrieve_stage(plan.settings, plan.index)


def _select(plan: _Plan) -> Stage:
    column = "selected" if plan.hops else "evidence"
    return Select(plan.settings.scorer, column, plan.settings.reader.passage_words)


def _hop(plan: _Plan) -> Stage | None:
    return Hop(plan.settings, plan.index) if plan.hops and plan.index else None


def _rescore(plan: _Plan) -> Stage | None:
    return Rescore(plan.settings.scorer, plan.settings.reader.passage_words) if plan.hops else None


def _predicates(plan: _Plan) -> Stage | None:
    settings = plan.settings
    is_wanted = settings.graph.enabled and settings.srl.engine == "bert"
    return FindPredicates(settings.parse_margin) if is_wanted else None


def _parse(plan: _Plan) -> Stage | None:
    if not plan.settings.graph.enabled:
        return None
    is_after = isinstance(plan.stages.get("predicates"), FindPredicates)
    return ParseStage(plan.settings.srl, plan.settings.parse_margin, after_predicates=is_after)


def _graph(plan: _Plan) -> Stage:
    return GraphStage(plan.settings.graph) if plan.settings.graph.enabled else NoGraph()


def _figures(plan: _Plan) -> Stage | None:
    is_given = isinstance(plan.stages.get("retrieve"), GivenEvidence)
    return Figures(plan.columns, is_given=is_given) if plan.settings.reader.figures else None


def _verify(plan: _Plan) -> Stage:
    own, named = plan.judges.get(plan.rung), plan.settings.judge.rungs[plan.rung]
    judge = load_judge(plan.settings, named) if own is None else own
    stage = Verify(judge, plan.settings, plan.columns)
    if any(stage.judge_name == earlier.judge_name for earlier, _ in plan.rungs):
        stage.judge_name += f" ({plan.rung + 1})"
    if stage.judge.needs and not plan.settings.graph.enabled:
        raise InputError(f"the judge {stage.judge_name} reads graphs; leave graph.enabled on")
    return stage


def _mention(plan: _Plan) -> Stage | None:
    is_wanted = "other_probes" in plan.columns and not plan.settings.kind.claims_are_bare
    verify = plan.stages.get("verify")
    return Mention(verify) if is_wanted and isinstance(verify, Verify) else None


def _mend(plan: _Plan) -> Stage | None:
    verify, figures = map(plan.stages.get, ("verify", "figures"))
    if not (isinstance(verify, Verify) and isinstance(figures, Figures | None)):
        return None
    is_wanted = plan.settings.verifier.corrections and (figures or verify.judge.marks_words)
    return Mend(verify, figures, plan.columns) if is_wanted and verify.judge.is_free else None


def _calibrate(plan: _Plan) -> Stage:
    scorer = next(stage for stage in plan.stages.values() if "logits" in stage.writes.names)
    selectors = (stage for stage in plan.stages.values() if "evidence" in stage.writes.names)
    return Calibrate(scorer, plan.settings, all(isinstance(s, Select | Rescore) for s in selectors))


def _correct(plan: _Plan) -> Stage | None:
    mend, calibrate = map(plan.stages.get, ("mend", "calibrate"))
    is_asked = isinstance(mend, Mend) and mend.verify is plan.stages["verify"]
    return Correct(calibrate) if is_asked and isinstance(calibrate, Calibrate) else None


def _decide(plan: _Plan) -> Stage:
    return Decide(plan.columns, plan.settings.kind.claims_are_bare)


def _weigh(plan: _Plan) -> Stage | None:
    settings, most = plan.settings, plan.settings.retrieval.conflict_sources
    is_wanted = most > 1 and (settings.reader.passage_words or settings.data.more_indexes)
    is_free = plan.rungs and plan.rungs[0][0].judge.is_free
    return Weigh(*plan.rungs[0], most) if is_wanted and is_free else None


def _conflict(plan: _Plan) -> Stage | None:
    return Conflict(plan.rungs[0][1]) if isinstance(plan.stages.get("weigh"), Weigh) else None


def _ladder(plan: _Plan) -> Stage | None:
    judges, below = len(plan.settings.judge.rungs), plan.settings.judge.doubt_below
    if judges == 1:
        return None
    if not (plan.rungs and isinstance(plan.stages.get("decide"), Decide)):
        raise InputError("a stage of your own gives the verdicts, so no second judge can follow")
    name = plan.rungs[0][0].judge_name
    return Ladder(name, plan.columns, below if plan.rung + 1 < judges else None)


def _later_rungs(plan: _Plan) -> None:
    """Each is planned with its own stages in the places of the first one's."""
    for rung in range(1, len(plan.settings.judge.rungs)):
        own = replace(plan, rung=rung, stages=dict(plan.stages))
        for build in (_verify, _mend, _calibrate, _correct, _decide, _ladder):
            if stage := build(own):
                own.stages[stage.name] = stage
                stage.name += f"-{rung + 1}"
                plan.stages[stage.name] = stage


def _cite(plan: _Plan) -> Stage | None:
    is_ours = plan.rungs and isinstance(plan.stages.get("decide"), Decide)
    return Cite(plan.rungs) if is_ours and plan.settings.claims.evidence_column else None


_STEPS = (
    _Step("screen", "retrieve", "statement", _screen),
    _Step("retrieve", "retrieve", "candidates", _retrieve),
    _Step("select", "select", "evidence", _select),
    _Step("hop", "select", "evidence", _hop),
    _Step("rescore", "select", "evidence", _rescore),
    _Step("figures", "parse", "working", _figures),
    _Step("predicates", "parse", "roles", _predicates),
    _Step("parse", "parse", "roles", _parse),
    _Step("graph", "graph", "graph", _graph),
    _Step("verify", "verify", "logits", _verify),
    _Step("mention", "verify", "mention_vetoes", _mention),
    _Step("mend", "verify", "correction", _mend),
    _Step("calibrate", "verify", "verdict", _calibrate),
    _Step("correct", "verify", "correction", _correct),
    _Step("decide", "verify", "verdict", _decide),
    _Step("weigh", "verify", "conflict", _weigh),
    _Step("conflict", "verify", "conflict", _conflict),
    _Step("ladder", "verify", "standing", _ladder),
    _Step("cite", "verify", "citations", _cite),
)
STEPS = tuple(dict.fromkeys(step.until for step in _STEPS))


def build_stages(
    settings: Settings, index: Location | None, until: str = "verify", own: Own = ()
) -> list[Stage]:
    """The stages up to `until`. Later steps' models are not even looked up.

    Of the user's stages, `own` and those in the settings, one with a step's name takes its place,
    and the others come last. With no `index`, each claim brings its own evidence.
    """
    if until not in STEPS:
        raise InputError(f"cannot stop after {until!r}; choose from {', '.join(STEPS)}")
    judges = {each.rung: checked(each.judge) for each in own if isinstance(each, OwnJudge)}
    theirs = own_stages(settings, [each for each in own if not isinstance(each, OwnJudge)])
    hops = "hop" in theirs or bool(index and settings.retrieval.hop_candidates)
    plan = _Plan(with_kind(settings, index), index, hops, judges, {})
    written: set[str] = set()
    for step in _STEPS:
        if STEPS.index(step.until) > STEPS.index(until):
            break
        if replacement := theirs.pop(step.name, None):
            plan.stages[step.name] = replacement
            written.update(replacement.writes.names)
        elif step.result not in written and (stage := step.build(plan)):
            plan.stages[step.name] = stage
            if isinstance(stage, Ladder):
                _later_rungs(plan)
    stages = [*plan.stages.values(), *(theirs.values() if until == STEPS[-1] else ())]
    check_columns(stages)
    return stages


def with_indexes(index: Indexes, settings: Settings) -> tuple[Place | None, Settings]:
    """Of one or several indexes the first, and settings that name the others."""
    if not isinstance(index, list | tuple):
        return index, settings  # type: ignore[return-value]
    more = {"data.more_indexes": list(map(str, index[1:]))}
    return index[0] if index else None, with_overrides(settings, more)


def evidence_source(index: Place | None, settings: Settings, own: Own = ()) -> Location | None:
    """The index to search, or None where claims bring their evidence or a user's stage finds it."""
    sources = (index is not None) + (settings.claims.evidence_column is not None)
    has_stages = settings.pipeline.stages or not all(isinstance(each, OwnJudge) for each in own)
    if sources > 1 or not (sources or has_stages):
        raise NoSource
    if index is None:
        return None
    for place in places(settings, index := Location.of(index)):
        warn_if_stale(place)
    return index


def with_kind(settings: Settings, index: Location | None) -> Settings:
    """`settings` with `claims.kind` decided."""
    if settings.claims.kind != "auto":
        return settings
    is_fever = index and all(fever_share(Generation.open(p)) > 0.5 for p in places(settings, index))
    return with_overrides(settings, {"claims.kind": "fever" if is_fever else "other"})
