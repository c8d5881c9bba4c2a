"""The whole job: index, train, score the dev claims, write a submission for the test claims."""

import logging
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from dream.config import Settings, with_overrides
from dream.config.data import DataSettings
from dream.config.loading import flatten
from dream.engine.session import ray_session
from dream.errors import InputError
from dream.pipeline.intake import ClaimRows
from dream.pipeline.steps import build_stages
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.runtime.places import lasting
from dream.store.models import PART_SETTINGS
from dream.store.run import PREDICTIONS, SUBMISSION, RunFolder
from dream.workflows.backfill import check_into
from dream.workflows.index import build_index
from dream.workflows.runs import Run, open_run
from dream.workflows.train.nsmn import train_nsmn
from dream.workflows.train.selector import plan_selector, train_selector
from dream.workflows.train.verifier import plan_verifier, train_verifier

logger = logging.getLogger(__name__)

SAMPLE = Path(__file__).parent.parent / "sample"
# A tenth of its claims could show no gain, and so nothing would be trained.
_SAMPLE_HELD_OUT = 0.4


def full_pipeline(settings: Settings, out: str | Location | None = None) -> RunFolder:
    """The dev claims' results lie at the top of `out`, and the test claims' in `out/test`."""
    name, data = _data(settings)
    settings = with_overrides(settings, {"data": data.model_dump()})
    if data.train == str(SAMPLE / "train.jsonl"):
        share = max(settings.train.validation_share, _SAMPLE_HELD_OUT)
        settings = with_overrides(settings, {"train.validation_share": share})
    out = lasting(out) if out else _default_folder(name, settings)
    index = lasting(data.index or f"indexes/{name}-{fingerprint(data.corpus)[:8]}")
    settings = with_overrides(settings, {"data.index": str(index)})
    trainings = list(_trainings(data.train, settings)) if data.train else []
    reads, trains = (data.train, data.dev, data.test), PART_SETTINGS if data.train else ()
    with (
        open_run(out, settings, reads=reads, trains=trains, checks=True) as run,
        ray_session(settings.engine),
    ):
        if data.corpus:
            build_index(data.corpus, index, settings)
        if data.train:
            run.withdraw()
        for part, train in trainings:  # each learns from what the models before it find
            run.train(part, train, index)
        _check(run, data, index)
    return run.folder


def _default_folder(name: str, settings: Settings) -> Location:
    """The same command finds its folder again and resumes; other settings get another."""
    flat = flatten(settings.model_dump(mode="json", exclude={"engine", "tracking", "report"}))
    defaults = flatten(Settings().model_dump(mode="json"))
    key = fingerprint({key: value for key, value in flat.items() if value != defaults.get(key)})
    return lasting(f"runs/{name}-{key[:8]}")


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


def _trainings(claims: str, settings: Settings) -> Iterator[tuple[str, Callable[..., Any]]]:
    """Each part that is wanted, and how to train it. Planning says what it is worth."""
    steps = settings.train
    if steps.nsmn.enabled:
        logger.info("Will train NSMN")
        yield "nsmn", partial(train_nsmn, claims)
    if steps.selector.enabled:
        yield "selector", partial(train_selector, plan_selector(claims, settings))
    if settings.judge.has_dream and (steps.encoder.enabled or steps.graph.enabled):
        yield "verifier", partial(train_verifier, plan_verifier(claims, settings))


def _check(run: Run, data: DataSettings, index: Location) -> None:
    settings, checked = run.settings, run.folder
    stages = build_stages(settings, index)
    check_into(run, ClaimRows.of_file(str(data.dev or data.test), settings), stages)
    if data.dev and data.test:
        quiet = with_overrides(settings, {"report.stances": 0, "tracking.enabled": False})
        with open_run(run.folder / "test", quiet, reads=[data.test], checks=True) as test:
            check_into(test, ClaimRows.of_file(data.test, settings), stages, [run.folder])
        run.summary["test"] = {key: test.summary[key] for key in ("claims", "verdicts", "rejects")}
        checked = test.folder
    if data.test:
        (checked / PREDICTIONS).copy_to(run.folder / SUBMISSION)
