"""The indexes that a run searches."""

from __future__ import annotations

from dataclasses import dataclass

from dream.config import Settings
from dream.errors import InputError
from dream.retrieval.generation import Generation
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location


@dataclass(frozen=True)
class Source:
    # What its evidence calls it. A run's only index needs no name.
    name: str | None
    place: Location
    generation: Generation

    def embedder(self) -> Checkpoint | None:
        """The very model that made its vectors, if it has any."""
        if not (dense := self.generation.dense):
            return None
        model, revision = dense["model"], dense["revision"]
        is_folder = model.startswith(("/", "s3://"))
        try:
            found = Checkpoint.resolve(model if is_folder else f"{model.split('@')[0]}@{revision}")
            found.with_modules()
        except InputError as error:
            raise InputError(f"{self.place} needs the model of its vectors: {error}") from error
        if found.revision != revision:
            raise InputError(f"{model} has changed since {self.place} was built; index it again")
        return found


def places(settings: Settings, index: Location) -> list[Location]:
    return list(dict.fromkeys([index, *map(Location.of, settings.data.more_indexes)]))


def open_sources(settings: Settings, index: Location) -> list[Source]:
    """Each is named by its folder, and by as many above it as tell it from the others."""
    every = places(settings, index)

    def name(place: Location, depth: int = 1) -> str:
        last = place.uri.split("/")[-depth:]
        is_shared = sum(other.uri.split("/")[-depth:] == last for other in every) > 1
        return name(place, depth + 1) if is_shared else "/".join(last)

    return [Source(name(p) if every[1:] else None, p, Generation.open(p)) for p in every]
