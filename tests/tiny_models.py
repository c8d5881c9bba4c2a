"""Tiny random checkpoints of each family of encoders, built with no network."""

import string

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from dream.runtime.devices import quiet_transformers

FAMILIES = ("bert", "roberta", "deberta", "xlnet")
NLI_LABELS = ("contradiction", "entailment", "neutral")

_WORDS = (  # noqa: SIM905
    "the a an is was are in of and by not no it he she city river born capital county film"
).split()
_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
_SPECIAL = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "mask_token": "[MASK]",
}
# How each family joins one text and two.
_TEMPLATES = {
    "bert": ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1"),
    "roberta": ("[CLS] $A [SEP]", "[CLS] $A [SEP] [SEP] $B [SEP]"),
    "deberta": ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1"),
    "xlnet": ("$A [SEP] [CLS]:2", "$A [SEP] $B:1 [SEP]:1 [CLS]:2"),
}


def tiny_checkpoint(folder, family="bert", labels=NLI_LABELS, *, dropout=0.0, seed=0, words=()):
    """Write a checkpoint to `folder` and return its path as text.

    `labels` names the classifier's outputs: three for an NLI model, one for a ranker, or None for
    a bare encoder. Words other than `words` and a few common ones are spelt letter by letter.
    """
    quiet_transformers()
    tokenizer = _tokenizer(family, [*_WORDS, *words])
    config = _config(family, len(tokenizer), dropout)
    kind = transformers.AutoModel
    if labels is not None:
        kind = transformers.AutoModelForSequenceClassification
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: number for number, label in enumerate(labels)}
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        kind.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def _tokenizer(family, words):
    special = list(_SPECIAL.values())
    if family == "bert":
        pieces = [*special, *words, *_CHARACTERS, *(f"##{letter}" for letter in _CHARACTERS)]
        vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
        return transformers.BertTokenizer(vocab=vocabulary, model_max_length=512)
    if family == "roberta":
        pieces = [*special, *sorted(pre_tokenizers.ByteLevel.alphabet())]
        merges = []
        for word in words:
            merges += [(f"Ġ{word[:end]}", word[end]) for end in range(len(word))]
        pieces += ["".join(merge) for merge in merges]
        vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
        backend = Tokenizer(models.BPE(vocabulary, list(dict.fromkeys(merges))))
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    else:
        pieces = [*special, "▁", *(f"▁{word}" for word in words), *_CHARACTERS]
        backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in dict.fromkeys(pieces)], 1))
        backend.normalizer = normalizers.NFKC()
        backend.pre_tokenizer = pre_tokenizers.Metaspace()
    single, pair = _TEMPLATES[family]
    backend.post_processor = processors.TemplateProcessing(
        single=single, pair=pair, special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    inputs = ["input_ids", "attention_mask"] + ([] if family == "roberta" else ["token_type_ids"])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        padding_side="left" if family == "xlnet" else "right",
        model_input_names=inputs,
        model_max_length=512,
        **_SPECIAL,
    )


def _config(family, vocabulary_size, dropout):
    # Wider than the usual 0.02, so that different inputs give clearly different outputs.
    common = {"vocab_size": vocabulary_size, "pad_token_id": 0, "initializer_range": 0.2}
    if family == "xlnet":
        return transformers.XLNetConfig(
            d_model=32,
            n_layer=2,
            n_head=2,
            d_head=16,
            d_inner=64,
            dropout=dropout,
            summary_last_dropout=dropout,
            **common,
        )
    common |= {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 64,
        "hidden_dropout_prob": dropout,
        "attention_probs_dropout_prob": dropout,
    }
    if family == "bert":
        return transformers.BertConfig(**common)
    if family == "roberta":
        return transformers.RobertaConfig(max_position_embeddings=514, type_vocab_size=1, **common)
    return transformers.DebertaV2Config(
        relative_attention=True,
        position_buckets=32,
        position_biased_input=False,
        pos_att_type=["p2c", "c2p"],
        share_att_key=True,
        norm_rel_ebd="layer_norm",
        pooler_hidden_size=32,
        **common,
    )
