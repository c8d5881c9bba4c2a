"""A finished run as training claims: the verdicts of its strongest judge become their labels."""

import logging
import random
from dataclasses import replace
from typing import Any

from dream.config import Settings
from dream.errors import InputError
from dream.formats.claim import Claim
from dream.labels import NOT_ENOUGH_INFO, SUPPORTS, UNSUPPORTED
from dream.store.run import RunFolder
from dream.tables import Row
from dream.verification.model_folder import VerifierModel
from dream.workflows.recheck import claims_of

logger = logging.getLogger(__name__)

_COLUMNS = ("id", "verdict", "p_refutes", "judged_by", "unsupported")


def model_labelled(run: RunFolder, settings: Settings) -> tuple[str, list[Claim]]:
    """What to call them, and a seeded sample in a seeded order.

    Rows that a rule decided are left out, and so are those of a ladder's first judge.
    """
    summary = run.summary()
    teachers = _teachers(summary)
    if teachers == ["dream"] and _is_the_learner(summary, settings):
        raise InputError(
            f"{run} was judged by the verifier that is to learn from it; make the run with a "
            "stronger --judge, or name a file with labels"
        )
    rows = (row for table in run.verdict_tables(list(_COLUMNS)) for row in table.to_pylist())
    said = {row["id"]: row for row in rows if row["judged_by"] in teachers}
    # On a ladder, the rows of a judge that marks no words keep the learner's own marks.
    marking = {s.get("judge") for s in summary["stages"].values() if s.get("marks_words", True)}
    for row in said.values():
        row["unsupported"] = row.get("unsupported") if row["judged_by"] in marking else None
    claims = [
        _labelled(claim, said[str(claim.id)])
        for claim in claims_of(run, settings).rows
        if isinstance(claim, Claim) and str(claim.id) in said
    ]
    who = " and ".join(teachers)
    if not claims:
        raise InputError(f"{who} decided no row of {run}, so there is nothing to learn")
    logger.info("%s rows of %s are model-labelled by %s", f"{len(claims):,}", run, who)
    random.Random(settings.train.seed).shuffle(claims)
    return f"{run.location.name}, model-labelled by {who}", claims[: settings.train.max_claims]


def _teachers(summary: dict[str, Any]) -> list[str]:
    judges = [stage["judge"] for stage in summary["stages"].values() if "is_free" in stage]
    return judges[1:] or judges


def _is_the_learner(summary: dict[str, Any], settings: Settings) -> bool:
    parts = VerifierModel.of(settings.verifier).parts
    return {part.revision for part in parts} <= set(summary["models"].values())


def _labelled(claim: Claim, row: Row) -> Claim:
    """A two-way judge's NOT ENOUGH INFO may as well be REFUTES."""
    is_two_way = row["verdict"] == NOT_ENOUGH_INFO and not row["p_refutes"]
    marks = [[mark["start"], mark["end"]] for mark in row.get("unsupported") or ()]
    wrong = marks if marks and row["verdict"] != SUPPORTS else None
    label = UNSUPPORTED if is_two_way else row["verdict"]
    return replace(claim, label=label, wrong=wrong, gold_evidence=None)
