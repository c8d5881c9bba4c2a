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
from dream.training.job import TrainingResult
from dream.workflows.train.examples import unsplit
from dream.workflows.train.mining import gold_claims, mine


def train_selector(
    claims: str, index: Location, out: Location, work: Location, settings: Settings
) -> TrainingResult:
    """Start from `selector.model`, and leave in `out` a folder which that setting can name."""
    Checkpoint.resolve(settings.selector.model)  # a wrong name fails before the long steps
    with ray_session(settings.engine):
        sides = mine(sentence_examples, gold_claims(claims, settings), index, work, settings)
        task = SelectorTask(*sides, settings.selector, work / "examples")
        if not len(task.train):
            raise InputError(f"{claims}: the gold evidence of these claims is not in {index}")
        return fit(task, settings.train.selector, settings, out, work)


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
