import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from dream.config.verifier import VerifierSettings
from dream.errors import InputError
from dream.runtime import attention
from dream.runtime.checkpoints import Checkpoint
from dream.verification import encoder as encoder_module
from dream.verification.encoder import Encoder
from dream.verification.judge import Dream
from dream.verification.model_folder import VerifierModel
from dream.verification.word_learner import WordLearner, lower_states
from tests.claim_rows import ROWS, passage_of
from tests.tiny_models import FAMILIES

CASES = [passage_of(row) for row in ROWS]


def taught(checkpoint, folder, start=None, adapts=True):
    """A learner's logits after some steps, with its head and adapter saved in `folder`."""
    torch.manual_seed(0)
    encoder = Encoder.load(checkpoint, 256)
    pieces = encoder.pieces(CASES)
    with torch.no_grad():
        stored = lower_states(encoder, None, pieces, adapts)
    model = WordLearner(encoder, start, adapts)
    optimizer = torch.optim.Adam([w for w in model.parameters() if w.requires_grad], 0.01)
    for _ in range(0 if start else 3):
        optimizer.zero_grad()
        model(pieces, stored).logits.log_softmax(-1)[:, 0].sum().backward()
        optimizer.step()
    folder.mkdir()
    model.save(folder)
    return model.eval()(pieces, stored).logits.detach()


def judge_of(checkpoint, folder, **settings):
    model = VerifierModel(checkpoint, Checkpoint.resolve(str(folder)), ("words",))
    judge = Dream(model, VerifierSettings(**settings))
    judge.setup()
    return judge


def logits_of(judge):
    return torch.tensor([judgement.logits for judgement in judge(CASES)])


@pytest.mark.parametrize("family", FAMILIES)
def test_merged_or_taken_up_again_it_gives_what_it_learnt(checkpoints, family, tmp_path):
    checkpoint = Checkpoint.resolve(checkpoints[family])
    learnt = taught(checkpoint, first := tmp_path / "first")
    again = taught(checkpoint, tmp_path / "again", start=first)
    for found in (logits_of(judge_of(checkpoint, first)), again):
        torch.testing.assert_close(found, learnt, atol=0.01, rtol=0)
    if family != "xlnet":  # which has a head alone
        (first / "adapter.safetensors").unlink()
        assert (logits_of(judge_of(checkpoint, first)) - learnt).abs().max() > 0.1


def test_a_head_that_learns_alone_keeps_its_adapter(checkpoints, tmp_path):
    checkpoint = Checkpoint.resolve(checkpoints["deberta"])
    taught(checkpoint, first := tmp_path / "first")
    taught(checkpoint, second := tmp_path / "second", start=first, adapts=False)
    assert torch.equal(*(logits_of(judge_of(checkpoint, each)) for each in (first, second)))


def test_a_damaged_adapter_is_refused(checkpoints, tmp_path):
    checkpoint = Checkpoint.resolve(checkpoints["deberta"])
    taught(checkpoint, tmp_path / "head")
    (tmp_path / "head" / "adapter.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="cannot be loaded"):
        judge_of(checkpoint, tmp_path / "head")


class Card(TorchDispatchMode):
    """The `meta` device holds no numbers, so whatever would wait for a GPU fails, or comes here."""

    def __init__(self):
        super().__init__()
        self.fetches = self.blocking_sends = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options = options or {}
        if operation in (torch.ops.aten._to_copy.default, torch.ops.aten.to.dtype_layout):
            way = arguments[0].device.type, options.get("device", arguments[0].device).type
            if way == ("meta", "cpu"):
                self.fetches += 1
                return torch.zeros(arguments[0].shape)
            self.blocking_sends += way == ("cpu", "meta") and not options.get("non_blocking")
        return operation(*arguments, **options)


def test_a_card_is_waited_for_once_however_many_batches(checkpoints, tmp_path, monkeypatch):
    checkpoint = Checkpoint.resolve(checkpoints["deberta"])
    taught(checkpoint, tmp_path / "head")
    one_by_one = logits_of(judge := judge_of(checkpoint, tmp_path / "head"))
    with monkeypatch.context() as patch:
        patch.setattr(attention, "_ONE_BY_ONE", set())
        torch.testing.assert_close(logits_of(judge), one_by_one, atol=1e-4, rtol=0)

    monkeypatch.setattr(encoder_module, "best_device", lambda: torch.device("meta"))
    judge = judge_of(checkpoint, tmp_path / "head", batch_tokens=1)
    with Card() as card:
        assert len(judge(CASES)) == len(CASES) > 2
    assert (card.fetches, card.blocking_sends) == (1, 0)
