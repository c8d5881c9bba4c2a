import pytest
import torch

from dream.selection.cross_encoder import CrossEncoder, load_model
from tests.tiny_models import FAMILIES, tiny_checkpoint


@pytest.mark.parametrize("family", FAMILIES)
def test_scores_are_the_plain_models_log_odds(tmp_path, family):
    tiny_checkpoint(tmp_path, family, ("no", "yes"))
    encoder, (plain, trained) = CrossEncoder(tmp_path, 128), load_model(tmp_path)
    pairs = [("a city", "the river is in the county"), ("he was born", "a film")]
    logits = torch.cat([plain(**encoder.tokenizer(*p, return_tensors="pt")).logits for p in pairs])
    assert trained
    assert encoder.scores(pairs) == pytest.approx((logits[:, 1] - logits[:, 0]).tolist(), abs=1e-4)
