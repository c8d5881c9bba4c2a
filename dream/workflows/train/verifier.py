"""Trains the verifier in the paper's two steps, then calibrates it."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from dream.config import Settings
from dream.config.verifier import Calibration
from dream.engine.session import ray_session
from dream.engine.trainer import fit
from dream.errors import InputError
from dream.location import Location
from dream.runtime.checkpoints import Checkpoint
from dream.store.manifest import MANIFEST, claim_folder
from dream.store.run import RunFolder
from dream.training.job import OUTCOMES, Job, TrainingResult, stored_result
from dream.verification.calibration import MIN_CLAIMS, fit_calibration
from dream.verification.judge import Dream
from dream.verification.model_folder import ENCODER, FORMAT, GRAPH, KIND, VerifierModel
from dream.verification.stages import calibration_for, selector_name
from dream.verification.tasks import EncoderTask, GraphTask
from dream.workflows.train.examples import (
    DREAM_EXAMPLES,
    labelled_claims,
    training_sides,
    with_states,
)

logger = logging.getLogger(__name__)


def train_verifier(
    claims: str,
    index: Location | None,
    out: Location,
    work: Location,
    settings: Settings,
    *,
    share_encoder: bool = False,
    reuse: Sequence[RunFolder] = (),
) -> dict[str, Any]:
    """Start from `verifier.model`, and leave in `out` a folder which that setting can name.

    The result has each step's own under "encoder" and "graph", and the parts that are `trained`.
    With `share_encoder`, the trained encoder stays in `work` too, for calls with another `out`.
    Evidence that the runs `reuse` found, for checking or for training, is not found again.
    """
    start = Dream(settings.verifier).model
    if start.encoder.folder in (out, out / ENCODER):
        raise InputError(f"{out} is the model to start from; name another folder for the new one")
    labelled = labelled_claims(claims, settings)
    claim_folder(out, KIND, FORMAT)
    results: dict[str, TrainingResult] = {}
    with ray_session(settings.engine):
        sides = training_sides(labelled, index, work, settings, DREAM_EXAMPLES, reuse)
        if not all(sides):
            raise InputError(
                f"{claims}: too few claims with evidence to hold some out for validation; "
                "they must be about several pages"
            )
        (out / MANIFEST).write_json({"kind": KIND, "format": FORMAT})  # unfinished, until the end
        model = start
        if settings.train.encoder.enabled:
            task = EncoderTask(
                model.encoder, *sides, settings.verifier, settings.train.encoder.balance
            )
            results[ENCODER] = _fit_encoder(task, out / ENCODER, work, settings, share_encoder)
            model = dataclasses.replace(model, encoder=Checkpoint.resolve(str(out / ENCODER)))
            if results[ENCODER]["helped"]:  # a graph network fits only the encoder it learnt from
                model = VerifierModel(model.encoder, trained=(ENCODER,))
        if settings.train.graph.enabled and settings.verifier.graph_network:
            learnt, held_out = with_states(sides, model.encoder, work, settings)
            loop = settings.train.graph
            graph_task = GraphTask(model.graph, learnt, held_out, settings.verifier, loop.balance)
            results[GRAPH] = fit(graph_task, loop, settings, out / GRAPH, work)
            if results[GRAPH]["helped"] or model.graph:
                trained = tuple(dict.fromkeys((*model.trained, GRAPH)))
                model = VerifierModel(model.encoder, Checkpoint.resolve(str(out / GRAPH)), trained)
    calibration = _calibration(start, model, results, out, claims, settings)
    _gather(model, results, out)
    dataclasses.replace(model, calibration=calibration).write_manifest(out)
    return {
        **results,
        "trained": list(model.trained),
        "calibrated_on": calibration and calibration.fitted_on,
    }


def _fit_encoder(
    task: EncoderTask, out: Location, work: Location, settings: Settings, share: bool
) -> TrainingResult:
    loop = settings.train.encoder
    if not share:
        return fit(task, loop, settings, out, work)
    shared = work / "encoders" / Job(task, loop, settings.train, work).fingerprint
    result = fit(task, loop, settings, shared, work)
    if not (stored_result(out) == result and len(out.files()) == len(shared.files())):
        out.remove()
        shared.copy_to(out)
    return result


def _calibration(
    start: VerifierModel,
    model: VerifierModel,
    results: dict[str, TrainingResult],
    out: Location,
    claims: str,
    settings: Settings,
) -> Calibration | None:
    """Fitted on the last step that changed the model. If none did, the starting one still holds."""
    helped = [part for part, result in results.items() if result["helped"]]
    if not helped:
        before = calibration_for(start.name, start.calibration, settings)
        return before and before.model_copy(update={"model": model.name})
    if not settings.train.calibrate:
        return None
    outcomes = (out / helped[-1] / OUTCOMES).read_json()
    if len(outcomes) < MIN_CLAIMS:
        logger.info(
            "The verifier stays uncalibrated: that takes %d validation claims, and there are %d",
            MIN_CLAIMS,
            len(outcomes),
        )
        return None
    return fit_calibration(
        np.array([outcome["logits"] for outcome in outcomes]),
        np.array([outcome["score"] for outcome in outcomes], dtype=float),
        [outcome["label"] for outcome in outcomes],
        balance=getattr(settings.train, helped[-1]).balance,
        model=model.name,
        selector=selector_name(settings),
        fitted_on=f"{len(outcomes):,} claims held out from {Location.of(claims).name}",
    )


def _gather(model: VerifierModel, results: dict[str, TrainingResult], out: Location) -> None:
    """Copy in the parts that no step wrote, so that `out` stands on its own."""
    for name, part in ((ENCODER, model.encoder), (GRAPH, model.graph)):
        if name not in results:
            (out / name).remove()
            if part and part.folder:
                part.folder.copy_to(out / name)
