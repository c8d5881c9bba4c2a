"""XLNet with the library's own tokenizer, which gives no token types unless it is told to."""

import string

import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, XLNetTokenizer

from dream.config import load_settings
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.selection.cross_encoder import CrossEncoder, relevance
from dream.selection.stages import Select
from dream.verification.encoder import Encoder
from dream.verification.model_folder import VerifierModel
from tests.claim_rows import ROWS, passage_of
from tests.tiny_models import tiny_checkpoint

PASSAGE = passage_of(ROWS[0])
PAIR = PASSAGE.passage, PASSAGE.claim


@pytest.fixture
def xlnet(tmp_path):
    tiny_checkpoint(folder := tmp_path / "model" / "encoder", "xlnet")
    pieces = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "▁", *string.ascii_letters, ":"]
    XLNetTokenizer(vocab=[(piece, -1.0) for piece in pieces]).save_pretrained(folder)
    return folder


def uses_types(folder, checkpoint=None):
    """Whether the selector's and the verifier's outputs are the library's with types or without."""
    model, tokenizer = (
        kind.from_pretrained(folder) for kind in (AutoModelForSequenceClassification, AutoTokenizer)
    )
    encoder = Encoder.load(checkpoint or Checkpoint.resolve(str(folder)), 256)
    logits = encoder(encoder.pieces([PASSAGE]))
    score = torch.tensor(CrossEncoder(folder, 256).scores([PAIR]))
    answers = {}
    for types in (True, False):
        inputs = tokenizer(*PAIR, return_token_type_ids=types, return_tensors="pt")
        if torch.allclose(logits, model(**inputs).logits[:, [1, 0, 2]], atol=1e-5):
            answers["verifier"] = types
        if torch.allclose(score, relevance(model, inputs), atol=1e-5):
            answers["selector"] = types
    return answers


def test_a_published_checkpoint_gets_them_and_so_does_what_is_trained_from_it(xlnet, tmp_path):
    assert "token_type_ids" not in AutoTokenizer.from_pretrained(xlnet)(*PAIR)
    assert uses_types(xlnet) == {"verifier": True, "selector": True}
    Encoder.load(Checkpoint.resolve(str(xlnet)), 256).save(tmp_path / "trained")
    (tmp_path / "trained" / "training.json").write_text("{}")
    assert uses_types(tmp_path / "trained") == {"verifier": True, "selector": True}


def test_what_the_first_release_trained_goes_on_without_and_keeps_its_rows(xlnet):
    def select_identity():
        settings = load_settings(None, {"selector.model": str(xlnet)}).selector
        return Select(settings, "evidence").identity()["model"]

    assert select_identity() != Checkpoint.resolve(str(xlnet)).revision
    (xlnet / "training.json").write_text("{}")
    assert uses_types(xlnet) == {"verifier": False, "selector": False}
    assert select_identity() == Checkpoint.resolve(str(xlnet)).revision


@pytest.mark.parametrize("types", [True, False])
def test_a_frozen_encoder_is_read_as_it_was_in_training(xlnet, types):
    encoder = Checkpoint.resolve(str(xlnet))
    folder = Location.of(xlnet.parent)
    VerifierModel(encoder if types else encoder.as_recorded({})).write_manifest(folder)
    assert uses_types(xlnet, VerifierModel.resolve(str(folder)).encoder)["verifier"] == types
