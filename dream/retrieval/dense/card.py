"""How a sentence-transformers model wants to be used, read from its own files with no torch."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dream.errors import InputError
from dream.runtime.checkpoints import Checkpoint

# Lucene's limit. A longer vector is projected onto so many directions.
MOST_DIMENSIONS = 1024

_POOLING = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_CONFIGURED = ("Pooling", "Dense")
_MODULES = ("Transformer", *_CONFIGURED, "Normalize")
# Those of E5, Nomic and BGE, whose older models name them only in the prose of their cards.
_USUAL_PREFIXES = (
    ("search_query: ", "search_document: "),
    ("query: ", "passage: "),
    ("Represent this sentence for searching relevant passages: ", ""),
)
_MOST_TOKENS = 512


@dataclass(frozen=True)
class Card:
    checkpoint: Checkpoint
    query_prefix: str
    passage_prefix: str
    pooling: tuple[str, ...]
    pools_prefix: bool
    # The folders of the linear layers that follow the pooling.
    layers: tuple[str, ...]
    max_tokens: int
    lower_case: bool
    dimensions: int
    # About how many weights a token meets.
    weights: int

    @classmethod
    def of(cls, reference: str) -> Card:
        """An encoder that says nothing of itself is pooled by its mean."""
        checkpoint = Checkpoint.resolve(reference)
        try:
            return cls._read(checkpoint)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{reference} is no sentence-transformers model ({error!r})") from None

    @classmethod
    def _read(cls, checkpoint: Checkpoint) -> Card:
        folder = checkpoint.with_modules()

        def read(name: str) -> Any:
            return json.loads(file.read_bytes()) if (file := folder / name).exists() else {}

        modules = [(m["type"].rpartition(".")[2], m["path"]) for m in read("modules.json")]
        if unknown := [kind for kind, _ in modules if kind not in _MODULES]:
            known = ", ".join(_MODULES)
            raise InputError(f"{checkpoint.name} has a {unknown[0]} module; only {known} are run")
        configs = {at: read(f"{at}/config.json") for kind, at in modules if kind in _CONFIGURED}
        if missing := [at for at, config in configs.items() if not config]:
            raise InputError(f"{checkpoint.name} lacks its {missing[0]}/config.json")
        pooling: Any = next((configs[at] for kind, at in modules if kind == "Pooling"), {})
        modes = pooling.get("pooling_mode") or [
            m for key, m in _POOLING.items() if pooling.get(key)
        ]
        modes = [modes] if isinstance(modes, str) else modes or ["mean"]
        if unknown := [mode for mode in modes if mode not in _POOLING.values()]:
            raise InputError(f"{checkpoint.name} has an unknown kind of pooling, {unknown[0]}")
        layers = tuple(at for kind, at in modules if kind == "Dense")
        config, own = read("config.json"), read("sentence_bert_config.json")
        width = _stated(config, "hidden_size", "dim", "d_model", "n_embd")
        depth = _stated(config, "num_hidden_layers", "n_layers", "num_layers", "n_layer")
        last = configs[layers[-1]]["out_features"] if layers else width * len(modes)
        limits = own.get("max_seq_length"), config.get("max_position_embeddings"), _MOST_TOKENS
        return cls(
            checkpoint,
            *_prefixes(read("config_sentence_transformers.json").get("prompts") or {}, folder),
            pooling=tuple(modes),
            pools_prefix=pooling.get("include_prompt", True),
            layers=layers,
            max_tokens=min(limit for limit in limits if limit and limit > 0),
            lower_case=bool(own.get("do_lower_case")),
            dimensions=min(last, MOST_DIMENSIONS),
            weights=12 * depth * width**2,
        )


def _stated(config: dict[str, Any], *names: str) -> int:
    return int(config[next((name for name in names if name in config), names[0])])


def _prefixes(prompts: dict[str, str], folder: Path) -> tuple[str, str]:
    passage = next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), "")
    if passage or prompts.get("query"):
        return prompts.get("query") or "", passage
    card = file.read_text(errors="replace") if (file := folder / "README.md").exists() else ""
    for pair in _USUAL_PREFIXES:
        quoted = ([quote + prefix.strip() for quote in "\"'`"] for prefix in pair if prefix)
        if all(any(spelling in card for spelling in spellings) for spellings in quoted):
            return pair
    return "", ""
