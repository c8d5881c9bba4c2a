from functools import partial

import numpy as np
import pytest
import torch
from torch.nn import functional
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from dream.config.verifier import VerifierSettings
from dream.judge import Case
from dream.runtime import attention, unpadded
from dream.runtime.attention import Tokens
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.int8 import Int8Linear, has_onednn
from dream.runtime.linear import FloatLinear
from dream.runtime.unpadded import UnpaddedClassifier
from dream.selection.cross_encoder import CrossEncoder
from dream.verification.encoder import shared_encoder
from tests.tiny_models import FAMILIES, tiny_checkpoint

on_x86 = pytest.mark.skipif(not has_onednn(torch.device("cpu")), reason="8-bit layers need x86")

# The last is far longer than the tiny DeBERTa's table of positions.
TEXTS = ["the city", "a river is in the county of the capital", "he was not born in Rome " * 12]


def load(folder, family):
    tiny_checkpoint(folder, family)
    model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
    tokenize = partial(AutoTokenizer.from_pretrained(folder), padding=True, return_tensors="pt")
    return model, lambda texts: tokenize(texts, texts)


@pytest.mark.parametrize("linear", [None, FloatLinear])
@pytest.mark.parametrize("one_by_one", [{"cpu"}, set()])
@pytest.mark.parametrize("family", ["bert", "roberta", "deberta"])
@torch.no_grad()
def test_with_float_layers_it_equals_the_library(tmp_path, family, one_by_one, linear, monkeypatch):
    monkeypatch.setattr(attention, "_ONE_BY_ONE", one_by_one)
    model, tokenize = load(tmp_path, family)
    inputs = tokenize(TEXTS)
    expected = model(**inputs, output_hidden_states=True)
    last = expected.hidden_states[-1][inputs["attention_mask"].bool()]
    ours = UnpaddedClassifier(model, 256, linear)
    embedded, tokens = ours.embedded(inputs)
    some = Tokens([np.arange(count) % 3 == 0 for count in tokens.counts], tokens.device)
    *_, whole = ours.states(embedded, tokens, tokens)
    _, below, partial = ours.states(embedded, tokens, some)
    for found, wanted in (
        (ours(inputs), expected.logits),
        (whole, last),
        (partial, below.index_copy(0, some.rows, last[some.rows])),
    ):
        torch.testing.assert_close(found, wanted, atol=1e-4, rtol=0)


@on_x86
@pytest.mark.parametrize("family", ["bert", "deberta"])
@torch.no_grad()
def test_in_8_bits_a_text_does_not_feel_its_neighbours(tmp_path, family):
    model, tokenize = load(tmp_path, family)
    ours = UnpaddedClassifier(model, 256)
    alone = torch.cat([ours(tokenize([text])) for text in TEXTS])
    torch.testing.assert_close(ours(tokenize(TEXTS)), alone, atol=1e-5, rtol=0)


@on_x86
def test_8_bit_sums_are_close_and_do_not_overflow():
    torch.manual_seed(0)
    weight, bias = torch.randn(48, 512), torch.randn(48)
    inputs = torch.randn(20, 512) * torch.logspace(-3, 3, 20)[:, None]
    expected = functional.linear(inputs, weight, bias)
    error = (Int8Linear(weight, bias)(inputs) - expected).norm(dim=1) / expected.norm(dim=1)
    assert error.max() < 0.03
    ones = Int8Linear(torch.ones(16, 512), torch.zeros(16))
    extremes = torch.tensor([[1.0], [-1.0], [0.0]])
    torch.testing.assert_close(ones(extremes.expand(3, 512)), 512 * extremes.expand(3, 16))


@on_x86
@pytest.mark.parametrize("family", FAMILIES)
def test_both_stages_use_8_bits_where_they_can_and_agree_with_float(tmp_path, family, monkeypatch):
    monkeypatch.setattr(unpadded, "_SMALLEST_HIDDEN_SIZE", 0)
    checkpoint = Checkpoint.resolve(tiny_checkpoint(tmp_path, family))
    passages = [Case("a film", text) for text in TEXTS]

    def outputs(int8):
        scores = CrossEncoder(tmp_path, 128, int8).scores([("a film", text) for text in TEXTS])
        encoder = shared_encoder(checkpoint, VerifierSettings(int8=int8))
        logits = encoder(encoder.pieces(passages)).tolist()
        stored = [row["logits"] for row in encoder.stored_states(passages)]
        states = [each / 2 for each in encoder.read(encoder.pieces(passages), [1, 2])]
        return [*map(torch.tensor, (scores, logits, stored)), *states]

    for rounded, exact in zip(outputs(True), outputs(False), strict=True):
        change = (rounded - exact).abs().max()
        assert change == 0 if family == "xlnet" else 0 < change < 0.3


@pytest.mark.parametrize("int8", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_weights_stored_in_16_bits_are_computed_in_32(tmp_path, family, int8, monkeypatch):
    monkeypatch.setattr(unpadded, "_SMALLEST_HIDDEN_SIZE", 0)
    model, _ = load(tmp_path / "narrow", family)
    model.half().save_pretrained(tmp_path / "narrow")
    tiny_checkpoint(tmp_path / "wide", family)
    model.float().save_pretrained(tmp_path / "wide")
    settings = VerifierSettings(int8=int8)
    encoders = (
        shared_encoder(Checkpoint.resolve(str(tmp_path / name)), settings)
        for name in ("narrow", "wide")
    )
    narrow, wide = (encoder(encoder.pieces([Case("a film", TEXTS[1])])) for encoder in encoders)
    torch.testing.assert_close(narrow, wide, atol=1e-5, rtol=0)
