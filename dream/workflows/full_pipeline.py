"""The whole job: index, train, score the dev claims, write a submission for the test claims."""

import logging
import re
from pathlib import Path

from dream.config import Settings, with_overrides
from dream.config.data import DataSettings
from dream.config.judge import DREAM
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
from dream.workflows.train.selector import train_selector
from dream.workflows.train.verifier import train_verifier

logger = logging.getLogger(__name__)

SAMPLE = Path(__file__).parent.parent / "sample"


def full_pipeline(settings: Settings, out: str | Location | None = None) -> RunFolder:
    """The dev claims' results lie at the top of `out`, and the test claims' in `out/test`."""
    name, data = _data(settings)
    settings = with_overrides(settings, {"data": data.model_dump()})
    out = lasting(out) if out else _default_folder(name, settings)
    index = lasting(data.index or f"indexes/{name}-{fingerprint(data.corpus)[:8]}")
    settings = with_overrides(settings, {"data.index": str(index)})
    reads, trains = (data.train, data.dev, data.test), PART_SETTINGS if data.train else ()
    with (
        open_run(out, settings, reads=reads, trains=trains, checks=True) as run,
        ray_session(settings.engine),
    ):
        if data.corpus:
            build_index(data.corpus, index, settings)
        if data.train:
            run.withdraw()
            _train(run, data.train, index)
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


def _train(run: Run, claims: str, index: Location) -> None:
    """Each model learns from what the models before it find."""
    steps, is_dream = run.settings.train, run.settings.judge.use == DREAM
    for part, is_wanted, train in (
        ("nsmn", steps.nsmn.enabled, train_nsmn),
        ("selector", steps.selector.enabled, train_selector),
        ("verifier", is_dream and (steps.encoder.enabled or steps.graph.enabled), train_verifier),
    ):
        if is_wanted:
            run.train(part, train, claims, index)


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
