"""Hands models from the run that trained them to the runs that use them."""

from collections.abc import Mapping, Sequence
from functools import reduce
from os import PathLike
from typing import Any

from dream.config import Settings, load_settings, upgrade, with_overrides
from dream.config.loading import Overrides
from dream.errors import InputError
from dream.judge import Judge
from dream.pipeline.steps import OwnJudge
from dream.store.manifest import MANIFEST
from dream.store.models import read_models
from dream.store.run import RunFolder
from dream.tracking.registry import SCHEMES, download_models

_OneJudge = Judge | str | PathLike[str] | dict[str, Any]
Judges = _OneJudge | Sequence[_OneJudge] | None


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


def with_judges(settings: Settings, judge: Judges) -> tuple[Settings, list[OwnJudge]]:
    """`settings` that name a judge or a ladder of them, and the instances among them."""
    if judge is None:
        return settings, []
    listed = judge if isinstance(judge, list | tuple) else [judge]
    own = [OwnJudge(rung, each) for rung, each in enumerate(listed) if isinstance(each, Judge)]
    return with_overrides(settings, {"judge.use": list(map(_named, listed))}, "judge"), own


def _named(judge: object) -> str | dict[str, Any]:
    """An instance is named by its class."""
    if isinstance(judge, Judge):
        return f"{type(judge).__module__}:{type(judge).__name__}"
    if not isinstance(judge, str | PathLike | dict):
        raise InputError(f"{judge!r} is not a judge; give a name, or an instance of a dream.Judge")
    return judge if isinstance(judge, dict) else str(judge)
