"""Trains NSMN, which ranks the pages that share a name."""

from dream.config import Settings
from dream.engine.session import ray_session
from dream.engine.trainer import fit
from dream.errors import InputError
from dream.retrieval.mining import page_examples
from dream.retrieval.nsmn_task import NsmnTask
from dream.runtime.location import Location
from dream.training.examples import write_examples
from dream.training.job import TrainingResult
from dream.workflows.train.mining import gold_claims, mine


def train_nsmn(
    claims: str, index: Location, out: Location, work: Location, settings: Settings
) -> TrainingResult:
    """Leave in `out` a folder that `retrieval.nsmn` can name."""
    ambiguous = [
        claim
        for claim in gold_claims(claims, settings)
        if any(page.endswith(("-RRB-", ")")) for page in claim.pages)
    ]
    with ray_session(settings.engine):
        sides = mine(page_examples, ambiguous, index, work, settings)
        task = NsmnTask(*(write_examples(side, work / "examples") for side in sides))
        if not len(task.train) or not len(task.validation):
            raise InputError(
                f"{claims}: too few claims are about a page that shares its name with another in "
                f"{index}, as 'Savages (band)' does with 'Savages (2012 film)'"
            )
        return fit(task, settings.train.nsmn, settings, out, work)
