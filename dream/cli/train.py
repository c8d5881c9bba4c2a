"""`dream train MODEL`."""

import re
from collections.abc import Mapping
from typing import Any

from dream.cli.printing import metric_rows, print_table
from dream.cli.results import Row, print_results
from dream.config import Settings, with_overrides
from dream.engine.session import ray_session
from dream.pipeline.steps import evidence_source
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.runtime.places import lasting
from dream.runtime.progress import duration
from dream.store.run import RunFolder
from dream.workflows.recheck import as_before, run_named
from dream.workflows.runs import open_run
from dream.workflows.train.head import train_head
from dream.workflows.train.mining import gold_claims
from dream.workflows.train.nsmn import train_nsmn
from dream.workflows.train.pair_model import train_pair_model
from dream.workflows.train.selector import evidence_scores, plan_selector, train_selector
from dream.workflows.train.verifier import plan_verifier, train_verifier


def selector(
    train: str, index: str, out: str, backbone: list[str], dev: str | None, settings: Settings
) -> None:
    backbones = list(dict.fromkeys(backbone or [settings.selector.model]))
    for name in backbones:  # mistakes show before the long steps
        Checkpoint.resolve(name)
    if dev:
        gold_claims(dev, settings)
    searched, rows = Location.of(index), list[tuple[str, ...]]()
    with ray_session(settings.engine):
        for name in backbones:
            below = re.sub(r"[^\w-]+", "-", name).strip("-")
            place = lasting(out) / below if backbones[1:] else lasting(out)
            chosen = with_overrides(settings, {"selector.model": name})
            plan = plan_selector(train, chosen)
            with open_run(
                place, chosen, reads=(train, dev), trains=["selector"], index=index
            ) as run:
                result = run.train("selector", train_selector, plan, searched)
                if dev:
                    scores = evidence_scores(
                        dev, searched, run.work("selector") / "dev", run.settings
                    )
                    run.trained["selector"] = {**result, "dev": scores}
                    rows.append((name, *(f"{100 * score:.2f}" for score in scores.values())))
            _print_trained(place, *_fit_rows(result))
    if dev:
        print_table([(), ("Model", "Precision", "Recall", "F1"), *rows])


def nsmn(train: str, index: str, out: str, settings: Settings) -> None:
    with open_run(out, settings, reads=[train], trains=["nsmn"], index=index) as run:
        result = run.train("nsmn", train_nsmn, train, Location.of(index))
    _print_trained(run.folder, *_fit_rows(result))


def verifier(train: str, index: str | None, out: str, reuse: list[str], settings: Settings) -> None:
    earlier = list(map(RunFolder.open, reuse))
    if teacher := None if settings.claims.label_column else run_named(train):
        index, settings = as_before(teacher, index, settings)
        earlier.append(teacher)
    source, plan = evidence_source(index, settings), plan_verifier(teacher or train, settings)
    with open_run(out, settings, reads=[train], trains=["verifier"], index=source) as run:
        result = run.train("verifier", train_verifier, plan, source, reuse=earlier)
    steps = [result[name] for name in ("encoder", "graph") if result.get(name)]
    _print_trained(
        run.folder,
        *((f"{step['name'].capitalize()} step", _gain(step)) for step in steps),
        *_fit_rows(result),
        ("Trained parts", ", ".join(result["trained"]) or "none"),
        ("Calibrated on", result["calibrated_on"] or "nothing; see `dream calibrate`"),
    )


def srl(train: str, out: str, archive: str | None, settings: Settings) -> None:
    from dream.workflows.train.srl import train_srl  # it loads torch

    packed = lasting(archive) if archive else None
    result = train_srl(train, lasting(out), settings, packed)
    _print_trained(lasting(out), *_fit_rows(result), *[("Archive", packed)] * bool(packed))


def on_pairs(model: str, train: str, out: str, settings: Settings) -> None:
    summary = train_pair_model(model, train, place := lasting(out), settings)
    sizes = ", ".join(f"{count:,} {side}" for side, count in summary["pairs"].items())
    _print_trained(
        place,
        ("Pairs", f"{sizes} ({settings.baselines.split} split)"),
        *_fit_rows(summary["training"]["verifier"]),
        *metric_rows(summary["metrics"]),
        use="dream compare" if len(summary["labels"]) == 2 else "--models",
    )


def head(
    model: str,
    train: str,
    index: str | None,
    out: str,
    dev: str | None,
    reuse: list[str],
    settings: Settings,
) -> None:
    summary = train_head(model, train, index, place := lasting(out), settings, dev=dev, reuse=reuse)
    _print_trained(place, *_fit_rows(summary["training"]["verifier"]))
    if dev:
        print_results(RunFolder(place), settings)


def _print_trained(out: object, *rows: Row, use: str = "--models") -> None:
    print_table([(), *rows, ("Use it with", f"{use} {out}")])


def _fit_rows(result: Mapping[str, Any]) -> list[Row]:
    skipped = result.get("skipped", {})
    rows: list[Row] = [(name.capitalize(), f"not trained: {why}") for name, why in skipped.items()]
    if chosen := result.get("parameters"):
        rows.append(("Chosen", ", ".join(f"{key}={value}" for key, value in chosen.items())))
    if "best_metric" in result:
        rows.append(("Trained", f"{result['steps']:,} steps in {duration(result['seconds'])}"))
        rows.append(("Result", _gain(result)))
    return rows


def _gain(result: Mapping[str, Any]) -> str:
    before = f"validation {result['metric_name']} {result['start_metric']:.3f} before"
    if result["helped"]:
        return f"{before}, {result['best_metric']:.3f} after"
    return f"{before}, and not surely better after, so the starting model was kept"
