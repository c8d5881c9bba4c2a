"""A tiny semantic-role tagger with random weights, built with no network."""

import string

import torch
from transformers import BertConfig, BertModel

from dream.runtime.devices import quiet_transformers
from dream.srl.model_files import Vocabulary, write_tagger
from dream.srl.network import TaggerNetwork

# As many labels as a real tagger has: with few, AllenNLP breaks ties in no set order.
_ROLES = ("V", "ARGM-LOC", *(f"ARG{number}" for number in range(40)))
LABELS = ["O", *(f"{edge}-{role}" for role in _ROLES for edge in "BI")]
_CHARACTERS = string.ascii_lowercase + string.digits + string.punctuation
PIECES = [
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "film", "is", "in", "was", "she"),
    *_CHARACTERS,
    *(f"##{character}" for character in _CHARACTERS),
]


def tiny_bert(folder, positions=64, seed=0):
    """Write a bare BERT, with its `vocab.txt`, to `folder`."""
    quiet_transformers()
    config = BertConfig(
        vocab_size=len(PIECES),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=positions,
        initializer_range=0.08,
    )
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(PIECES) + "\n")
    return folder


def tiny_tagger(folder, positions=64, seed=0):
    """Write a tagger below `folder`, and return its own folder."""
    bert = tiny_bert(folder / "bert-uncased", positions, seed)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = TaggerNetwork(BertModel.from_pretrained(bert, add_pooling_layer=False), LABELS)
        torch.nn.init.normal_(network.tag_projection_layer.weight, std=0.8)
    write_tagger(network, Vocabulary.of(bert), folder / "tagger")
    return folder / "tagger"
