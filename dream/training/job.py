"""One training job as the driver and its workers both see it: its name, its files, its result."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

from dream.config.training import LoopSettings, TrainSettings
from dream.errors import InputError
from dream.runtime.checkpoints import TRAINING_RECORD
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.store.manifest import check_format
from dream.training.order import count_steps
from dream.training.task import Task

# Raise it with any change to the loop that changes the trained model.
LOOP_VERSION = 2

FORMAT = 1
OUTCOMES = "validation.json"


class TrainingResult(TypedDict):
    name: str
    fingerprint: str
    seconds: float
    steps: int
    examples: int
    validation_examples: int
    workers: int
    device: str
    # (step, mean loss since the point before)
    loss_curve: list[list[float]]
    metric_name: str
    # (step, metric)
    metric_curve: list[list[float]]
    start_metric: float
    best_metric: float
    best_step: int
    # If not, the model that was kept is the starting one.
    helped: bool


@dataclass(frozen=True)
class Job:
    """Workers write only in `scratch`. The driver publishes the model from there."""

    task: Task
    loop: LoopSettings
    settings: TrainSettings
    work: Location

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            LOOP_VERSION,
            self.task.name,
            self.task.version,
            dict(self.task.identity()),
            self.task.train.digest,
            self.task.validation.digest,
            self.loop.model_dump(exclude={"enabled", "accumulation", "seed"}),
            self.seed,
            self.settings.mixed_precision,
            self.settings.cpu_bfloat16,
        )

    @property
    def seed(self) -> int:
        return self.settings.seed if self.loop.seed is None else self.loop.seed

    @cached_property
    def steps(self) -> int:
        return count_steps(self.task.train, self.loop, self.seed)

    @property
    def scratch(self) -> Location:
        return self.work / "training" / self.fingerprint

    @property
    def checkpoint_file(self) -> Location:
        return self.scratch / "checkpoint.pt"

    @property
    def progress_file(self) -> Location:
        return self.scratch / "progress.json"

    @property
    def error_file(self) -> Location:
        return self.scratch / "error.json"

    @property
    def model_folder(self) -> Location:
        return self.scratch / "model"

    @property
    def result_file(self) -> Location:
        """Written last: if it is there, so is the whole of `model_folder`."""
        return self.scratch / "result.json"

    def publish(self, out: Location) -> TrainingResult:
        """Replace what `out` holds with the trained model, and clear up."""
        result = self.result_file.read_json()
        (out / TRAINING_RECORD).write_json({"format": FORMAT, "result": None})
        for child in out.children():
            if child.name != TRAINING_RECORD:
                child.remove()
        self.model_folder.copy_to(out)
        (out / TRAINING_RECORD).write_json({"format": FORMAT, "result": result})
        self.result_file.remove()
        self.scratch.remove()
        return result


def stored_result(folder: Location) -> TrainingResult | None:
    """How the model in `folder` was trained; None if no training was finished there."""
    if not (folder / TRAINING_RECORD).exists():
        return None
    manifest = (folder / TRAINING_RECORD).read_json()
    check_format(manifest.get("format"), FORMAT, folder / TRAINING_RECORD)
    return manifest["result"]


def check_replaceable(folder: Location) -> None:
    """Refuse a folder that holds anything but the outcome of an earlier training."""
    visible = [child for child in folder.children() if not child.name.startswith(".")]
    is_file = folder.exists() and not folder.is_dir()
    if is_file or (visible and not (folder / TRAINING_RECORD).exists()):
        raise InputError(f"{folder} holds other files; name an empty or new folder for the model")
