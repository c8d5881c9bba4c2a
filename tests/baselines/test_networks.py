"""What holds for every torch model, and the parts that a paper spells out."""

import math

import pytest
import torch

from dream.baselines.names import HEADS
from dream.baselines.networks import network_class
from dream.baselines.networks.kernels import kernel_features
from dream.baselines.pairs import Pair, head_cases
from dream.baselines.training import network_shape
from dream.baselines.vectors import VectorSource
from dream.config.baselines import BaselineSettings
from dream.config.verifier import VerifierSettings
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.verification.encoder import shared_encoder

PAIRS = [
    Pair("Oslo is a city", ("Oslo is not a river but a city.", "She was born.", "A river")),
    Pair("She was not born in a city but in a river", ("?",)),
    Pair("No", ("It is a city", "She was born but is not a river")),
]
NETWORKS = [
    *(f"simplelstm {merge}" for merge in ("product", "concatenation", "cosine")),
    "te",
    *HEADS,
]


@pytest.fixture(scope="module")
def build(vector_file, encoder, tmp_path_factory):
    folder = Location.of(tmp_path_factory.mktemp("copy"))
    vectors = VectorSource.prepare(BaselineSettings(vectors=vector_file), folder).load()
    verifier = shared_encoder(Checkpoint.resolve(encoder), VerifierSettings())

    def network_and_batch(description, residual=False, pairs=PAIRS):
        name, _, merge = description.partition(" ")
        torch.manual_seed(0)
        if name in HEADS:
            batch = [{"encoded": verifier.stored_states(head_cases(name, p))} for p in pairs]
            shape = {"hidden_size": 32, "size": 8, "sentences": 3, "residual": residual}
            return network_class(name)(**shape).eval(), batch
        settings = BaselineSettings(merge=merge or "product", lstm_size=6, attention_size=16)
        network = network_class(name)(vectors, **network_shape(name, 3, settings))
        return network.eval(), [pair.example() for pair in (*pairs, Pair("No evidence", ()))]

    return network_and_batch


@pytest.mark.parametrize("name", NETWORKS)
def test_a_saved_network_gives_the_same_logits(build, name, tmp_path):
    network, batch = build(name)
    network.save(tmp_path)
    assert torch.equal(type(network).load(tmp_path, network.vectors)(batch), network(batch))


@pytest.mark.parametrize("name", NETWORKS)
def test_every_parameter_gets_a_gradient(build, name):
    network, batch = build(name)
    gold = torch.arange(len(batch)) % 3
    torch.nn.functional.cross_entropy(network(batch), gold).backward()
    idle = [key for key, p in network.named_parameters() if p.grad is None or not p.grad.any()]
    assert not idle


@pytest.mark.parametrize("name", NETWORKS)
def test_a_batch_equals_its_examples_one_by_one(build, name):
    network, batch = build(name)
    together = network(batch)
    assert together.isfinite().all() and not torch.allclose(together[0], together[2])
    torch.testing.assert_close(together, torch.cat([network([example]) for example in batch]))


@pytest.mark.parametrize("name", HEADS)
def test_an_untrained_residual_head_agrees_with_the_encoder_on_one_sentence(build, name):
    network, [example] = build(name, residual=True, pairs=PAIRS[1:2])
    expected = torch.tensor([example["encoded"][0]["logits"]])
    torch.testing.assert_close(network([example]).softmax(-1), expected.softmax(-1))


@pytest.mark.parametrize("name", HEADS)
def test_a_head_reads_the_last_sentence(build, name):
    changed = PAIRS[0]._replace(sentences=(*PAIRS[0].sentences[:2], "She is not a city"))
    network, batch = build(name, pairs=[PAIRS[0], changed])
    assert not torch.allclose(*network(batch))


def test_simplelstm_has_the_papers_sizes():
    sizes = [network_shape("simplelstm", labels, BaselineSettings())["size"] for labels in (2, 3)]
    assert sizes == [150, 100]


def test_the_first_kernel_counts_exact_matches_and_ignores_padding():
    word, others = torch.tensor([[1.0, 0.0]]), torch.tensor([[2.0, 0], [1, 0], [0, 1], [3, 0]])
    features = kernel_features(word, others, torch.tensor([True, True, True, False]))
    assert features[0, 0] * 20 == pytest.approx(math.log(2), abs=1e-4)
