"""Opens, guards and finishes a run folder, for every command that makes one."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from dream.config import Settings, load_settings, with_overrides
from dream.config.judge import DREAM
from dream.config.loading import flatten
from dream.errors import InputError
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.store.manifest import MANIFEST
from dream.store.models import PART_SETTINGS, parts_in, write_models
from dream.store.replaced import keeping_earlier
from dream.store.run import CALIBRATION, RunFolder
from dream.tracking.job import Job
from dream.tracking.link import Link
from dream.workflows.outputs import output_folder, real, searched
from dream.workflows.track import tracked


@dataclass
class Run:
    """A job in its folder. `settings` follow along, naming each model once it is made."""

    folder: RunFolder
    settings: Settings
    # In `replaced/`: the result that the folder held. After the job, only if that is still there.
    earlier: RunFolder | None = None
    # Each training's result, by the part that it made.
    trained: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)

    def model(self, part: str) -> Location:
        """Where the model goes. `part` is one of `PART_SETTINGS`."""
        return self.folder.models / part

    def work(self, part: str) -> Location:
        return self.folder.work / f"train-{part}"

    def withdraw(self) -> None:
        """Before new models make the folder's verdicts those of other models."""
        self.folder.reopen()
        (self.folder.models / MANIFEST).remove()

    def train(
        self, part: str, train: Callable[..., Mapping[str, Any]], *inputs: Any, **options: Any
    ) -> Any:
        """Call `train(*inputs, model folder, work folder, settings)`, and use what it makes."""
        result = train(*inputs, self.model(part), self.work(part), self.settings, **options)
        self.adopt(part, result)
        return result

    def adopt(self, part: str, result: Mapping[str, Any], changes: Mapping[str, Any] = {}) -> None:
        """Use the model in `model(part)` from now on, along with any other `changes`.

        If the starting model was `kept`, the settings stay as they are, and so does every result.
        """
        self.trained[part] = result
        if result.get("kept"):
            return
        named: dict[str, Any] = {PART_SETTINGS[part]: str(self.model(part))}
        if part == "verifier":  # its folder holds its calibration
            judge = self.settings.judge
            named["judge.use"] = judge.use if judge.has_dream else DREAM
            named["verifier.calibration"] = None
        self.settings = with_overrides(self.settings, {**named, **changes})


@contextmanager
def open_run(
    out: str | Location,
    settings: Settings,
    *,
    reads: Iterable[str | None] = (),
    index: str | Location | None = None,
    trains: Collection[str] | None = None,
    checks: bool = False,
    baseline: str | None = None,
    variant: tuple[Link, str] | None = None,
) -> Iterator[Run]:
    """Hold `out` for a job, and finish it if the block ends well.

    The job `reads` these files, folders or globs, `trains` some of `PART_SETTINGS` or the
    "calibration", and `checks` claims or not. If that would cost the folder something that this job
    does not make anew, it is refused before anything is touched. `index` is the one that it
    searches, if `data.index` does not name it. A `variant` has its ablation, and its name.
    """
    started, reads = time.monotonic(), list(reads)
    out = output_folder(out, reads, searched(settings, index))
    with RunFolder.claim(out) as folder:
        _refuse_losing_verdicts(folder, checks, baseline)
        _refuse_losing_models(folder, settings, trains)
        ablation, name = variant or (None, None)
        job = Job.starting(out, settings, reads, index, trains or (), checks, baseline, name)
        with keeping_earlier(folder) as earlier, tracked(folder, job, settings.tracking, ablation):
            yield (run := Run(folder, settings, earlier))
            if run.trained:
                _gather_models(run)
            write_models(folder.models, run.settings)
            summary = run.summary | ({"baseline": baseline} if baseline else {})
            if trains is not None:
                seconds = round(time.monotonic() - started, 2)
                summary = {
                    "seconds": seconds,
                    "fingerprint": fingerprint(run.trained),
                    **summary,
                    "training": run.trained,
                    "total_seconds": seconds,
                    "settings": settings.model_dump(mode="json"),
                }
            folder.finish(summary | {"job": job.for_summary()})
        if earlier and not earlier.is_finished:
            run.earlier = None


def _refuse_losing_verdicts(folder: RunFolder, checks: bool, baseline: str | None) -> None:
    """Verdicts give way only to verdicts, and a baseline replaces only a baseline."""
    summary = folder.last_summary_values()
    if baseline and summary and "baseline" not in summary:
        raise InputError(f"{folder} holds another run; name a new folder, or a baseline's")
    if not (checks or baseline) and folder.verdict_files():
        raise InputError(f"{folder} holds a run's verdicts, which would be lost; name a new folder")


def _refuse_losing_models(
    folder: RunFolder, settings: Settings, trains: Collection[str] | None
) -> None:
    """Each model of the folder must be used, or trained again."""
    if (folder.models / MANIFEST).exists():
        held = parts_in(folder.models)
    else:
        held = [part for part in PART_SETTINGS if (folder.work / f"train-{part}").exists()]
    if trains:  # it gathers its other models again, so only those that were made here are at stake
        made = folder.last_summary_values().get("training", {})
        held = [part for part in held if part in made or (folder.work / f"train-{part}").exists()]
    named = flatten(settings.model_dump(mode="json"))
    lost = [
        part
        for part in held
        if not (reference := named[PART_SETTINGS[part]])
        or "://" in reference.removeprefix("s3://")
        or real(Location.of(reference)) != real(folder.models / part)
    ]
    if (file := folder / CALIBRATION).exists():
        fitted = load_settings(str(file)).verifier.calibration
        lost += ["calibration"] * (fitted != settings.verifier.calibration)
    if lost := [part for part in lost if part not in (trains or ())]:
        raise InputError(
            f"{folder} holds a trained {lost[0]}, which this job would drop; name a new folder, "
            f"or use it with --models {folder}"
        )


def _gather_models(run: Run) -> None:
    """Copy in the models that lie in other folders, so that `models` stands on its own."""
    named = flatten(run.settings.model_dump(mode="json"))
    for part, key in PART_SETTINGS.items():
        if not named[key] or named[key].startswith(("http://", "https://")):
            continue
        source = Location.of(named[key])
        if real(source) != real(run.model(part)) and source.is_dir():
            run.model(part).remove()
            source.copy_to(run.model(part))
            run.settings = with_overrides(run.settings, {key: str(run.model(part))})
