"""Keeps the first release's imports working, for modules that have moved since."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_HOMES = {
    "baselines.stages": "pipeline.steps",
    "screening.rollup": "pipeline.paragraphs",
    "workflows.pipeline": "pipeline.steps",
    "workflows.claim_tables": "pipeline.intake",
    "workflows.verdict_rows": "pipeline.verdict_rows",
    "workflows.verifier_examples": "workflows.train.examples",
    **{f"workflows.{name}": f"workflows.machine.{name}" for name in ("doctor", "fetch", "setup")},
    **{
        f"workflows.{name}": f"workflows.review.{name}"
        for name in ("compare", "diff", "evaluate", "explain", "report", "status")
    },
    **{
        f"workflows.{name}": f"workflows.train.{name.removeprefix('train_')}"
        for name in (
            *("ablate", "calibrate", "gold_mixing", "mining", "train_head", "train_nsmn"),
            *("train_pair_model", "train_selector", "train_srl", "train_verifier"),
        )
    },
}


class MovedModules(MetaPathFinder, Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        return ModuleSpec(name, self) if package == "dream" and rest in _HOMES else None

    def exec_module(self, module: ModuleType) -> None:
        home = _HOMES[module.__name__.removeprefix("dream.")]
        sys.modules[module.__name__] = import_module(f"dream.{home}")
