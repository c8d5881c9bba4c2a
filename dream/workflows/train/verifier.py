"""Trains the verifier's encoder, then the network over its states, and calibrates it."""

import dataclasses
import logging
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from dream.config import Settings
from dream.config.verifier import Calibration
from dream.engine.session import ray_session
from dream.engine.trainer import fit
from dream.errors import InputError
from dream.pipeline.steps import with_kind
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.store.manifest import MANIFEST, claim_folder
from dream.store.run import RunFolder
from dream.training.examples import Examples
from dream.training.job import OUTCOMES, Job, TrainingResult, stored_result
from dream.training.task import Task
from dream.verification.calibration import MIN_CLAIMS, class_weights, fit_calibration
from dream.verification.judge import Dream
from dream.verification.model_folder import ENCODER, FORMAT, GRAPH, KIND, WORDS, VerifierModel
from dream.verification.stages import calibration_for, selector_name
from dream.verification.tasks import EncoderTask, GraphTask
from dream.verification.word_task import WordTask
from dream.workflows.train.examples import (
    DREAM_EXAMPLES,
    MARKED,
    labelled_claims,
    training_sides,
    with_states,
    with_word_states,
)
from dream.workflows.train.incumbent import beats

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
    if settings.train.new_head and start.graph:
        start = start.bare().calibrated(None, None)
    if start.encoder.folder in (out, out / ENCODER):
        raise InputError(f"{out} is the model to start from; name another folder for the new one")
    labelled, settings = labelled_claims(claims, settings), with_kind(settings, index)
    has_marks = any(claim.wrong for claim in labelled)
    is_for_words = start.marks_words or (
        has_marks and settings.verifier.word_head and not start.graph
    )
    trains_network = settings.train.graph.enabled and settings.verifier.graph_network
    if trains_network and not (is_for_words or settings.graph.enabled):
        raise InputError("the graph network learns from graphs; leave graph.enabled on")
    # A calibrated model is one that works, and only a model that is surely better replaces it.
    proven = calibration_for(start.name, start.own_calibration(settings.claims.kind), settings)
    claim_folder(out, KIND, FORMAT)
    results: dict[str, TrainingResult] = {}
    written: set[str] = set()
    with ray_session(settings.engine):
        kind = MARKED if is_for_words or proven else DREAM_EXAMPLES
        sides = training_sides(labelled, index, work, settings, kind, reuse)
        if not all(sides):
            raise InputError(
                f"{claims}: too few claims with evidence to hold some out for validation; "
                "they must be about several pages"
            )
        (out / MANIFEST).write_json({"kind": KIND, "format": FORMAT})  # unfinished, until the end
        model = start
        if is_too_few := bool(proven) and len(sides[1]) < MIN_CLAIMS:
            logger.info(
                "%d validation claims cannot show that a new encoder or graph network is better, "
                "so none is trained; that takes %d",
                len(sides[1]),
                MIN_CLAIMS,
            )
        if settings.train.encoder.enabled and not is_too_few:
            task = EncoderTask(
                model.encoder, *sides, settings.verifier, settings.train.encoder.balance
            )
            folder = out / ENCODER
            if share_encoder or proven:
                job = Job(task, settings.train.encoder, settings.train, work)
                folder = work / "encoders" / job.fingerprint
            result = results[ENCODER] = fit(task, settings.train.encoder, settings, folder, work)
            if proven and result["helped"]:
                outcomes = (folder / OUTCOMES).read_json()
                result["helped"] = beats(outcomes, start, proven, sides[1], work, settings)
            if result["helped"] or not proven:
                model = _with_encoder(model, folder, result, out, trains_network)
                written.add(ENCODER)
        if trains_network and (is_for_words or not is_too_few):
            second = _second_task(model, sides, is_for_words, work, settings)
            results[GRAPH] = fit(second, settings.train.graph, settings, out / GRAPH, work)
            written.add(GRAPH)
            if results[GRAPH]["helped"] or model.graph:
                trained = tuple(dict.fromkeys((*model.trained, WORDS if is_for_words else GRAPH)))
                model = VerifierModel(model.encoder, Checkpoint.resolve(str(out / GRAPH)), trained)
    model = _calibrated(start, model, proven, results, out, claims, settings)
    _gather(model, written, out)
    model.write_manifest(out)
    calibration = model.own_calibration(settings.claims.kind)
    return {
        **results,
        "trained": list(model.trained),
        "calibrated_on": calibration and calibration.fitted_on,
    }


