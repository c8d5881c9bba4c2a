"""Checkpoints of the real models' sizes with random weights, and random texts, with no network."""

import random

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from dream.judge import Case
from dream.runtime.devices import quiet_transformers

# Wider than the usual 0.02, with which the outputs hardly depend on the text.
_SPREAD = 0.04
_WORDS = [f"w{number}" for number in range(1000)]
_SPECIAL = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
_NLI = {"id2label": dict(enumerate(["entailment", "contradiction", "neutral"]))}
_NODE_WORDS = 5


def config(model, tiny):
    """Of the default selector and verifier, of xlnet-base-cased, or of AllenNLP's tagger."""
    layers, hidden, heads = (6, 384, 12) if model == "selector" else (12, 768, 12)
    if tiny:
        layers, hidden, heads = 2, 32, 2
    words = 1100 if tiny else {"deberta": 128_100, "xlnet": 32_000}.get(model, 30_522)
    common = {"vocab_size": words, "pad_token_id": 0, "initializer_range": 0.2 if tiny else _SPREAD}
    if model == "xlnet":
        sizes = {"d_model": hidden, "d_head": hidden // heads, "d_inner": 4 * hidden}
        return transformers.XLNetConfig(n_layer=layers, n_head=heads, **sizes, **common, **_NLI)
    common |= {"num_hidden_layers": layers, "num_attention_heads": heads}
    common |= {"hidden_size": hidden, "intermediate_size": 4 * hidden}
    if model != "deberta":
        return transformers.BertConfig(num_labels=1, **common)
    return transformers.DebertaV2Config(
        relative_attention=True,
        position_buckets=256,
        position_biased_input=False,
        pos_att_type=["p2c", "c2p"],
        share_att_key=True,
        norm_rel_ebd="layer_norm",
        pooler_hidden_size=hidden,
        **common,
        **_NLI,
    )


def write_checkpoint(folder, model, tiny):
    quiet_transformers()
    torch.manual_seed(0)
    kind = transformers.AutoModelForSequenceClassification
    kind.from_config(config(model, tiny)).save_pretrained(folder)
    vocabulary = {word: number for number, word in enumerate([*_SPECIAL.values(), *_WORDS])}
    backend = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    pair = "$A [SEP] $B:1 [SEP]:1"
    backend.post_processor = processors.TemplateProcessing(
        single="$A",
        pair=f"{pair} [CLS]:2" if model == "xlnet" else f"[CLS] {pair}",
        special_tokens=[("[CLS]", 2), ("[SEP]", 3)],
    )
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        padding_side="left" if model == "xlnet" else "right",
        model_input_names=["input_ids", "token_type_ids", "attention_mask"],
        model_max_length=512,
        **_SPECIAL,
    ).save_pretrained(folder)


def pairs(count, mean_tokens, most_tokens, seed=0):
    """Claims with evidence, a token a word. As in real ones, a few are far longer than the mean."""
    chance = random.Random(seed)

    def text(words):
        return " ".join(chance.choices(_WORDS, k=words))

    lengths = (round(chance.gammavariate(4, (mean_tokens - 15) / 4)) for _ in range(count))
    return [(text(12), text(max(3, min(length, most_tokens - 15)))) for length in lengths]


def passage(claim, evidence):
    """As the verifier gets it. Each graph is a chain of nodes."""

    def graph(text):
        starts = [0, *(at + 1 for at, character in enumerate(text) if character == " ")]
        starts = starts[::_NODE_WORDS]
        spans = [list(span) for span in zip(starts, [*starts[1:], len(text)], strict=True)]
        nodes = list(range(len(spans)))
        return {"nodes": nodes, "spans": spans, "edges": [[node - 1, node] for node in nodes[1:]]}

    return Case(claim, evidence, [(0, len(evidence))], graph(claim), graph(evidence))
