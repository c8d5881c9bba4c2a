"""Names a model by its content, on the driver, and finds and loads its files, on any machine.

The libraries make up whatever a model lacks: an empty vocabulary, random weights, mean pooling. So
a copy from the hub is mended here, and any other model that is not whole is refused.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from dream.errors import InputError
from dream.runtime.cache import local_folder
from dream.runtime.devices import quiet_transformers
from dream.runtime.hashing import fingerprint
from dream.runtime.location import Location
from dream.runtime.own_files import file_checksum

logger = logging.getLogger(__name__)

# Lies beside each model that was trained here.
TRAINING_RECORD = "training.json"

_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?(@[\w.-]+)?")
_VOCABULARIES = ("tokenizer.json", "*vocab*", "*.model")
_SMALL_FILES = ("config.json", "*token*.json", "merges.txt", "bpe.codes", TRAINING_RECORD)
# In the order in which transformers looks for them.
_WEIGHTS = {"model.safetensors": "model*.safetensors*", "pytorch_model.bin": "pytorch_model*.bin*"}
_MODULES = "modules.json"
_BESIDE_MODULES = ("sentence_*config.json", "config_sentence_transformers.json", "[0-9]_*/*")
# What a tokenizer has besides its special tokens, when it is made from no vocabulary.
_PLACEHOLDER_TOKENS = 2
# The sizes of those of BERT, uncased and cased, T5, RoBERTa, ModernBERT and DeBERTa-v3.
_ENGLISH_VOCABULARIES = (30522, 28996, 32128, 50265, 50368, 128100)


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
            _require_whole(folder)
            return cls(str(folder), folder_digest(folder), folder, lacks_token_types(folder))
        if not _HUB_NAME.fullmatch(reference):
            raise InputError(f"{reference}: no such model folder")
        name, _, revision = reference.partition("@")
        snapshot = Location.of(_snapshot(name, revision or None))
        return cls(name, snapshot.name, None, lacks_token_types(snapshot))

    @property
    def portable_name(self) -> str:
        """A hub model's name, or a folder's content digest."""
        return self.revision if self.folder else self.name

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

    @property
    def is_english_only(self) -> bool:
        """Told by its vocabulary, which stays with a model however it is trained and named."""
        config = _read((self.folder or Location.of(self.path())) / "config.json")
        return config.get("vocab_size") in _ENGLISH_VOCABULARIES

    def path(self) -> Path:
        """The model's folder on this machine, fetched if need be."""
        if self.folder:
            return local_folder(self.folder, self.revision)
        return _snapshot(self.name, self.revision)

    def with_modules(self) -> Path:
        """Like `path`, with a sentence-transformers model's card and further modules."""
        if not self.folder:
            return _snapshot(self.name, self.revision, modules=True)
        _require_whole(self.folder, modules=True)
        return self.path()

    def locations(self) -> list[Location]:
        return [self.folder] if self.folder else []


def lacks_token_types(folder: Location) -> bool:
    """XLNet was pretrained with token types, which its tokenizer gives only when it is told to.

    A model that was trained here stays as it is: it has either saved that wish, or learnt without.
    """
    names = _read(folder / "tokenizer_config.json").get("model_input_names", ())
    return (
        _read(folder / "config.json").get("model_type") == "xlnet"
        and "token_type_ids" not in names
        and not (folder / TRAINING_RECORD).exists()
    )


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Surrounds a library's reading of a model, whose errors are of many kinds."""
    from transformers import dynamic_module_utils

    quiet_transformers()
    dynamic_module_utils.TIME_OUT_REMOTE_CODE = 0  # so it never offers to run a model's own code
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if "trust_remote_code" in str(error):
            raise InputError(f"{folder} needs code of its own, which dream never runs") from None
        raise InputError(f"the model {folder} cannot be loaded: {_cause(error)}") from error


def load_tokenizer(folder: Path, token_types: bool = False) -> Any:
    from transformers import AutoTokenizer

    names = ["input_ids", "token_type_ids", "attention_mask"]
    options = {"model_input_names": names} if token_types else {}
    with loading(folder):
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, **options)
    if len(tokenizer) - len(tokenizer.added_tokens_decoder) <= _PLACEHOLDER_TOKENS:
        raise InputError(f"the model {folder} has an empty vocabulary; copy or save it again")
    return tokenizer


