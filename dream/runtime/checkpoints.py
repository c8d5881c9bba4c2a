"""Names a model by its content, on the driver, and finds its files, on any machine."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dream.errors import InputError
from dream.runtime.cache import local_folder
from dream.runtime.devices import quiet_transformers
from dream.runtime.hashing import fingerprint, stream_checksum
from dream.runtime.location import Location

logger = logging.getLogger(__name__)

# Lies beside each model that was trained here.
TRAINING_RECORD = "training.json"

_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?(@[\w.-]+)?")
_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
_MODULE_FILES = (["README.md", "*Dense*/*"], ["*Pooling*/*.json"])


@dataclass(frozen=True)
class Checkpoint:
    """A model on the Hugging Face hub or in a folder. `revision` changes when its content does."""

    name: str
    revision: str
    folder: Location | None = None
    # Whether its tokenizer has to be told to give token types.
    token_types: bool = False

    @classmethod
    def resolve(cls, reference: str) -> Checkpoint:
        """`reference` is a folder, an s3:// URI, or a hub name with an optional `@revision`."""
        folder = Location.of(reference)
        if folder.is_dir():
            return cls(str(folder), folder_digest(folder), folder, lacks_token_types(folder))
        if not _HUB_NAME.fullmatch(reference):
            raise InputError(f"{reference}: no such model folder")
        name, _, revision = reference.partition("@")
        snapshot = _snapshot(name, revision or None)
        return cls(name, snapshot.name, None, lacks_token_types(Location.of(snapshot)))

    @property
    def identity(self) -> str:
        """What decides its output."""
        return self.revision + "+token_types" * self.token_types

    def as_recorded(self, manifest: Mapping[str, Any]) -> Checkpoint:
        """What was trained on its states needs it read as it was then."""
        return replace(self, token_types=self.token_types and "token_types" in manifest)

    @property
    def record(self) -> dict[str, bool]:
        """What a manifest needs for `as_recorded`."""
        return {"token_types": True} if self.token_types else {}

    def path(self) -> Path:
        """The model's folder on this machine, fetched if need be."""
        if self.folder:
            return local_folder(self.folder, self.revision)
        return _snapshot(self.name, self.revision)

    def with_modules(self) -> Path:
        """Like `path`, with a sentence-transformers model's card and further modules."""
        from huggingface_hub import snapshot_download

        folder = self.path()
        if self.folder or any(folder.glob(_MODULE_FILES[-1][0])):
            return folder
        try:
            # The pooling comes last, so its presence means that the copy is whole.
            for patterns in _MODULE_FILES:
                snapshot_download(self.name, revision=self.revision, allow_patterns=patterns)
        except Exception as error:
            raise _not_fetched(self.name, error) from error
        return folder

    def locations(self) -> list[Location]:
        return [self.folder] if self.folder else []


def lacks_token_types(folder: Location) -> bool:
    """XLNet was pretrained with token types, which its tokenizer gives only when it is told to.

    A model that was trained here stays as it is: it has either saved that wish, or learnt without.
    """

    def read(name: str) -> dict[str, Any]:
        with suppress(FileNotFoundError, ValueError, TypeError):  # loading reports the damage
            return dict((folder / name).read_json())
        return {}

    return (
        read("config.json").get("model_type") == "xlnet"
        and "token_type_ids" not in read("tokenizer_config.json").get("model_input_names", ())
        and not (folder / TRAINING_RECORD).exists()
    )


def load_tokenizer(folder: Path, token_types: bool) -> Any:
    from transformers import AutoTokenizer

    quiet_transformers()
    names = ["input_ids", "token_type_ids", "attention_mask"]
    return AutoTokenizer.from_pretrained(
        folder, **({"model_input_names": names} if token_types else {})
    )


def folder_digest(folder: Location) -> str:
    checksums = {}
    for file in folder.files():
        with file.open() as stream:
            checksums[file.relative_to(folder)] = stream_checksum(stream)
    return fingerprint(checksums)


def _has_weights(snapshot: Path) -> bool:
    return any(any(snapshot.glob(pattern)) for pattern in _WEIGHTS)


def _snapshot(name: str, revision: str | None) -> Path:
    """The hub's cached copy if there is one, so that a run with cached models calls nobody."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(config, str) and _has_weights(Path(config).parent):
            return Path(config).parent
        logger.info("Downloading %s (once)", name)
        # The weights come last, so their presence means that the copy is whole.
        for patterns in (_SMALL_FILES, *_WEIGHTS):
            snapshot = Path(
                snapshot_download(
                    name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
                )
            )
            if patterns in _WEIGHTS and _has_weights(snapshot):
                return snapshot
    except Exception as error:
        raise _not_fetched(name, error) from error
    raise InputError(f"{name} has no PyTorch weights on the model hub")


def _not_fetched(name: str, error: Exception) -> InputError:
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
    return InputError(
        f"{name} is not a folder and could not be fetched from the model hub: {cause}"
    )
