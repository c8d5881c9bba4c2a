"""What `verifier.model` names: a plain checkpoint, or the folder that training leaves.

manifest.json   kind, format, `trained` parts, `encoder`, `calibration`, `fever_calibration`
encoder/        a Hugging Face checkpoint, unless `encoder` names one on the hub
graph/          the network over its states, if one was trained: a word head or the paper's
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dream import __version__
from dream.config.verifier import Calibration
from dream.errors import InputError
from dream.runtime.checkpoints import Checkpoint, folder_digest
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.store.manifest import MANIFEST, read_manifest

KIND = "verifier"
FORMAT = 1
ENCODER = "encoder"
GRAPH = "graph"
WORDS = "words"

_PACKAGE = Path(__file__).resolve().parents[1]
# A folder for each encoder that has a word head in the package.
SHIPPED = _PACKAGE / "models"


@dataclass(frozen=True)
class VerifierModel:
    encoder: Checkpoint
    graph: Checkpoint | None = None
    # Those that training changed: ENCODER, and GRAPH or WORDS.
    trained: tuple[str, ...] = ()
    calibration: Calibration | None = None
    # Takes its place for FEVER's claims.
    fever_calibration: Calibration | None = None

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
            *_calibrations(manifest),
        )

    @property
    def marks_words(self) -> bool:
        return WORDS in self.trained

    def own_calibration(self, claim_kind: str) -> Calibration | None:
        return (
            self.calibration
            if claim_kind == "other"
            else self.fever_calibration or self.calibration
        )

    def calibrated(self, general: Calibration | None, fever: Calibration | None) -> VerifierModel:
        """With these as its own, whichever model they name."""
        general, fever = (c and c.model_copy(update={"model": self.name}) for c in (general, fever))
        return replace(self, calibration=general, fever_calibration=fever)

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
            return fingerprint([portable_name(part) for part in self.parts])
        return portable_name(self.encoder)

    def write_manifest(self, folder: Location) -> None:
        """The parts that lie in folders must already be in `folder`."""
        encoder, fever = self.encoder, self.fever_calibration
        (folder / MANIFEST).write_json(
            {
                "kind": KIND,
                "format": FORMAT,
                "dream": __version__,
                "trained": list(self.trained),
                "encoder": None if encoder.folder else f"{encoder.name}@{encoder.revision}",
                "calibration": self.calibration and self.calibration.model_dump(mode="json"),
                **({"fever_calibration": fever.model_dump(mode="json")} if fever else {}),
                **encoder.record,
            }
        )


class _Shipped(Checkpoint):
    """Each machine reads it from its own copy of the package."""

    def path(self) -> Path:
        return _PACKAGE.parent / self.name

    def locations(self) -> list[Location]:
        return []


def is_of_first_release(reference: str) -> bool:
    """Whether `reference` is a verifier's folder that names no version of dream."""
    file = Location.of(reference) / MANIFEST
    with suppress(ValueError, TypeError):  # `resolve` reports the damage
        return file.exists() and "trained" in (found := file.read_json()) and "dream" not in found
    return False


def with_shipped_head(encoder: Checkpoint) -> VerifierModel | None:
    """`encoder` with the package's word head for this very revision, if there is one."""
    for own, manifest in _shipped_manifests():
        if manifest["encoder"] == f"{encoder.name}@{encoder.revision}":
            folder = Location.of(own / GRAPH)
            name = folder.path.relative_to(_PACKAGE.parent).as_posix()
            model = VerifierModel(encoder, _Shipped(name, folder_digest(folder), folder), (WORDS,))
            return model.calibrated(*_calibrations(manifest))
    return None


def at_shipped_revision(encoder: Checkpoint) -> Checkpoint:
    """The revision of `encoder` that has a word head, so that a commit on the hub loses no head.

    A machine that has another revision and no network keeps the one that it has.
    """
    for _, manifest in _shipped_manifests():
        if manifest["encoder"].partition("@")[0] == encoder.name:
            with suppress(InputError):
                return Checkpoint.resolve(manifest["encoder"])
    return encoder


def _shipped_manifests() -> list[tuple[Path, dict[str, Any]]]:
    files = sorted(SHIPPED.glob(f"*/{MANIFEST}"))
    return [(file.parent, Location.of(file).read_json()) for file in files]


def _calibrations(manifest: Mapping[str, Any]) -> list[Calibration | None]:
    stored = map(manifest.get, ("calibration", "fever_calibration"))
    return [Calibration(**numbers) if numbers else None for numbers in stored]


def portable_name(checkpoint: Checkpoint) -> str:
    """A hub model's name, or a folder's content digest."""
    return checkpoint.revision if checkpoint.folder else checkpoint.name
