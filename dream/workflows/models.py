"""Hands models from the run that trained them to the runs that use them."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from dream.config import Settings, load_settings, with_overrides
from dream.config.loading import Overrides, flatten
from dream.hashing import fingerprint
from dream.location import Location
from dream.runtime.places import lasting
from dream.store.models import PART_SETTINGS, read_models, write_models
from dream.store.run import RunFolder
from dream.workflows.track import track

_MLFLOW_SCHEMES = ("models:/", "runs:/")


def resolve_settings(
    config: Settings | str | None,
    models: str | PathLike[str] | None = None,
    overrides: Overrides = (),
) -> Settings:
    """A preset or file, then the stages of `models`, then `overrides`."""
    settings = config if isinstance(config, Settings) else load_settings(config)
    return with_overrides(with_models(settings, str(models)) if models else settings, overrides)


def with_models(settings: Settings, reference: str) -> Settings:
    """`settings` with every stage as it was in a run folder or an MLflow model."""
    if reference.startswith(_MLFLOW_SCHEMES):
        from dream.tracking.registry import download_models

        folder = download_models(reference, settings.tracking)
    else:
        run = RunFolder.open(reference)
        run.summary()  # refuses an unfinished run
        folder = run.models
    return with_overrides(settings, read_models(folder), origin=reference)


@dataclass
class Training:
    """Training into a run folder. `settings` follow along, naming each model once it is made."""

    run: RunFolder
    settings: Settings
    results: dict[str, Any] = field(default_factory=dict)

    def folder(self, part: str) -> Location:
        """Where the model goes. `part` is one of `PART_SETTINGS`."""
        return self.run.models / part

    def work(self, part: str) -> Location:
        return self.run.work / f"train-{part}"

    def adopt(self, part: str, result: Mapping[str, Any], changes: Mapping[str, Any] = {}) -> None:
        """Use the model in `folder(part)` from now on, along with any other `changes`."""
        self.results[part] = result
        named = {PART_SETTINGS[part]: str(self.folder(part))}
        self.settings = with_overrides(self.settings, {**named, **changes})

    def record(self) -> None:
        """Copy in the models that lie in other folders, so that `models` stands on its own."""
        flat = flatten(self.settings.model_dump(mode="json"))
        for part, key in PART_SETTINGS.items():
            if not flat[key] or flat[key].startswith(("http://", "https://")):
                continue
            source = Location.of(flat[key])
            if source != self.folder(part) and source.is_dir():
                self.folder(part).remove()
                source.copy_to(self.folder(part))
                self.settings = with_overrides(self.settings, {key: str(self.folder(part))})
        write_models(self.run.models, self.settings)


@contextmanager
def training_run(out: str | Location, settings: Settings) -> Iterator[Training]:
    """Makes `out` a run folder that `--models` accepts, and logs it to MLflow."""
    started = time.monotonic()
    with RunFolder.claim(lasting(out)) as run:
        yield (training := Training(run, settings))
        training.record()
        run.finish(
            {
                "training": training.results,
                "seconds": round(time.monotonic() - started, 2),
                "settings": settings.model_dump(mode="json"),
                "fingerprint": fingerprint(training.results),
            }
        )
        track(run, settings.tracking)