def _with_encoder(
    model: VerifierModel, folder: Location, result: TrainingResult, out: Location, goes_on: bool
) -> VerifierModel:
    """A network fits only the encoder that it learnt from. If training `goes_on`, a word head stays
    to be fitted to the new one, since few users have the marked words to make another."""
    own = out / ENCODER
    if not (stored_result(own) == result and len(own.files()) == len(folder.files())):
        own.remove()
        folder.copy_to(own)
    encoder = Checkpoint.resolve(str(own))
    if not result["helped"]:
        return dataclasses.replace(model, encoder=encoder)
    if model.marks_words and goes_on:
        return VerifierModel(encoder, model.graph, (ENCODER, WORDS))
    return VerifierModel(encoder, trained=(ENCODER,))


def _second_task(
    model: VerifierModel,
    sides: Sequence[Examples],
    is_for_words: bool,
    work: Location,
    settings: Settings,
) -> Task:
    if is_for_words:
        has_marks = any(example["wrong"] for example in sides[0])
        learnt, held_out = with_word_states(sides, model.encoder, work, settings)
        return WordTask(model.graph, learnt, held_out, has_marks)
    learnt, held_out = with_states(sides, model.encoder, work, settings)
    return GraphTask(model.graph, learnt, held_out, settings.verifier, settings.train.graph.balance)


def _calibrated(
    start: VerifierModel,
    model: VerifierModel,
    before: Calibration | None,
    results: dict[str, TrainingResult],
    out: Location,
    claims: str,
    settings: Settings,
) -> VerifierModel:
    """Fitted on the last step that changed the model. If none did, the starting one still holds."""
    own = before
    if helped := [part for part, result in results.items() if result["helped"]]:
        # A word head's logits are a mere step from those that it began with.
        last = GRAPH if model.marks_words else helped[-1]
        outcomes, own = (out / last / OUTCOMES).read_json(), before if start.marks_words else None
        if not settings.train.calibrate:
            return model.calibrated(None, None)
        if len(outcomes) >= MIN_CLAIMS:
            own = _fitted(outcomes, getattr(settings.train, last).balance, claims, settings)
        elif not own:
            logger.info(
                "The verifier stays uncalibrated: that takes %d validation claims, not %d",
                MIN_CLAIMS,
                len(outcomes),
            )
    if not (start.fever_calibration and model.marks_words):
        return model.calibrated(own, None)
    if settings.claims.kind == "fever":
        return model.calibrated(start.calibration, own)
    return model.calibrated(own, start.fever_calibration)


def _fitted(
    outcomes: Sequence[dict[str, Any]], balance: bool, claims: str, settings: Settings
) -> Calibration:
    return fit_calibration(
        np.array([outcome["logits"] for outcome in outcomes]),
        np.array([outcome["score"] for outcome in outcomes], dtype=float),
        [outcome.get("gold", outcome["label"]) for outcome in outcomes],
        weights=class_weights([outcome["label"] for outcome in outcomes]) if balance else None,
        selector=selector_name(settings),
        fitted_on=f"{len(outcomes):,} claims held out from {Location.of(claims).name}",
    )


def _gather(model: VerifierModel, written: Collection[str], out: Location) -> None:
    """Copy in the parts that no step wrote, so that `out` stands on its own."""
    for name, part in ((ENCODER, model.encoder), (GRAPH, model.graph)):
        if name not in written:
            (out / name).remove()
            if part and part.folder:
                part.folder.copy_to(out / name)
