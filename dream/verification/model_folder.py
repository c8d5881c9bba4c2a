"""What `verifier.model` names: a plain checkpoint, or the folder that training leaves.

manifest.json   kind, format, `trained` parts, `encoder`, `calibration`
encoder/        a Hugging Face checkpoint, unless `encoder` names one on the hub
graph/          the graph network, if it was trained
"""

from __future__ import annotations

from dataclasses import dataclass

from dream.config.verifier import Calibration
from dream.errors import InputError
from dream.hashing import fingerprint
from dream.location import Location
from dream.runtime.checkpoints import Checkpoint
from dream.store.manifest import MANIFEST, read_manifest

KIND = "verifier"
FORMAT = 1
ENCODER = "encoder"
GRAPH = "graph"


@dataclass(frozen=True)
class VerifierModel:
    encoder: Checkpoint
    graph: Checkpoint | None = None
    # Of ENCODER and GRAPH, those that training changed.
    trained: tuple[str, ...] = ()
    calibration: Calibration | None = None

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
            Checkpoint.resolve(str(folder / GRAPH)) if GRAPH in trained else None,
            trained,
            Calibration(**manifest["calibration"]) if manifest["calibration"] else None,
        )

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
        encoder = self.encoder
        (folder / MANIFEST).write_json(
            {
                "kind": KIND,
                "format": FORMAT,
                "trained": list(self.trained),
                "encoder": None if encoder.folder else f"{encoder.name}@{encoder.revision}",
                "calibration": self.calibration and self.calibration.model_dump(mode="json"),
                **encoder.record,
            }
        )


def portable_name(checkpoint: Checkpoint) -> str:
    """A hub model's name, or a folder's content digest."""
    return checkpoint.revision if checkpoint.folder else checkpoint.name
