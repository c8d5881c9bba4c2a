"""A tagger's folder, which is an AllenNLP archive unpacked.

    config.json              names or describes the BERT
    vocabulary/labels.txt    a label a line
    weights.th               `bert_model.*` and `tag_projection_layer.*`
    wordpieces/              ours alone: `vocab.txt` and `tokenizer_config.json`

Nothing in it is run: the configuration is read as plain JSON and the weights as plain tensors.
"""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers import BertConfig, BertModel

from dream.errors import InputError
from dream.runtime.hashing import fingerprint
from dream.srl.archive import CASING, CONFIG, LABELS, NAMESPACES, WEIGHTS, WORDPIECES
from dream.srl.frames import is_tag
from dream.srl.network import TaggerNetwork
from dream.srl.wordpieces import WordPieces

# Other keys are dropped, since some make transformers fetch and run code.
_ARCHITECTURE = (
    "vocab_size",
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "intermediate_size",
    "hidden_act",
    "max_position_embeddings",
    "type_vocab_size",
    "layer_norm_eps",
)
_POSITION_IDS = "bert_model.embeddings.position_ids"
_POOLER = "bert_model.pooler."
# Vocabularies that AllenNLP can find by name, by their fingerprint and whether they are lower-case.
_HUB_VOCABULARIES = {("a715175f8e32e7962b2a39960efff789", True): "bert-base-uncased"}


class Vocabulary(NamedTuple):
    file: Path
    lowercase: bool

    @classmethod
    def of(cls, folder: Path) -> "Vocabulary":
        casing = folder / "tokenizer_config.json"
        options = json.loads(casing.read_bytes()) if casing.exists() else {}
        return cls(folder / "vocab.txt", options.get("do_lower_case", True))


@dataclass(frozen=True)
class TaggerFiles:
    """`name` is the model as the user named it, for messages."""

    name: str
    folder: Path
    architecture: dict[str, Any]
    vocabulary: Vocabulary
    labels: list[str]

    @classmethod
    def read(cls, folder: Path, name: str) -> "TaggerFiles":
        try:
            config = json.loads((folder / CONFIG).read_bytes())
            if (kind := config["model"]["type"]) != "srl_bert":
                raise ValueError(f"its model is {kind!r}, not 'srl_bert'")
            bert = config["model"]["bert_model"]
            if isinstance(bert, str):
                bert = json.loads(_bert_file(bert, "config.json").read_bytes())
            if (folder / WORDPIECES).exists():
                if not (folder / CASING).exists():
                    raise ValueError(f"it lacks {CASING}")
                vocabulary = Vocabulary.of((folder / WORDPIECES).parent)
            else:
                tokenizer = config["dataset_reader"]["bert_model_name"]
                vocabulary = Vocabulary(_bert_file(tokenizer, "vocab.txt"), "uncased" in tokenizer)
            labels = (folder / LABELS).read_text(encoding="utf-8").splitlines()
            if not labels or not all(map(is_tag, labels)):
                raise ValueError(f"{LABELS} does not list BIO tags")
            architecture = {key: bert[key] for key in _ARCHITECTURE if key in bert}
        except (ValueError, KeyError, TypeError) as error:
            cause = f"{CONFIG} lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{name} is not an AllenNLP BERT tagger: {cause}") from None
        return cls(name, folder, architecture, vocabulary, labels)

    def word_pieces(self) -> WordPieces:
        positions = BertConfig(**self.architecture).max_position_embeddings
        return WordPieces(*self.vocabulary, max_pieces=positions)

    def weights(self) -> dict[str, torch.Tensor]:
        try:
            return dict(torch.load(self.folder / WEIGHTS, map_location="cpu", weights_only=True))
        except Exception:  # a damaged pickle can raise anything
            raise InputError(
                f"{self.name}: {WEIGHTS} is damaged, or holds something other than tensors"
            ) from None

    def network(self) -> TaggerNetwork:
        encoder = BertModel(BertConfig(**self.architecture), add_pooling_layer=False)
        network = TaggerNetwork(encoder, self.labels)
        weights = self.weights()
        used = {
            key: weights[key] for key in weights if not key.startswith((_POOLER, _POSITION_IDS))
        }
        try:
            network.load_state_dict(used)
        except RuntimeError as error:
            cause = str(error).splitlines()[-1].strip()[:200]
            raise InputError(f"{self.name}: the weights do not fit the model: {cause}") from None
        return network.eval()


def write_tagger(network: TaggerNetwork, vocabulary: Vocabulary, folder: Path) -> None:
    bert = network.bert_model.config
    pieces = vocabulary.file.read_text(encoding="utf-8").rstrip("\n").split("\n")
    tokenizer = _HUB_VOCABULARIES.get((fingerprint(pieces), vocabulary.lowercase), "wordpieces")
    config = {
        "dataset_reader": {"type": "srl", "bert_model_name": tokenizer},
        "model": {
            "type": "srl_bert",
            "bert_model": {key: getattr(bert, key) for key in _ARCHITECTURE},
        },
    }
    texts = {
        CONFIG: json.dumps(config, indent=2),
        LABELS: "\n".join(network.labels),
        NAMESPACES: "*labels\n*tags",
        CASING: json.dumps(
            {"tokenizer_class": "BertTokenizer", "do_lower_case": vocabulary.lowercase}
        ),
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n", encoding="utf-8")
    shutil.copyfile(vocabulary.file, folder / WORDPIECES)
    # AllenNLP insists on these, though they have no bearing on the tags.
    unused = {
        _POSITION_IDS: torch.arange(bert.max_position_embeddings)[None],
        f"{_POOLER}dense.weight": torch.zeros(bert.hidden_size, bert.hidden_size),
        f"{_POOLER}dense.bias": torch.zeros(bert.hidden_size),
    }
    torch.save(dict(network.state_dict()) | unused, folder / WEIGHTS)


def _bert_file(bert: str, file: str) -> Path:
    """A small file of the BERT that an archive names. Its weights are in the archive."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if (Path(bert) / file).is_file():
        return Path(bert) / file
    try:
        cached = try_to_load_from_cache(bert, file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(bert, file))
    except Exception as error:
        raise InputError(
            f"the tagger needs {file} of {bert}, which is not a folder and could not be fetched "
            f"from the model hub ({type(error).__name__})"
        ) from error
