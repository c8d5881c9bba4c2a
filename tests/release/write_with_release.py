"""Run inside a copy of a released commit: stores in a folder what a user of it would have.

Its own test helpers stand in for Ray, and make the tiny models.
"""

import argparse
import json
import os
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import torch
import yaml

import dream
from dream.cli.main import build_parser, main
from dream.config import load_settings
from dream.engine import runner, session, trainer
from dream.labels import LABELS
from dream.training.loop import train
from tests.runs import write_jsonl
from tests.small_index import PAGES, index_of, write_pages
from tests.tiny_models import tiny_checkpoint


def flags(parser, command=""):
    for action in parser._actions:
        yield from (f"{command} {flag}" for flag in action.option_strings)
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from flags(inner, f"{command} {name}")


def without_pools():
    """The first release had no way to run a small job in its own process."""
    runner.ray_session = lambda settings: nullcontext(Mock())
    runner.require_visible = lambda locations, settings: None
    runner.plan_pools = lambda stages, worker, settings: worker(stages)
    runner.run_pools = lambda worker, tasks, *_: map(worker, tasks)


def write(folder):
    assert Path(dream.__file__).is_relative_to(Path.cwd())
    os.chdir(folder)
    if hasattr(runner, "SMALL_JOB_ROWS"):
        session.Session.is_optional, runner.SMALL_JOB_ROWS = True, 10_000
    else:
        without_pools()
    trainer._train_on_ray = lambda job, settings: train(job, torch.device("cpu"))

    documents = [{"title": page, "text": " ".join(lines)} for page, lines in PAGES.items()]
    index_of(write_pages(folder / "wiki.jsonl", PAGES), folder / "fever")
    index_of(write_jsonl(folder / "documents.jsonl", documents), folder / "other")
    wordings = dict(zip(LABELS, ("is a city", "is not in the county", "was born"), strict=True))
    rows = [
        {"claim": f"{page.replace('_', ' ')} {wording} in {year}.", "label": label}
        for page in list(PAGES)[:9]
        for label, wording in wordings.items()
        for year in (1982, 2012)
    ]
    write_jsonl(folder / "labelled.jsonl", rows)
    write_jsonl(folder / "claims.jsonl", rows[::6])
    settings = {
        "tracking.enabled": False,
        "report.stances": 2,
        "selector.model": tiny_checkpoint(folder / "selector", "bert", ["relevant"]),
        "verifier": {"model": tiny_checkpoint(folder / "nli", "deberta"), "node_size": 8},
        "train.validation_share": 0.3,
        "train.encoder": {"max_steps": 2, "evaluations": 1},
        "train.graph": {"learning_rate": 0.03, "epochs": 8, "evaluations": 2},
    }
    every_setting = load_settings(None, settings).model_dump(mode="json")
    (folder / "settings.yaml").write_text(yaml.safe_dump(every_setting))
    commands = [
        "train verifier --train labelled.jsonl --index fever --out trained",
        "calibrate labelled.jsonl --index fever --models trained --out calibrated",
        "backfill claims.jsonl --index fever --models calibrated --out fever-run",
        "backfill claims.jsonl --index other --out other-run",
    ]
    if "word_head" in every_setting["verifier"]:
        marked = [
            row | {"wrong": "" if row["label"] == LABELS[0] else row["claim"][-5:]} for row in rows
        ]
        write_jsonl(folder / "marked.jsonl", marked)
        tracked = f"--set tracking.enabled=true --set tracking.uri=sqlite:///{folder}/mlflow.db"
        commands[3:] = [
            "train verifier --train marked.jsonl --index other --out head",
            f"calibrate labelled.jsonl --index other --models head --out passages {tracked}",
            "backfill claims.jsonl --index other --models passages --out other-run",
        ]
    for command in commands:
        assert main([*command.split(), "--config", "settings.yaml"]) == 0
    (folder / "flags.json").write_text(json.dumps(list(flags(build_parser()))))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
