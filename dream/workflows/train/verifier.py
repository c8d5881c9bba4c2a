"""Trains the verifier's encoder, then the network over its states, and calibrates it."""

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
from dream.pipeline.steps import with_kind
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.store.manifest import MANIFEST, claim_folder
from dream.store.run import RunFolder
from dream.training.examples import Examples
from dream.training.job import OUTCOMES, Job, TrainingResult
from dream.training.task import Task
from dream.verdicts.calibration import MIN_CLAIMS, class_weights, fit_calibration
from dream.verdicts.stage import calibration_for, selector_name
from dream.verification.model_folder import ANY, ENCODER, FORMAT, GRAPH, KIND, WORDS, VerifierModel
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
    start = VerifierModel.of(settings.verifier)
    if settings.train.new_head and start.graph:
        start = start.bare().calibrated({})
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
    proven = calibration_for(start.name, start.calibration(settings.reading), settings)
    claim_folder(out, KIND, FORMAT)
    results: dict[str, TrainingResult] = {}
    outcomes: dict[str, Location] = {}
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

        def step(part: str, task: Task, in_place: bool = False) -> Location:
            """Trains in `work`, where a model that is turned down stays."""
            loop = getattr(settings.train, part)
            name = Job(task, loop, settings.train, work).fingerprint
            folder = out / part if in_place else work / f"{part}s" / name
            results[part], outcomes[part] = (
                fit(task, loop, settings, folder, work),
                folder / OUTCOMES,
            )
            return folder

        if settings.train.encoder.enabled and not is_too_few:
            balance = settings.train.encoder.balance
            task = EncoderTask(model.encoder, *sides, settings.verifier, balance)
            folder = step(ENCODER, task, in_place=not (share_encoder or proven))
            if proven and results[ENCODER]["helped"]:
                found = outcomes[ENCODER].read_json()
                results[ENCODER]["helped"] = beats(found, start, proven, sides[1], work, settings)
            if results[ENCODER]["helped"]:
                # A network fits only the encoder that it learnt from. A word head stays to be
                # fitted to the new one, since few users have the marked words to make another.
                head = model.graph if model.marks_words and trains_network else None
                model = VerifierModel(_part(folder), head, (ENCODER, *[WORDS] * bool(head)))
            elif not proven:  # it may have been given a head
                model = dataclasses.replace(model, encoder=_part(folder))
        if trains_network and (is_for_words or not is_too_few):
            folder = step(GRAPH, _second_task(model, sides, is_for_words, work, settings))
            if results[GRAPH]["helped"]:
                trained = tuple(dict.fromkeys((*model.trained, WORDS if is_for_words else GRAPH)))
                model = VerifierModel(model.encoder, _part(folder), trained)
    helped = [part for part, result in results.items() if result["helped"]]
    if helped:
        # A word head's logits are a mere step from those that it began with.
        last = GRAPH if model.marks_words else helped[-1]
        model = _calibrated(start, model, proven, last, outcomes[last], claims, settings)
    elif proven:
        model = model.calibrated({**start.calibrations, settings.reading: proven})
    _write(model, out)
    calibration = model.calibration(settings.reading)
    return {
        **results,
        "kept": bool(proven) and not helped,
        "trained": list(model.trained),
        "calibrated_on": calibration and calibration.fitted_on,
    }


def _part(folder: Location) -> Checkpoint:
    return Checkpoint.resolve(str(folder))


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
    last: str,
    file: Location,
    claims: str,
    settings: Settings,
) -> VerifierModel:
    """Fitted on the outcomes in the `file` of the `last` step that changed the model."""
    if not settings.train.calibrate:
        return model.calibrated({})
    own, outcomes = before if start.marks_words else None, file.read_json()
    if len(outcomes) >= MIN_CLAIMS:
        labels, balance = (
            [outcome["label"] for outcome in outcomes],
            getattr(settings.train, last).balance,
        )
        own = fit_calibration(
            np.array([outcome["logits"] for outcome in outcomes]),
            np.array([outcome["score"] for outcome in outcomes], dtype=float),
            [outcome.get("gold", outcome["label"]) for outcome in outcomes],
            weights=class_weights(labels) if balance else None,
            selector=selector_name(settings),
            fitted_on=f"{len(outcomes):,} claims held out from {Location.of(claims).name}",
        )
    elif not own:
        logger.info("The verifier stays uncalibrated: that takes %d validation claims", MIN_CLAIMS)
    # A word head keeps its calibrations for the other ways to read.
    kept = start.calibrations if model.marks_words else {}
    return model.calibrated({ANY: own, **kept, settings.reading: own} if own else kept)


def _write(model: VerifierModel, out: Location) -> None:
    """With a copy of each part that lies elsewhere, so that `out` stands on its own."""
    for name, part in ((ENCODER, model.encoder), (GRAPH, model.graph)):
        if not (part and part.folder == out / name):
            (out / name).remove()
            if part and part.folder:
                part.folder.copy_to(out / name)
    model.write_manifest(out)
