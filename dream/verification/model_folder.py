"""What `verifier.model` names: a plain checkpoint, or the folder that training leaves.

manifest.json   kind, format, `trained` parts, `encoder`, `calibrations`
encoder/        a Hugging Face checkpoint, unless `encoder` names one on the hub
graph/          the network over its states, if one was trained: the paper's, or a word head
                with the encoder's adapter
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dream import __version__
from dream.config import upgrade
from dream.config.verifier import Calibration, VerifierSettings
from dream.errors import InputError
from dream.runtime.checkpoints import Checkpoint, folder_digest
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.store.manifest import MANIFEST, read_manifest

KIND = "verifier"
FORMAT = 3
ENCODER = "encoder"
GRAPH = "graph"
WORDS = "words"
# The calibration for a `Settings.reading` that has none of its own.
ANY = "any"

_PACKAGE = Path(__file__).resolve().parents[1]
# A folder for each word head in the package, whose name ends in its version.
SHIPPED = _PACKAGE / "models"


@dataclass(frozen=True)
class VerifierModel:
    encoder: Checkpoint
    graph: Checkpoint | None = None
    # Those that training changed: ENCODER, and GRAPH or WORDS.
    trained: tuple[str, ...] = ()
    # By `Settings.reading`, or ANY.
    calibrations: Mapping[str, Calibration] = field(default_factory=dict)
    # Why it has no shipped head, where the settings ask for one.
    left_out: str | None = None

    @classmethod
    def of(cls, settings: VerifierSettings) -> VerifierModel:
        """`verifier.model`, with or without the network over its states."""
        model = cls.resolve(settings.model)
        if not settings.graph_network:
            return model.bare()
        if model.trained or model.calibrations or not settings.word_head:
            return model
        encoder = model.encoder
        is_bare_name = settings.model == encoder.name and not encoder.folder
        encoder = _at_shipped_revision(encoder) if is_bare_name else encoder
        if not (heads := with_shipped_heads(encoder, settings.head_version)):
            why = f"none was trained on {encoder.name}@{encoder.revision[:12]}"
            return replace(model, left_out=why)
        named = settings.calibration
        fitted_for = {each.model for each in (named, *named.others)} if named else set()
        return next((head for head in heads if head.name in fitted_for), heads[0])

    @classmethod
    def resolve(cls, reference: str) -> VerifierModel:
        folder = Location.of(reference)
        if not (folder / MANIFEST).exists():
            return cls(Checkpoint.resolve(reference))
        manifest = read_manifest(folder, KIND, FORMAT)
        if "trained" not in manifest:
            raise InputError(f"{folder} is unfinished; repeat the command that was training it")
        trained = tuple(manifest["trained"])
        return cls(
            Checkpoint.resolve(manifest["encoder"] or str(folder / ENCODER)).as_recorded(manifest),
            Checkpoint.resolve(str(folder / GRAPH)) if {GRAPH, WORDS} & set(trained) else None,
            trained,
            _calibrations(upgrade.verifier_manifest(manifest)["calibrations"]),
        )

    @property
    def marks_words(self) -> bool:
        return WORDS in self.trained

    def calibration(self, reading: str) -> Calibration | None:
        """Its own, or the one that ships for its bare encoder."""
        bare = _calibrations(Location.of(SHIPPED / "bare.json").read_json())
        found = (*map(self.calibrations.get, (reading, ANY)), bare.get(reading))
        return next((each for each in found if each and each.model == self.name), None)

    def calibrated(self, calibrations: Mapping[str, Calibration]) -> VerifierModel:
        """With these as its own, whichever model they name."""
        named = {key: c.model_copy(update={"model": self.name}) for key, c in calibrations.items()}
        return replace(self, calibrations=named)

    def bare(self) -> VerifierModel:
        """Without the network over the encoder's states."""
        return replace(self, graph=None, trained=tuple({ENCODER} & set(self.trained)))

    @property
    def parts(self) -> list[Checkpoint]:
        return [self.encoder, self.graph] if self.graph else [self.encoder]

    @property
    def name(self) -> str:
        """How a calibration refers to this model, wherever its files lie."""
        if self.graph:
            return fingerprint([part.portable_name for part in self.parts])
        return self.encoder.portable_name

    def write_manifest(self, folder: Location) -> None:
        """The parts that lie in folders must already be in `folder`."""
        encoder = self.encoder
        (folder / MANIFEST).write_json(
            {
                "kind": KIND,
                "format": FORMAT,
                "dream": __version__,
                "trained": list(self.trained),
                "encoder": None if encoder.folder else f"{encoder.name}@{encoder.revision}",
                "calibrations": {
                    key: own.model_dump(mode="json") for key, own in self.calibrations.items()
                },
                **encoder.record,
            }
        )


class _Shipped(Checkpoint):
    """Each machine reads it from its own copy of the package."""

    def path(self) -> Path:
        return _PACKAGE.parent / self.name

    def locations(self) -> list[Location]:
        return []


def with_shipped_heads(encoder: Checkpoint, version: int) -> list[VerifierModel]:
    """`encoder` with each head up to `version` that suits this very revision, the newest first."""
    found = []
    for own, manifest in _shipped_manifests():
        is_its_own = manifest["encoder"] == f"{encoder.name}@{encoder.revision}"
        if is_its_own and int(own.name.rpartition("-")[2]) <= version:
            folder = Location.of(own / GRAPH)
            name = folder.path.relative_to(_PACKAGE.parent).as_posix()
            model = VerifierModel(encoder, _Shipped(name, folder_digest(folder), folder), (WORDS,))
            found.append(model.calibrated(_calibrations(manifest["calibrations"])))
    return found


def _at_shipped_revision(encoder: Checkpoint) -> Checkpoint:
    """The revision of `encoder` that has a word head, so that a commit on the hub loses no head.

    A machine that has another revision and no network keeps the one that it has.
    """
    for _, manifest in _shipped_manifests():
        if manifest["encoder"].partition("@")[0] == encoder.name:
            with suppress(InputError):
                return Checkpoint.resolve(manifest["encoder"])
    return encoder


def _shipped_manifests() -> list[tuple[Path, dict[str, Any]]]:
    files = sorted(SHIPPED.glob(f"*/{MANIFEST}"), reverse=True)
    return [(file.parent, Location.of(file).read_json()) for file in files]


def _calibrations(stored: Mapping[str, Any]) -> dict[str, Calibration]:
    return {key: Calibration(**numbers) for key, numbers in stored.items()}
