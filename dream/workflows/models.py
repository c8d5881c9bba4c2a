"""Hands models from the run that trained them to the runs that use them."""

from collections.abc import Mapping
from functools import reduce
from os import PathLike

from dream.config import Settings, load_settings, upgrade, with_overrides
from dream.config.loading import Overrides
from dream.errors import InputError
from dream.judge import Judge
from dream.store.manifest import MANIFEST
from dream.store.models import read_models
from dream.store.run import RunFolder
from dream.tracking.registry import SCHEMES, download_models


def resolve_settings(
    config: Settings | str | None,
    models: str | PathLike[str] | None = None,
    overrides: Overrides = (),
    flags: Overrides = (),
) -> Settings:
    """A preset or file, then the stages of `models`, then `overrides`, then `flags`."""
    settings = config if isinstance(config, Settings) else load_settings(config)
    settings = with_models(settings, str(models)) if models else settings
    changes = [each if isinstance(each, Mapping) else list(each) for each in (overrides, flags)]
    model = reduce(with_overrides, changes, settings).verifier.model
    return reduce(with_overrides, [upgrade.settings_for_verifier(model), *changes], settings)


def with_models(settings: Settings, reference: str) -> Settings:
    """`settings` with every stage as it was in a run folder or an MLflow model."""
    if reference.startswith(SCHEMES):
        folder = download_models(reference, settings.tracking)
    else:
        run = RunFolder.open(reference)
        # A backfill into the folder of its own models leaves them whole, and must resume.
        if run.is_finished or not (run.last_summary.exists() and (run.models / MANIFEST).exists()):
            run.summary()  # refuses an unfinished run
        folder = run.models
    return with_overrides(settings, read_models(folder), origin=reference)


def with_judge(settings: Settings, judge: Judge | str | PathLike[str] | None) -> Settings:
    """`settings` that name `judge`. An instance is named by its class."""
    if isinstance(judge, Judge):
        judge = f"{type(judge).__module__}:{type(judge).__name__}"
    elif not isinstance(judge, str | PathLike | None):
        raise InputError(f"{judge!r} is not a judge; give a name, or an instance of a dream.Judge")
    return settings if judge is None else with_overrides(settings, {"judge.use": str(judge)})
