"""Runs variants of the settings, computing once whatever they have in common."""

import itertools
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from dream.config import Settings, with_overrides
from dream.engine.session import ray_session
from dream.errors import InputError
from dream.pipeline.intake import ClaimRows
from dream.pipeline.steps import build_stages, evidence_source
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.store.lock import locked
from dream.store.manifest import claim_folder
from dream.store.models import PART_SETTINGS
from dream.store.run import RunFolder
from dream.tracking.job import ABLATION, Job
from dream.tracking.link import Link
from dream.tracking.live import LiveRun
from dream.workflows.backfill import check_into
from dream.workflows.outputs import output_folder, searched
from dream.workflows.review.compare import compare
from dream.workflows.review.mlflow_tables import ablation_tables
from dream.workflows.runs import Run, open_run
from dream.workflows.track import followed, warning_if_refused
from dream.workflows.train.selector import plan_selector, train_selector
from dream.workflows.train.verifier import plan_verifier, train_verifier

logger = logging.getLogger(__name__)

_KIND = "ablation"
_FORMAT = 1

# Each variant's name, and its changes as `key=value`.
Variants = Mapping[str, Sequence[str]]

TABLE_2: Variants = {
    name: (
        f"verifier.graph_order={order}",
        f"verifier.graph_network={network}",
        "verifier.word_head=False",
    )
    for name, order, network in (
        ("DREAM", True, True),
        ("no relative distance", False, True),
        ("no GCN and GAN", True, False),
        ("neither", False, False),
    )
}
# Label accuracy on the full FEVER's dev set, with XLNet (Zhong et al. 2020).
PUBLISHED_TABLE_2 = dict(zip(TABLE_2, (0.7916, 0.7835, 0.7712, 0.7540), strict=True))


def grid_variants(axes: Sequence[str]) -> Variants:
    """Every combination of the values in `key=first,second,...`."""
    choices = []
    for axis in axes:
        key, _, values = axis.partition("=")
        if not values:
            raise InputError(f"--grid {axis}: write it as key=first,second")
        choices.append([f"{key}={value.strip()}" for value in values.split(",")])
    return {_values(changes): changes for changes in itertools.product(*choices)}


def _values(changes: Sequence[str]) -> str:
    return ", ".join(change.partition("=")[2] for change in changes)


def ablate(
    variants: Variants,
    dev: str,
    train: str | None,
    index: str | Location | None,
    out: str | Location,
    settings: Settings,
    seeds: int = 1,
) -> dict[str, list[RunFolder]]:
    """Each variant's runs on `dev`, one for each seed of the graph step, in folders below `out`.

    With `train` claims, each variant first trains the steps that its settings enable.
    """
    index = evidence_source(index, settings)
    settings = with_overrides(
        settings, {"data": {"index": index and str(index), "train": train, "dev": dev}}
    )
    planned = {
        name: _seeded(with_overrides(settings, changes, "--grid"), seeds if train else 1)
        for name, changes in variants.items()
    }
    for claims in filter(None, (dev, train)):  # mistakes show before the long steps
        ClaimRows.of_file(claims, settings)
    out = output_folder(out, (train, dev), searched(settings))
    claim_folder(out, _KIND, _FORMAT)
    runs: dict[str, list[RunFolder]] = {name: [] for name in variants}
    with locked(out), _tracked(out, settings, variants, runs) as link, ray_session(settings.engine):
        for name, repeats in planned.items():
            for variant in repeats:
                seed = variant.train.graph.seed
                folder = out / _folder_name(name, variants[name], seed)
                logger.info("Variant %s, in %s", name, folder)
                earlier = list(itertools.chain(*runs.values()))
                part = (link, _run_name(name, variants[name], seed)) if link else None
                runs[name].append(_run(variant, index, folder, out / "shared", earlier, part))
    return runs


@contextmanager
def _tracked(
    out: Location, settings: Settings, variants: Variants, runs: Mapping[str, Sequence[RunFolder]]
) -> Iterator[Link | None]:
    """The run whose children the variants are. It begins with the first that has anything new."""
    if not settings.tracking.enabled:
        yield None
        return
    data = settings.data
    trains = PART_SETTINGS if data.train else ()
    job = replace(Job.starting(out, settings, (data.train, data.dev), trains=trains), kind=ABLATION)
    with followed(job, settings.tracking) as link:
        yield link
    if link.has_begun:
        with warning_if_refused(". The results are whole; the same command tries again"):
            named = {_run_name(name, variants[name], None): runs[name] for name in runs}
            link.close(LiveRun.end, tables=ablation_tables(compare(named)))


def _seeded(settings: Settings, seeds: int) -> list[Settings]:
    """A variant with no graph step has nothing that a further seed would change."""
    if not (settings.train.graph.enabled and settings.verifier.graph_network):
        seeds = 1
    first = settings.train.seed if settings.train.graph.seed is None else settings.train.graph.seed
    return [
        with_overrides(settings, {"train.graph.seed": first + number}) if number else settings
        for number in range(seeds)
    ]


def _folder_name(name: str, changes: Sequence[str], seed: int | None) -> str:
    words = re.sub(r"[^\w.]+", "-", name)[-60:].strip("-.")
    return f"{words}-{fingerprint(list(changes))[:6]}" + ("" if seed is None else f"-seed-{seed}")


def _run_name(name: str, changes: Sequence[str], seed: int | None) -> str:
    """In MLflow, where no table says what a grid's values are values of."""
    name = ", ".join(changes) if name == _values(changes) else name
    return name if seed is None else f"{name}, seed {seed}"


def _run(
    settings: Settings,
    index: Location | None,
    folder: Location,
    shared: Location,
    earlier: Sequence[RunFolder],
    variant: tuple[Link, str] | None,
) -> RunFolder:
    data = settings.data
    reads, trains = (data.train, data.dev), PART_SETTINGS if data.train else ()
    with open_run(
        folder, settings, reads=reads, trains=trains, checks=True, variant=variant
    ) as run:
        if data.train:
            run.withdraw()
            _train(run, data.train, index, shared)
        claims = ClaimRows.of_file(str(data.dev), settings)
        check_into(run, claims, build_stages(run.settings, index), earlier, report=False)
    return run.folder


def _train(run: Run, claims: str, index: Location | None, shared: Location) -> None:
    settings = run.settings
    if index and settings.train.selector.enabled:
        # Only which variants meet in a folder: training itself checks what it finds there.
        relevant = settings.model_dump(mode="json", include={"retrieval", "selector", "train"})
        del relevant["train"]["encoder"], relevant["train"]["graph"]
        folder = shared / "selectors" / fingerprint(relevant)
        result = train_selector(plan_selector(claims, settings), index, folder, shared, settings)
        run.adopt("selector", result, {"selector.model": str(folder)})
    if settings.train.encoder.enabled or settings.train.graph.enabled:
        plan, folder = plan_verifier(claims, settings), run.model("verifier")
        result = train_verifier(plan, index, folder, shared, run.settings, share_encoder=True)
        run.adopt("verifier", result)