def load_model(
    kind: Any, folder: Path, *, new_head: bool = False, **options: Any
) -> tuple[Any, bool]:
    """`kind.from_pretrained`, and whether every weight came from the files.

    With `new_head`, a model that was saved for another task may lack the layers above its encoder.
    """
    with loading(folder):
        model, report = kind.from_pretrained(
            folder, trust_remote_code=False, output_loading_info=True, **options
        )
    lacking = missing = sorted(report["missing_keys"])
    is_bare = model.base_model is model
    if new_head and (is_bare or type(model).__name__ not in (model.config.architectures or ())):
        encoder = "" if is_bare else f"{model.base_model_prefix}."
        lacking = [name for name in missing if name.startswith(encoder) and "pooler" not in name]
    if lacking:
        raise InputError(
            f"the model {folder} lacks {len(lacking)} of the tensors of a {type(model).__name__}, "
            f"such as {lacking[0]}: it is damaged, or of another kind"
        )
    return model, not missing


def folder_digest(folder: Location) -> str:
    return fingerprint({file.relative_to(folder): file_checksum(file) for file in folder.files()})


def _read(file: Location) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError, TypeError):  # loading reports the damage
        return dict(file.read_json())
    return {}


def _matching(names: Sequence[str], *patterns: str) -> list[str]:
    """A star stays within its folder."""
    return [n for n in names if any(fnmatch(n, p) and ("/" in n) == ("/" in p) for p in patterns)]


def _require_whole(folder: Location, modules: bool = False) -> None:
    if lacking := _lacking(folder, modules):
        raise InputError(f"the model {folder} lacks {lacking}; copy or save it again")


def _lacking(folder: Location, modules: bool) -> str | None:
    """A file that a model lacks, as far as its other files tell."""
    names = [file.relative_to(folder) for file in folder.files()]
    if modules and _MODULES not in names and _matching(names, *_BESIDE_MODULES):
        return _MODULES
    if "model_type" not in _read(folder / "config.json"):
        return None
    if not _matching(names, *_VOCABULARIES):
        return "tokenizer.json"
    if "tokenizer.json" in names and "tokenizer_config.json" not in names:
        return "tokenizer_config.json"
    for weights in _WEIGHTS:
        if weights in names:
            return None
        if shards := _read(folder / f"{weights}.index.json").get("weight_map"):
            return min(set(shards.values()) - set(names), default=None)
    return "model.safetensors"


def _damaged(name: str, snapshot: Path, modules: bool) -> list[str]:
    """The files that are missing or cut short, by the list that the hub's client keeps."""
    from huggingface_hub import get_cached_repo_tree
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    try:
        sizes = {f.path: f.size for f in get_cached_repo_tree(name, revision=snapshot.name)}
    except CachedRepoTreeNotFoundError:  # another program fetched it, file by file
        return list(filter(None, [_lacking(Location.of(snapshot), modules)]))
    more = ("README.md", _MODULES, *_BESIDE_MODULES) if modules else ()
    kinds = [files for kind in _WEIGHTS.values() if (files := _matching(list(sizes), kind))]
    if not kinds:
        raise InputError(f"{name} has no PyTorch weights on the model hub")
    weights = next((kind for kind in kinds if (snapshot / kind[0]).exists()), kinds[0])
    return [
        file
        for file in [*_matching(list(sizes), *_SMALL_FILES, *_VOCABULARIES, *more), *weights]
        if not (path := snapshot / file).exists() or path.stat().st_size != sizes[file]
    ]


def _snapshot(name: str, revision: str | None, modules: bool = False) -> Path:
    """The hub's cached copy if it is whole, so that a run with cached models calls nobody."""
    from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
    from huggingface_hub.errors import GatedRepoError

    problem = "is not a folder and could not be fetched from the model hub"
    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(config, str):
            snapshot = Path(config).parent
            if not (damaged := _damaged(name, snapshot, modules)):
                return snapshot
            revision = snapshot.name
            problem = f"lacks a whole {damaged[0]} in {snapshot}, and the model hub did not give it"
        logger.info("Downloading %s (once)", name)
        snapshot = Path(snapshot_download(name, revision=revision, allow_patterns="config.json"))
        for file in _damaged(name, snapshot, modules):
            is_there = (snapshot / file).exists()
            hf_hub_download(name, file, revision=snapshot.name, force_download=is_there)
    except InputError:
        raise
    except GatedRepoError:
        raise InputError(
            f"{name} is gated: ask for access on its page of the model hub, and then set HF_TOKEN"
        ) from None
    except Exception as error:
        raise InputError(f"{name} {problem}: {_cause(error)}") from error
    return snapshot


def _cause(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0]
