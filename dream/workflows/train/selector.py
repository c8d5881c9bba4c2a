"""Trains the sentence selector, and scores the evidence that a selector finds."""

from typing import Any

from dream.config import Settings
from dream.engine.runner import run_stages
from dream.engine.session import ray_session
from dream.engine.trainer import fit
from dream.errors import InputError
from dream.evaluation.fever import FeverScore
from dream.formats.fever import same_page_key
from dream.labels import SUPPORTS
from dream.pipeline.intake import ClaimRows, as_tables
from dream.pipeline.steps import build_stages
from dream.retrieval.mining import sentence_examples
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.selection.task import SelectorTask
from dream.training.split import validation_count
from dream.verdicts.calibration import MIN_CLAIMS
from dream.workflows.train.examples import unsplit
from dream.workflows.train.mining import gold_claims, mine
from dream.workflows.train.plan import Plan, classifier_outputs, trial_folder


def plan_selector(source: str, settings: Settings) -> Plan:
    is_working = classifier_outputs(Checkpoint.resolve(settings.selector.model))
    claims = gold_claims(source, settings)[: settings.train.max_claims]
    fewest = {SelectorTask.name: MIN_CLAIMS if is_working else 0}
    return Plan(source, claims, fewest, validation_count(len(claims), settings.train)).say()


def train_selector(
    plan: Plan, index: Location, out: Location, work: Location, settings: Settings
) -> dict[str, Any]:
    """Unless `selector.model` is `kept`, leave in `out` a folder which that setting can name."""
    result: dict[str, Any] = {"kept": True, "skipped": plan.skipped}
    if plan.due:
        is_working, loop = any(plan.fewest.values()), settings.train.selector
        with ray_session(settings.engine):
            sides = mine(sentence_examples, plan.claims, index, work, settings)
            task = SelectorTask(*sides, settings.selector, work / "examples", is_working)
            if not len(task.train):
                raise InputError(f"{plan.source}: its claims' gold evidence is not in {index}")
            trial = trial_folder(task, loop, settings, work)
            result |= fit(task, loop, settings, trial, work)
        result["kept"] = is_working and not result["helped"]
    if not result["kept"]:
        out.remove()
        trial.copy_to(out)
    elif out != Checkpoint.resolve(settings.selector.model).folder:
        out.remove()  # what an earlier job trained here
    return result


def evidence_scores(
    claims: str, index: Location, work: Location, settings: Settings
) -> dict[str, float]:
    """FEVER's precision, recall and F1 of the top five sentences, as in the paper's Table 4."""
    score = FeverScore()
    stages = build_stages(settings, index, until="select")
    tables = as_tables(ClaimRows.of_file(claims, unsplit(settings)).rows, stages)
    with run_stages(stages, tables, work, settings.engine) as outcome:
        for table in outcome.tables():
            for row in table.select(["gold_evidence", "evidence"]).to_pylist():
                if gold := [_ids(group) for group in row["gold_evidence"] or []]:
                    score.add(SUPPORTS, SUPPORTS, gold, _ids(row["evidence"] or []))
    metrics = score.metrics()
    return {name: metrics[name] for name in ("precision", "recall", "f1")}


def _ids(sentences: list[dict[str, Any]]) -> list[tuple[str, int]]:
    return [(same_page_key(sentence["page"]), sentence["line"]) for sentence in sentences]
