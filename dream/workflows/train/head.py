"""Trains one of the rival ways to combine evidence, as a head over the frozen encoder."""

from collections.abc import Sequence
from typing import Any

from dream.baselines.model_folder import (
    ENCODER,
    WEIGHTS,
    BaselineModel,
    begin_folder,
    finish_folder,
    is_baseline,
)
from dream.baselines.networks.task import NetworkTask
from dream.baselines.training import Fit
from dream.config import Settings, with_overrides
from dream.engine.session import ray_session
from dream.engine.trainer import fit
from dream.errors import InputError
from dream.labels import LABELS
from dream.pipeline.intake import ClaimRows
from dream.pipeline.steps import build_stages, evidence_source
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.runtime.places import lasting
from dream.store.run import RunFolder
from dream.training.examples import Examples
from dream.training.job import TrainingResult, stored_result
from dream.verification.model_folder import VerifierModel
from dream.workflows.backfill import check_into
from dream.workflows.runs import open_run
from dream.workflows.train.examples import (
    head_examples,
    labelled_claims,
    training_sides,
    with_states,
)


def train_head(
    name: str,
    claims: str,
    index: str | Location | None,
    out: str | Location,
    settings: Settings,
    *,
    dev: str | None = None,
    reuse: Sequence[str | Location] = (),
) -> dict[str, Any]:
    """Makes `out` a run folder for `--models`, and returns its summary.

    With `dev` claims it is their backfill too, and takes over what the runs `reuse` computed.
    """
    index, out = evidence_source(index, settings), lasting(out)
    settings = with_overrides(
        settings, {"data": {"index": index and str(index), "train": claims, "dev": dev}}
    )
    labelled, earlier = labelled_claims(claims, settings), list(map(RunFolder.open, reuse))
    dev_rows = ClaimRows.of_file(dev, settings) if dev else None
    encoder = frozen_encoder(settings)
    with (
        open_run(out, settings, reads=(claims, dev), trains=["verifier"], baseline=name) as run,
        ray_session(settings.engine),
    ):
        folder, work = run.model("verifier"), run.work("verifier")
        if encoder.folder in (folder, folder / ENCODER):
            raise InputError(f"{out} holds the encoder to start from; name another folder")
        run.withdraw()
        sides = training_sides(labelled, index, work, settings, head_examples(name))
        if not all(sides):
            raise InputError(f"{claims}: too few claims with evidence to hold some out")
        states = with_states(sides, encoder, work, settings)
        result = fit_head(name, states, encoder, folder, work, settings, fit)
        run.adopt("verifier", result)
        if dev_rows:
            check_into(run, dev_rows, build_stages(run.settings, index), earlier)
        else:
            run.folder.remove_results()
            run.summary["metrics"] = {f"validation_{result['metric_name']}": result["best_metric"]}
    return run.folder.summary()


def frozen_encoder(settings: Settings) -> Checkpoint:
    """That of `verifier.model`, be it a checkpoint, a trained verifier or another head."""
    reference = settings.verifier.model
    if not is_baseline(reference):
        return VerifierModel.resolve(reference).encoder
    if not (encoder := BaselineModel.resolve(reference).encoder):
        raise InputError(f"{reference} has no encoder; name an NLI checkpoint with --backbone")
    return encoder


def fit_head(
    name: str,
    states: Sequence[Examples],
    encoder: Checkpoint,
    out: Location,
    work: Location,
    settings: Settings,
    fit: Fit,
) -> TrainingResult:
    """With the graph network's size and training settings, so that only the head differs."""
    verifier, loop = settings.verifier, settings.train.graph
    shape = {
        "hidden_size": len(next(iter(states[1]))["encoded"][0]["summary"]) // 2,  # float16
        "size": verifier.node_size,
        "sentences": verifier.sentences,
        "residual": verifier.residual,
    }
    begin_folder(out)
    if not stored_result(out / WEIGHTS):
        (out / WEIGHTS).remove()
    task = NetworkTask(name, shape, LABELS, states, loop.balance)
    result = fit(task, loop, settings, out / WEIGHTS, work)
    finish_folder(out, name, LABELS, encoder=encoder)
    return result
