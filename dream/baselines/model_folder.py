"""A baseline's folder, which `verifier.model` can name.

manifest.json   kind, format, `model`, `labels`, and the names of its `vectors` or `encoder`
weights/        what training learnt
vectors/        a word2vec file's vectors, unless the manifest names a spaCy model
encoder/        a Hugging Face checkpoint, unless the manifest names one on the hub
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from dream.baselines.names import HEADS, PAIR_MODELS
from dream.baselines.vectors import VectorSource
from dream.errors import InputError
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.store.manifest import MANIFEST, claim_folder, read_manifest

KIND = "baseline"
FORMAT = 1
WEIGHTS = "weights"
VECTORS = "vectors"
ENCODER = "encoder"


def is_baseline(reference: str) -> bool:
    manifest = Location.of(reference) / MANIFEST
    with suppress(ValueError, AttributeError):  # the verifier's reader reports the damage
        return manifest.exists() and manifest.read_json().get("kind") == KIND
    return False


def begin_folder(folder: Location) -> None:
    """Claim `folder`, and mark it as unfinished until `finish_folder`."""
    claim_folder(folder, KIND, FORMAT)
    (folder / MANIFEST).write_json({"kind": KIND, "format": FORMAT})


def finish_folder(
    folder: Location,
    name: str,
    labels: tuple[str, ...],
    *,
    vectors: VectorSource | None = None,
    encoder: Checkpoint | None = None,
) -> None:
    (folder / ENCODER).remove()
    if not vectors:
        (folder / VECTORS).remove()
    if encoder and encoder.folder:
        encoder.folder.copy_to(folder / ENCODER)
    on_hub = f"{encoder.name}@{encoder.revision}" if encoder and not encoder.folder else None
    (folder / MANIFEST).write_json(
        {
            "kind": KIND,
            "format": FORMAT,
            "model": name,
            "labels": list(labels),
            "vectors": vectors and vectors.spacy_model,
            "encoder": on_hub,
            **(encoder.record if encoder else {}),
        }
    )


@dataclass(frozen=True)
class BaselineModel:
    name: str
    # In the order of its logits, which is that of LABELS.
    labels: tuple[str, ...]
    # The whole folder.
    files: Checkpoint
    vectors: VectorSource | None
    encoder: Checkpoint | None

    @classmethod
    def resolve(cls, reference: str) -> BaselineModel:
        folder = Location.of(reference)
        manifest = read_manifest(folder, KIND, FORMAT)
        if "model" not in manifest:
            raise InputError(f"{folder} is unfinished; repeat the command that was training it")
        name = manifest["model"]
        if name not in PAIR_MODELS | HEADS:
            raise InputError(f"{folder} holds the unknown baseline {name!r}; upgrade dream")
        vectors = encoder = None
        if name in HEADS or name == "nli":
            encoder = Checkpoint.resolve(manifest["encoder"] or str(folder / ENCODER))
            encoder = encoder.as_recorded(manifest)
        elif manifest["vectors"]:
            vectors = VectorSource(spacy_model=manifest["vectors"])
        else:
            vectors = VectorSource(copy=Checkpoint.resolve(str(folder / VECTORS)))
        return cls(name, tuple(manifest["labels"]), Checkpoint.resolve(reference), vectors, encoder)

    def revisions(self) -> dict[str, str]:
        """Of the folder, and of whatever it only names."""
        revisions = {self.files.name: self.files.revision}
        if self.encoder and not self.encoder.folder:
            revisions[self.encoder.name] = self.encoder.revision
        if self.vectors and self.vectors.spacy_model:
            revisions[self.vectors.spacy_model] = self.vectors.revision
        return revisions
