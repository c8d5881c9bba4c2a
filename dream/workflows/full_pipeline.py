"""The whole job: index, train, score the dev claims, write a submission for the test claims."""

import logging
import re
import time
from pathlib import Path
from typing import Any

from dream.config import Settings, with_overrides
from dream.config.data import DataSettings
from dream.engine.session import ray_session
from dream.errors import InputError
from dream.hashing import fingerprint
from dream.location import Location
from dream.runtime.places import lasting
from dream.store.models import write_models
from dream.store.run import PREDICTIONS, SUBMISSION, RunFolder
from dream.tracking.mirror import parameters
from dream.workflows.backfill import ClaimRows, check_into, run_backfill
from dream.workflows.index import build_index
from dream.workflows.models import Training
from dream.pipeline.steps import build_stages
from dream.workflows.review.report import write_report
from dream.workflows.track import track
from dream.workflows.train.nsmn import train_nsmn
from dream.workflows.train.selector import train_selector
from dream.workflows.train.verifier import train_verifier

logger = logging.getLogger(__name__)

SAMPLE = Path(__file__).parent.parent / "sample"


def full_pipeline(settings: Settings, out: str | Location | None = None) -> RunFolder:
    """The dev claims' results lie at the top of `out`, and the test claims' in `out/test`."""
    started = time.monotonic()
    name, data = _data(settings)
    settings = with_overrides(settings, {"data": data.model_dump()})
    # The same command finds its folder again and resumes; other settings get another.
    key = fingerprint(parameters({"settings": settings.model_dump(mode="json")}))
    out = lasting(out or f"runs/{name}-{key[:8]}")
    index = lasting(data.index or f"indexes/{name}-{fingerprint(data.corpus)[:8]}")
    settings = with_overrides(settings, {"data.index": str(index)})
    with RunFolder.claim(out) as run, ray_session(settings.engine):
        if data.corpus:
            build_index(data.corpus, index, settings)
        training = Training(run, settings)
        if data.train:
            run.reopen()
            _train(training, data.train, index)
        summary = _check(run, data, index, training.settings)
        if training.results:
            training.record()
        else:
            write_models(run.models, settings)
        write_report(run, summary, training.settings)
        run.finish(
            {
                **summary,
                "training": training.results,
                "total_seconds": round(time.monotonic() - started, 2),
                "settings": settings.model_dump(mode="json"),
            }
        )
        track(run, settings.tracking)
    return run


def _data(settings: Settings) -> tuple[str, DataSettings]:
    """A short name for the data, and its files. Each claims file is tried before any long step."""
    data = settings.data
    if not (data.corpus or data.train or data.dev or data.test):
        return data.fallback, _fallback(data)
    if not (data.corpus or data.index):
        raise InputError("name the corpus to check the claims against, with --corpus or --index")
    if not (data.dev or data.test):
        raise InputError("name the claims to check, with --dev or --test")
    for claims in filter(None, (data.train, data.dev, data.test)):
        ClaimRows.of_file(claims, settings)
    corpus = Location.of(data.corpus or str(data.index))
    name = corpus.parent.name if corpus.path.stem == "wiki-pages" else corpus.path.stem
    if data.corpus:
        data = data.model_copy(update={"corpus": str(corpus)})
    return re.sub(r"[^\w-]", "", name) or "corpus", data


def _fallback(data: DataSettings) -> DataSettings:
    if data.fallback == "fever":
        from dream.workflows.machine.fetch import fetch_fever

        folder = Path(str(fetch_fever()))
        files = ("wiki-pages.zip", "train.jsonl", "shared_task_dev.jsonl", "shared_task_test.jsonl")
    else:
        logger.info(
            "No data was named, so this run uses the bundled sample, which is small and "
            "model-labelled. For the full FEVER: dream run --set data.fallback=fever"
        )
        folder, files = SAMPLE, ("wiki-pages", "train.jsonl", "dev.jsonl", "test.jsonl")
    paths = (str(folder / file) for file in files)
    return data.model_copy(update=dict(zip(("corpus", "train", "dev", "test"), paths, strict=True)))


def _train(training: Training, claims: str, index: Location) -> None:
    """Each model learns from what the models before it find."""
    steps = training.settings.train
    for part, is_wanted, train in (
        ("nsmn", steps.nsmn.enabled, train_nsmn),
        ("selector", steps.selector.enabled, train_selector),
        ("verifier", steps.encoder.enabled or steps.graph.enabled, train_verifier),
    ):
        if is_wanted:
            folder, work = training.folder(part), training.work(part)
            training.adopt(part, train(claims, index, folder, work, training.settings))


def _check(
    run: RunFolder, data: DataSettings, index: Location, settings: Settings
) -> dict[str, Any]:
    stages = build_stages(settings, index)
    first = str(data.dev or data.test)
    summary = check_into(run, ClaimRows.of_file(first, settings), stages, settings)
    (run / SUBMISSION).remove()
    if not data.test:
        return summary
    predictions = run / PREDICTIONS
    if data.dev:
        with RunFolder.claim(run / "test") as test:
            claims = ClaimRows.of_file(data.test, settings)
            run_backfill(
                test, claims, stages, with_overrides(settings, ["report.stances=0"]), [run]
            )
        tested = test.summary()
        summary["test"] = {name: tested[name] for name in ("claims", "verdicts", "rejects")}
        predictions = test / PREDICTIONS
    predictions.copy_to(run / SUBMISSION)
    return summary
