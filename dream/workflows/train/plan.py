"""Decides, and says, what is worth training on so many claims, before any long step."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from dream.config import Settings
from dream.config.training import LoopSettings
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.training.job import Job
from dream.training.task import Task

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    source: str
    claims: list[Any]
    # For each model, the validation claims that it takes to show it better than a working one.
    fewest: Mapping[str, int]
    held_out: int

    @property
    def due(self) -> list[str]:
        return [name for name, fewest in self.fewest.items() if self.held_out >= fewest]

    @property
    def skipped(self) -> dict[str, str]:
        """With the reason."""
        return {
            name: f"showing a gain takes {fewest} validation claims, and there are {self.held_out}"
            for name, fewest in self.fewest.items()
            if self.held_out < fewest
        }

    def holding_out(self, count: int) -> "Plan":
        """Once the claims are split by page, which can leave fewer than were expected."""
        plan = replace(self, held_out=min(count, self.held_out))
        return self if plan.due == self.due else plan.say()

    def say(self) -> "Plan":
        for name in self.due:
            logger.info("Will train the %s on %s claims", name, f"{len(self.claims):,}")
        for name, reason in self.skipped.items():
            logger.info("Will not train the %s: %s", name, reason)
        return self


def trial_folder(task: Task, loop: LoopSettings, settings: Settings, work: Location) -> Location:
    """Where a model is trained that may be turned down. There it is not trained twice."""
    return work / "trials" / Job(task, loop, settings.train, work).fingerprint


def classifier_outputs(checkpoint: Checkpoint) -> list[str]:
    """Their names. A bare encoder has none, and is of no use until it is trained."""
    config = json.loads((checkpoint.path() / "config.json").read_bytes())
    if "ForSequenceClassification" not in str(config.get("architectures")):
        return []
    return list(config.get("id2label", {0: "LABEL_0", 1: "LABEL_1"}).values())
