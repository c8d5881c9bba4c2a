"""Trains the verifier's encoder, then the network over its states, and calibrates it."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dream.config import Settings
from dream.config.verifier import Calibration
from dream.engine.session import ray_session
from dream.engine.trainer import fit
from dream.errors import InputError
from dream.labels import LABELS, read_label
from dream.pipeline.steps import with_kind
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.store.manifest import MANIFEST, claim_folder
from dream.store.run import RunFolder
from dream.text.language import is_foreign
from dream.training.examples import Example, Examples
from dream.training.gain import FEWEST
from dream.training.job import OUTCOMES, TrainingResult
from dream.training.split import validation_count
from dream.training.task import Task
from dream.verdicts.calibration import MIN_CLAIMS, class_weights, fit_calibration
from dream.verdicts.stage import calibration_for, selector_name
from dream.verification.judge import Dream
from dream.verification.model_folder import ANY, ENCODER, FORMAT, GRAPH, KIND, WORDS, VerifierModel
from dream.verification.tasks import EncoderTask, GraphTask, stored_case
from dream.verification.word_task import EncodeWords, WordTask
from dream.workflows.train.examples import (
    DREAM_EXAMPLES,
    MARKED,
    labelled_claims,
    training_sides,
    with_states,
    with_word_states,
)
from dream.workflows.train.incumbent import beats
from dream.workflows.train.plan import Plan, classifier_outputs, trial_folder
from dream.workflows.train.teacher import model_labelled

logger = logging.getLogger(__name__)

_HEAD, _NETWORK = WordTask.name, "graph network"


def plan_verifier(source: str | RunFolder, settings: Settings) -> Plan:
    """`source` names labelled claims, or is a run whose verdicts are to be learnt."""
    start = _start(settings)
    if isinstance(source, RunFolder):
        name, claims = model_labelled(source, settings)
    else:
        name, claims = Location.of(source).name, labelled_claims(source, settings)
    # A calibrated model is one that works, and only a model that is surely better replaces it.
    named = settings.verifier.calibration
    is_proven = bool(start.calibration(settings.reading) or (named and named.model == start.name))
    has_marks = any(claim.wrong for claim in claims)
    fewest = {ENCODER: MIN_CLAIMS * is_proven} if settings.train.encoder.enabled else {}
    if settings.train.graph.enabled and settings.verifier.graph_network:
        if start.marks_words or (has_marks and settings.verifier.word_head and not start.graph):
            fewest = {} if _works(start) else fewest  # an adapter learns in the encoder's place
            fewest[_HEAD] = FEWEST * (is_proven and start.marks_words)
        elif settings.graph.enabled:
            fewest[_NETWORK] = MIN_CLAIMS * is_proven
        else:
            raise InputError("the graph network learns from graphs; leave graph.enabled on")
    return Plan(name, claims, fewest, validation_count(len(claims), settings.train)).say()


def _start(settings: Settings) -> VerifierModel:
    start = VerifierModel.of(settings.verifier)
    return start.bare().calibrated({}) if settings.train.new_head and start.graph else start


def train_verifier(
    plan: Plan,
    index: Location | None,
    out: Location,
    work: Location,
    settings: Settings,
    *,
    share_encoder: bool = False,
    reuse: Sequence[RunFolder] = (),
) -> dict[str, Any]:
    """Start from `verifier.model`, and leave in `out` a folder which that setting can name.

    The result has each step's own under "encoder" and "graph", the parts that are `trained`, and
    whether the starting model is `kept`.
    With `share_encoder`, the trained encoder stays in `work` too, for calls with another `out`.
    Evidence that the runs `reuse` found, for checking or for training, is not found again.
    """
    start, settings = _start(settings), with_kind(settings, index)
    if start.encoder.folder in (out, out / ENCODER):
        raise InputError(f"{out} is the model to start from; name another folder for the new one")
    proven = calibration_for(start.name, start.calibration(settings.reading), settings, Dream.name)
    if not (out / MANIFEST).exists():
        out.remove()  # a run's copy of a plain checkpoint
    claim_folder(out, KIND, FORMAT)
    model, results, outcomes = start, dict[str, TrainingResult](), dict[str, Location]()

    def step(part: str, task: Task, in_place: bool = False) -> Location:
        loop = getattr(settings.train, part)
        folder = out / part if in_place else trial_folder(task, loop, settings, work)
        results[part], outcomes[part] = fit(task, loop, settings, folder, work), folder / OUTCOMES
        return folder

    with ray_session(settings.engine):
        if plan.due:
            kind = MARKED if _HEAD in plan.due or proven else DREAM_EXAMPLES
            sides = training_sides(plan.claims, index, work, settings, kind, reuse)
            if not all(sides):
                raise InputError(
                    f"{plan.source}: too few claims with evidence to hold some out for validation; "
                    "they must be about several pages"
                )
            plan = plan.holding_out(len(sides[1]))
        (out / MANIFEST).write_json({"kind": KIND, "format": FORMAT})  # unfinished, until the end
        if ENCODER in plan.due:
            balance = settings.train.encoder.balance
            task = EncoderTask(model.encoder, settings.verifier, *sides, balance)
            folder = step(ENCODER, task, in_place=not (share_encoder or _works(start)))
            if proven and results[ENCODER]["helped"]:
                found = outcomes[ENCODER].read_json()
                results[ENCODER]["helped"] = beats(found, start, proven, sides[1], work, settings)
            if results[ENCODER]["helped"]:
                # A network fits only the encoder that it learnt from.
                model = VerifierModel(_part(folder), None, (ENCODER,))
            elif not _works(start):  # it was given a head
                model = dataclasses.replace(model, encoder=_part(folder))
        if (is_for_words := _HEAD in plan.due) or _NETWORK in plan.due:
            folder = step(GRAPH, _second_task(model, sides, plan, work, settings))
            if results[GRAPH]["helped"]:
                trained = tuple(dict.fromkeys((*model.trained, WORDS if is_for_words else GRAPH)))
                model = VerifierModel(model.encoder, _part(folder), trained)
    helped = [part for part, result in results.items() if result["helped"]]
    if helped:
        last = helped[-1]
        found = outcomes[last].read_json()
        model = _calibrated(start, model, proven, last, found, sides[1], plan.source, settings)
    elif proven:
        model = model.calibrated({**start.calibrations, settings.reading: proven})
    _write(model, out)
    calibration = model.calibration(settings.reading)
    return {
        **results,
        "kept": _works(start) and not helped,
        "skipped": plan.skipped,
        "trained": list(model.trained),
        "calibrated_on": calibration and calibration.fitted_on,
    }


def _works(model: VerifierModel) -> bool:
    outputs = [read_label(name) or "" for name in classifier_outputs(model.encoder)]
    return sorted(outputs) == sorted(LABELS)


def _part(folder: Location) -> Checkpoint:
    return Checkpoint.resolve(str(folder))


def _second_task(
    model: VerifierModel,
    sides: Sequence[Examples],
    plan: Plan,
    work: Location,
    settings: Settings,
) -> Task:
    if _HEAD in plan.due:
        adapts = settings.train.encoder.enabled and ENCODER not in plan.due
        has_marks = any(example["wrong"] for example in sides[0])
        stage = EncodeWords(model.encoder, model.graph, settings.verifier, adapts)
        learnt, held_out = with_word_states(sides, stage, work, settings)
        return WordTask(stage, learnt, held_out, has_marks)
    learnt, held_out = with_states(sides, model.encoder, work, settings)
    return GraphTask(model.graph, settings.verifier, learnt, held_out, settings.train.graph.balance)


def _calibrated(
    start: VerifierModel,
    model: VerifierModel,
    before: Calibration | None,
    last: str,
    outcomes: Sequence[Mapping[str, Any]],
    held_out: Examples,
    claims: str,
    settings: Settings,
) -> VerifierModel:
    """Fitted on the `outcomes` of the `last` step that changed the model."""
    if not settings.train.calibrate:
        return model.calibrated({})
    own = before if start.marks_words else None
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
            is_foreign=list(map(_is_foreign, held_out)),
            selector=selector_name(settings),
            fitted_on=f"{len(outcomes):,} claims held out from {claims}",
        )
    elif not own:
        logger.info("The verifier stays uncalibrated: that takes %d validation claims", MIN_CLAIMS)
    # A word head keeps its calibrations for the other ways to read.
    kept = start.calibrations if model.marks_words else {}
    return model.calibrated({ANY: own, **kept, settings.reading: own} if own else kept)


def _is_foreign(example: Example) -> bool:
    case = stored_case(example["passage"])
    evidence = [{"text": case.passage[start:end]} for start, end in case.sentences]
    return is_foreign({"statement": case.claim, "evidence": evidence})


def _write(model: VerifierModel, out: Location) -> None:
    """With a copy of each part that lies elsewhere, so that `out` stands on its own."""
    for name, part in ((ENCODER, model.encoder), (GRAPH, model.graph)):
        if not (part and part.folder == out / name):
            (out / name).remove()
            if part and part.folder:
                part.folder.copy_to(out / name)
    model.write_manifest(out)
